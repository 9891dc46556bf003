// SPDX-License-Identifier: MIT
/* __managed__ variables, when their context ends or is not the only one. */
#include <cuda.h>
#include <stdlib.h>
#include <unistd.h>

#include "selftests/cuda/support.h"

static __managed__ int counter = 5;

static __global__ void count(void)
{
	counter++;
}

static void check_counts_to(int want)
{
	int copy;

	count<<<1, 1>>>();
	OK(cudaMemcpyFromSymbol(&copy, counter, sizeof(copy)));
	CHECK_EQ(copy, want);
	CHECK_EQ(counter, want);
}

TEST(the_host_follows_a_managed_variable_through_a_reset)
{
	int *other;

	check_counts_to(6);
	OK(cudaDeviceReset());
	OK(cudaMallocManaged(&other, sizeof(int)));
	*other = 777;
	CHECK_EQ(counter, 5);
	counter = 20;
	check_counts_to(21);
	CHECK_EQ(*other, 777);
}

TEST(a_child_of_fork_has_its_own_managed_variables)
{
	pid_t child;

	counter = 20;
	child = fork();
	if (!child) {
		check_counts_to(6);
		exit(0);
	}
	check_exits_well(child);
	check_counts_to(21);
}

TEST(a_managed_variable_is_never_in_two_contexts)
{
	CUcontext second;

	setenv("HEDDLE_QUIET", "1", 1);
	check_counts_to(6);
	OK(cuCtxCreate(&second, NULL, 0, 0));
	count<<<1, 1>>>();
	EXPECT(cudaGetLastError(), cudaErrorNotSupported);
	OK(cuCtxDestroy(second));
	check_counts_to(7);
}

TEST(starting_another_device_does_not_move_a_managed_variable)
{
	setenv("HEDDLE_DEVICE", "cpu", 1);
	setenv("HEDDLE_CPU_DEVICES", "2", 1);
	check_counts_to(6);
	OK(cudaDeviceReset());
	OK(cudaInitDevice(1, 0, 0));
	check_counts_to(6);
}
