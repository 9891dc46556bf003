// SPDX-License-Identifier: MIT
/* Allocation, registration, copies and fills. */
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/cuda/support.h"

enum {
	SIZE = (3 << 20) + 13
};

static char *on_device(size_t size)
{
	void *memory;

	OK(cudaMalloc(&memory, size));
	return memory;
}

static char *pinned(size_t size)
{
	void *memory;

	OK(cudaMallocHost(&memory, size));
	return memory;
}

static struct cudaPointerAttributes attributes_of(const void *pointer)
{
	struct cudaPointerAttributes attributes;

	OK(cudaPointerGetAttributes(&attributes, pointer));
	return attributes;
}

TEST(allocations_are_described)
{
	char *device = on_device(1000), local;
	size_t pitch, free_bytes, total_bytes;
	void *memory = &local, *host;
	unsigned int flags;

	EXPECT((uintptr_t)device % 256, 0);
	EXPECT(attributes_of(device + 999).type, cudaMemoryTypeDevice);
	EXPECT(attributes_of(device + 999).devicePointer, device + 999);
	EXPECT(attributes_of(device).hostPointer, NULL);
	EXPECT(attributes_of(device).device, 0);
	EXPECT(attributes_of(&local).type, cudaMemoryTypeUnregistered);

	OK(cudaMalloc(&memory, 0));
	EXPECT(memory, NULL);
	OK(cudaMallocPitch(&memory, &pitch, 1000, 3));
	EXPECT(pitch, 1024);
	OK(cudaMemset(memory, 0, 3 * pitch));

	OK(cudaHostAlloc(&host, 1000, cudaHostAllocPortable | cudaHostAllocMapped));
	OK(cudaHostGetFlags(&flags, host));
	EXPECT(flags, cudaHostAllocPortable | cudaHostAllocMapped);
	EXPECT(attributes_of(host).type, cudaMemoryTypeHost);
	EXPECT(attributes_of(host).hostPointer, host);
	OK(cudaHostGetDevicePointer(&memory, (char *)host + 8, 0));
	EXPECT(memory, (char *)host + 8);

	OK(cudaMemGetInfo(&free_bytes, &total_bytes));
	CHECK(free_bytes && free_bytes <= total_bytes);
}

TEST(bad_requests_leave_the_context_working)
{
	char *device = on_device(4 << 20), *freed = on_device(4 << 20), *host = pinned(64);
	size_t free_bytes, total_bytes;
	char local[64] = "intact";
	void *memory;

	OK(cudaMemcpy(device, local, 64, cudaMemcpyHostToDevice));
	OK(cudaMemGetInfo(&free_bytes, &total_bytes));
	EXPECT(cudaMalloc(&memory, 2 * total_bytes), cudaErrorMemoryAllocation);
	EXPECT(cudaMalloc(&memory, SIZE_MAX), cudaErrorMemoryAllocation);
	EXPECT(cudaMalloc(NULL, 64), cudaErrorInvalidValue);
	EXPECT(cudaHostAlloc(&memory, 64, 1U << 20), cudaErrorInvalidValue);

	OK(cudaFree(freed));
	EXPECT(cudaFree(freed), cudaErrorInvalidValue);
	EXPECT(cudaFree(device + 256), cudaErrorInvalidValue);
	EXPECT(cudaFree(local), cudaErrorInvalidValue);
	EXPECT(cudaFree(host), cudaErrorInvalidValue);
	EXPECT(cudaFreeHost(device), cudaErrorInvalidValue);
	EXPECT(cudaFreeHost(local), cudaErrorInvalidValue);
	EXPECT(cudaHostGetDevicePointer(&memory, local, 0), cudaErrorInvalidValue);

	EXPECT(cudaMemcpy(device, local, 8, 17), cudaErrorInvalidMemcpyDirection);
	EXPECT(cudaMemcpy(NULL, local, 8, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
	EXPECT(cudaMemcpy(device, NULL, 8, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
	EXPECT(cudaMemcpy(freed, local, 8, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
	EXPECT(cudaMemcpy(local, (void *)64, 8, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
	EXPECT(cudaMemcpy(device + (4 << 20) - 8, local, 64, cudaMemcpyHostToDevice),
	       cudaErrorInvalidValue);
	EXPECT(cudaMemset(device, 0, (4 << 20) + 1), cudaErrorInvalidValue);
	EXPECT(cudaMemset(NULL, 0, 8), cudaErrorInvalidValue);
	EXPECT(cudaMemcpy(NULL, NULL, 0, cudaMemcpyHostToDevice), cudaSuccess);

	OK(cudaMemcpy(host, device, 64, cudaMemcpyDeviceToHost));
	OK(strcmp(host, "intact"));
}

/* Every pair of kinds, at odd offsets, with sizes on both sides of any staging threshold. */
TEST(copies_move_exactly_their_bytes)
{
	static const size_t sizes[] = { 1, 64, 4099, 70001, SIZE - 16 };
	static char pageable[2][SIZE], registered[2][SIZE], pattern[SIZE], result[SIZE];
	char *const from[] = { pageable[0], registered[0], pinned(SIZE), on_device(SIZE) };
	char *const to[] = { pageable[1], registered[1], pinned(SIZE), on_device(SIZE) };
	static const char zeros[SIZE];

	OK(cudaHostRegister(registered, sizeof(registered), 0));
	fill_random(pattern, SIZE, 1);
	for (int pair = 0; pair < 16; pair++) {
		char *source = from[pair / 4], *target = to[pair % 4];

		OK(cudaMemcpy(source, pattern, SIZE, cudaMemcpyDefault));
		for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
			size_t size = sizes[i];

			OK(cudaMemcpy(target, zeros, size + 8, cudaMemcpyDefault));
			OK((pair + i) % 2 ?
				   cudaMemcpy(target + 3, source + 5, size, cudaMemcpyDefault) :
				   cudaMemcpyAsync(target + 3, source + 5, size, cudaMemcpyDefault,
						   0));
			OK(cudaMemcpy(result, target, size + 8, cudaMemcpyDefault));
			if (memcmp(result, zeros, 3) != 0 ||
			    memcmp(result + 3, pattern + 5, size) != 0 ||
			    memcmp(result + 3 + size, zeros, 5) != 0)
				FAIL("%zu bytes from kind %d to kind %d", size, pair / 4, pair % 4);
		}
	}
}

/* Put slow work on the default stream, and check that @call returns only after it. */
#define WAITS(call)                                                \
	do {                                                       \
		int done = 0;                                      \
		OK(cudaLaunchHostFunc(0, set_after_delay, &done)); \
		OK(call);                                          \
		EXPECT(done, 1);                                   \
		OK(cudaDeviceSynchronize());                       \
	} while (0)

TEST(synchronous_calls_wait_for_earlier_work)
{
	char *device = on_device(SIZE), *host = pinned(64);
	static char pageable[SIZE];

	WAITS(cudaMemcpy(device, host, 64, cudaMemcpyHostToDevice));
	WAITS(cudaMemcpy(device, pageable, SIZE, cudaMemcpyHostToDevice));
	WAITS(cudaMemcpy(host, device, 64, cudaMemcpyDeviceToHost));
	WAITS(cudaMemcpy(pageable, device, 64, cudaMemcpyDeviceToHost));
	WAITS(cudaMemcpyAsync(pageable, device, 64, cudaMemcpyDeviceToHost, 0));
	WAITS(cudaMemset(host, 9, 64));
	EXPECT(host[63], 9);
	WAITS(cudaFree(device));
	WAITS(cudaFreeHost(host));
}

TEST(asynchronous_calls_return_at_once_and_run_in_order)
{
	char *first = on_device(64), *second = on_device(64), *host = pinned(64);
	static char registered[64] __attribute__((aligned(4096)));
	int gate = 0;

	OK(cudaHostRegister(registered, 64, 0));
	OK(cudaMemset(first, 1, 64));
	OK(cudaMemcpy(second, first, 64, cudaMemcpyDeviceToDevice));
	OK(cudaLaunchHostFunc(0, gate_wait, &gate));
	OK(cudaMemset(first, 2, 64));
	OK(cudaMemcpyAsync(first, host, 32, cudaMemcpyHostToDevice, 0));
	OK(cudaMemcpy(second, first, 64, cudaMemcpyDeviceToDevice));
	OK(cudaMemcpyAsync(registered, second, 64, cudaMemcpyDeviceToHost, 0));
	memset(host, 3, 32);
	EXPECT(registered[0], 0);
	gate_open(&gate);
	OK(cudaStreamSynchronize(0));
	EXPECT(registered[31], 3);
	EXPECT(registered[32], 2);
}

TEST(the_device_pointer_of_registered_memory_serves_copies)
{
	alignas(4096) static char registered[64] = "there and back";
	char *device = on_device(32), *alias;

	OK(cudaHostRegister(registered, sizeof(registered), 0));
	OK(cudaHostGetDevicePointer((void **)&alias, registered, 0));
	OK(cudaMemcpyAsync(device, alias, 32, cudaMemcpyDefault, 0));
	OK(cudaMemcpyAsync(alias + 32, device, 32, cudaMemcpyDefault, 0));
	OK(cudaStreamSynchronize(0));
	EXPECT(strcmp(registered + 32, "there and back"), 0);
}

TEST(a_pageable_source_is_free_when_the_call_returns)
{
	static char source[SIZE], result[SIZE];
	char *device = on_device(SIZE);

	for (size_t size = 100; size < SIZE; size *= 30) {
		int done = 0;

		fill_random(source, size, size);
		OK(cudaLaunchHostFunc(0, set_after_delay, &done));
		OK(cudaMemcpyAsync(device, source, size, cudaMemcpyHostToDevice, 0));
		memset(source, 0, size);
		OK(cudaMemcpy(result, device, size, cudaMemcpyDeviceToHost));
		fill_random(source, size, size);
		OK(memcmp(result, source, size));
	}
}

TEST(registration_is_tracked)
{
	static char memory[3 * 4096] __attribute__((aligned(4096)));

	OK(cudaHostRegister(memory, 8192, cudaHostRegisterDefault));
	EXPECT(attributes_of(memory + 8191).type, cudaMemoryTypeHost);
	EXPECT(cudaHostRegister(memory, 8192, 0), cudaErrorHostMemoryAlreadyRegistered);
	EXPECT(cudaHostRegister(memory + 4096, 8192, 0), cudaErrorHostMemoryAlreadyRegistered);
	EXPECT(cudaHostRegister(NULL, 4096, 0), cudaErrorInvalidValue);
	EXPECT(cudaHostRegister(memory + 8192, 0, 0), cudaErrorInvalidValue);
	EXPECT(cudaFreeHost(memory), cudaErrorInvalidValue);
	OK(cudaHostUnregister(memory));
	EXPECT(cudaHostUnregister(memory), cudaErrorHostMemoryNotRegistered);
	EXPECT(attributes_of(memory).type, cudaMemoryTypeUnregistered);
}
