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

static __device__ int own = 50;

static __global__ void count_own(int *result)
{
	*result = ++own;
}

static void check_own_counts_to(int want)
{
	int *result, copy;

	OK(cudaMalloc(&result, sizeof(*result)));
	count_own<<<1, 1>>>(result);
	OK(cudaMemcpy(&copy, result, sizeof(copy), cudaMemcpyDefault));
	CHECK_EQ(copy, want);
}

TEST(contexts_share_managed_variables_and_no_others)
{
	CUcontext second;

	OK(cudaSetDevice(0));
	OK(cuCtxCreate(&second, NULL, 0, 0));
	check_counts_to(6);
	check_own_counts_to(51);
	OK(cudaSetDevice(0));
	check_counts_to(7);
	check_own_counts_to(51);

	OK(cuCtxDestroy(second));
	OK(cudaSetDevice(0));
	check_counts_to(8);
	OK(cudaDeviceReset());
	check_counts_to(6);
}

/* On a device that pages memory, the later context cannot reach the variable itself. */
TEST(a_later_context_runs_the_other_kernels_of_the_module)
{
	CUcontext second;

	check_counts_to(6);
	OK(cuCtxCreate(&second, NULL, 0, 0));
	check_own_counts_to(51);
	OK(cuCtxDestroy(second));
	check_counts_to(7);
}

TEST(devices_share_a_managed_variable)
{
	setenv("HEDDLE_DEVICE", "cpu", 1);
	setenv("HEDDLE_CPU_DEVICES", "2", 1);
	check_counts_to(6);
	OK(cudaDeviceReset());
	OK(cudaInitDevice(1, 0, 0));
	for (int i = 0; i < 4; i++) {
		OK(cudaSetDevice(!(i % 2)));
		check_counts_to(6 + i);
	}
}
