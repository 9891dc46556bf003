// SPDX-License-Identifier: MIT
/* Known work for the tools to find. The argument names one of the functions at the end. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "examples/check.h"

static const size_t size = 1 << 20;
static int *device, *pinned;

namespace loom
{
template <int step> __global__ void add(int *to)
{
	atomicAdd(to, step);
}

__device__ unsigned long long now()
{
	unsigned long long nanoseconds;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
	return nanoseconds;
}

__global__ void linger(unsigned long long nanoseconds)
{
	for (auto start = now(); now() - start < nanoseconds;)
		;
}

/* Gives up in the end, as a kernel for a shared GPU must. */
__global__ void meet(volatile int *flags, int mine)
{
	flags[mine] = 1;
	for (auto start = now(); !flags[!mine] && now() - start < 900000000;)
		__nanosleep(1000);
	flags[2 + mine] = flags[!mine];
}
} // namespace loom

extern "C" __global__ void f(int *to, unsigned int value)
{
	*to = value;
}

static void start()
{
	CHECK(cudaMalloc(&device, 2 * size));
	CHECK(cudaMallocHost(&pinned, size));
	CHECK(cudaMemset(device, 0, size));
}

static void expect(int wanted)
{
	int got;

	CHECK(cudaMemcpy(&got, device, sizeof(got), cudaMemcpyDeviceToHost));
	if (got != wanted) {
		fprintf(stderr, "got %d, not %d\n", got, wanted);
		exit(1);
	}
}

static void add_many(int count)
{
	for (int i = 0; i < count; i++)
		loom::add<3><<<2, 5>>>(device);
	expect(30 * count);
}

static void nap(void *)
{
	usleep(5000);
}

static void work()
{
	cudaStream_t stream;

	add_many(200);
	for (int i = 0; i < 10; i++)
		expect(6000);
	CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	CHECK(cudaMemcpyAsync(device, pinned, size, cudaMemcpyHostToDevice, stream));
	loom::linger<<<1, 1, 0, stream>>>(20000000);
	f<<<1, 1, 0, stream>>>(device, 0x600dcafe);
	CHECK(cudaMemcpyAsync(device + size / 4, device, size / 2, cudaMemcpyDefault, stream));
	CHECK(cudaMemcpyAsync(pinned, device, size / 4, cudaMemcpyDeviceToHost, stream));
	CHECK(cudaLaunchHostFunc(stream, nap, NULL));
	while (cudaStreamQuery(stream) == cudaErrorNotReady)
		;
	expect(0x600dcafe);
	cudaSetDevice(-7);
}

/* Two kernels that wait for each other, which only works if nothing serialises them. */
static void overlap()
{
	cudaStream_t streams[2];

	memset(pinned, 0, size);
	for (cudaStream_t &stream : streams)
		CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	for (int i = 0; i < 2; i++)
		loom::meet<<<1, 1, 0, streams[i]>>>(pinned, i);
	CHECK(cudaDeviceSynchronize());
	exit(!pinned[2] || !pinned[3]);
}

/* Copies that the library's own threads carry out. */
static void staged()
{
	char *plain = (char *)calloc(4, size), *large;

	CHECK(cudaMalloc(&large, 4 * size));
	CHECK(cudaMemcpy(large, plain, 4 * size, cudaMemcpyHostToDevice));
	CHECK(cudaHostRegister(plain, size, 0));
	for (int i = 0; i < 5; i++)
		CHECK(cudaMemcpyAsync(plain, large, size, cudaMemcpyDeviceToHost));
	CHECK(cudaHostUnregister(plain));
	free(plain);
}

static void family()
{
	add_many(1);
	if (!fork()) {
		start();
		add_many(20);
		_exit(0);
	}
	wait(NULL);
}

static void crash()
{
	add_many(7);
	raise(SIGKILL);
}

static void fault()
{
	add_many(1);
	f<<<3, 1>>>((int *)8, 0xbadc0de);
	exit(cudaDeviceSynchronize() != cudaErrorIllegalAddress);
}

static void many()
{
	add_many(30000);
}

/* With 64 MiB more, until there is a file called "stop". */
static void busy()
{
	CHECK(cudaMalloc(&device, 64 * size));
	for (int i = 0; i < 1000 && access("stop", F_OK); i++) {
		loom::linger<<<1, 1>>>(20000000);
		CHECK(cudaDeviceSynchronize());
		if (!i && write(STDOUT_FILENO, "\n", 1) != 1)
			exit(1);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)();
	} modes[] = { { "work", work },	  { "overlap", overlap }, { "family", family },
		      { "crash", crash }, { "fault", fault },	  { "many", many },
		      { "busy", busy },	  { "staged", staged } };

	for (const auto &mode : modes) {
		if (argc == 2 && !strcmp(argv[1], mode.name)) {
			start();
			mode.run();
			return 0;
		}
	}
	return 2;
}
