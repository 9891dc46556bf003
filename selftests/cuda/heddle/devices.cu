// SPDX-License-Identifier: MIT
/* Several devices in one process, which only the software GPU is sure to have. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "selftests/cuda/support.h"

static void use_three_devices(const char *visible)
{
	setenv("HEDDLE_DEVICE", "cpu", 1);
	setenv("HEDDLE_CPU_DEVICES", "3", 1);
	setenv("HEDDLE_QUIET", "1", 1);
	setenv("CUDA_VISIBLE_DEVICES", visible, 1);
}

/* The list is read once, so each is tried in a process of its own. Returns device 0's UUID. */
static cudaUUID_t check_visible(const char *list, int want)
{
	cudaDeviceProp properties = {};
	int ends[2], count, status;
	pid_t child;

	CHECK(!pipe(ends));
	child = fork();
	if (!child) {
		use_three_devices(list);
		CHECK_EQ(cudaGetDeviceCount(&count), want ? cudaSuccess : cudaErrorNoDevice);
		CHECK_EQ(count, want);
		cudaGetDeviceProperties(&properties, 0);
		_exit(write(ends[1], &properties.uuid, sizeof(properties.uuid)) < 0);
	}
	CHECK(waitpid(child, &status, 0) == child && !status);
	CHECK(read(ends[0], &properties.uuid, sizeof(properties.uuid)) > 0);
	return properties.uuid;
}

TEST(cuda_visible_devices_chooses_and_orders)
{
	cudaUUID_t first = check_visible("0,1,2", 3), last = check_visible("2,0", 2), named;
	char list[64] = "GPU";

	CHECK(memcmp(&first, &last, sizeof(first)) != 0);
	for (int i = 0; i < 16; i++)
		sprintf(list + strlen(list), "%s%02x", 0x551 >> i & 1 ? "-" : "",
			(unsigned char)last.bytes[i]);
	named = check_visible(list, 1);
	CHECK(!memcmp(&named, &last, sizeof(last)));
	check_visible("1,7,0", 1);
	check_visible("1,1", 0);
	check_visible("-1", 0);
	check_visible("", 0);
}

static __global__ void add_one(int *word)
{
	++*word;
}

TEST(a_value_goes_round_the_devices)
{
	int *words[3], result = 0;

	use_three_devices("2,0,1");
	for (int device = 0; device < 3; device++) {
		OK(cudaSetDevice(device));
		OK(cudaMalloc(&words[device], sizeof(int)));
		if (device)
			OK(cudaMemcpyPeer(words[device], device, words[device - 1], device - 1,
					  sizeof(int)));
		else
			OK(cudaMemset(words[0], 0, sizeof(int)));
		add_one<<<1, 1>>>(words[device]);
		OK(cudaGetLastError());
	}
	OK(cudaMemcpy(&result, words[2], sizeof(int), cudaMemcpyDeviceToHost));
	CHECK_EQ(result, 3);
	EXPECT(cudaMemcpyPeer(words[0], 3, words[1], 1, sizeof(int)), cudaErrorInvalidDevice);
}

TEST(devices_reach_their_peers_and_pools)
{
	cudaMemAccessDesc access = { { cudaMemLocationTypeDevice, 2 },
				     cudaMemAccessFlagsProtReadWrite };
	const cudaAtomicOperation add = cudaAtomicOperationIntegerAdd;
	int *plain, *pooled, *pinned, can, result;
	unsigned int forms;
	cudaMemPool_t pool;

	use_three_devices("2,0,1");
	OK(cudaDeviceCanAccessPeer(&can, 1, 0));
	OK(cudaDeviceGetP2PAttribute(&result, cudaDevP2PAttrAccessSupported, 1, 0));
	CHECK(can && result);
	OK(cudaDeviceGetP2PAtomicCapabilities(&forms, &add, 1, 1, 0));
	CHECK(forms & cudaAtomicCapabilityScalar32);
	OK(cudaMalloc(&plain, sizeof(int)));
	OK(cudaMemset(plain, 0, sizeof(int)));
	OK(cudaHostAlloc(&pinned, sizeof(int), cudaHostAllocPortable));
	OK(cudaDeviceSynchronize());
	*pinned = 0;

	OK(cudaSetDevice(1));
	EXPECT(cudaDeviceEnablePeerAccess(1, 0), cudaErrorInvalidDevice);
	EXPECT(cudaDeviceDisablePeerAccess(0), cudaErrorPeerAccessNotEnabled);
	OK(cudaDeviceEnablePeerAccess(0, 0));
	EXPECT(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
	add_one<<<1, 1>>>(plain);
	add_one<<<1, 1>>>(pinned);
	OK(cudaDeviceDisablePeerAccess(0));

	OK(cudaDeviceGetDefaultMemPool(&pool, 0));
	OK(cudaMemPoolSetAccess(pool, &access, 1));
	OK(cudaSetDevice(2));
	OK(cudaMallocFromPoolAsync(&pooled, sizeof(int), pool, NULL));
	OK(cudaMemcpyAsync(pooled, plain, sizeof(int), cudaMemcpyDefault));
	add_one<<<1, 1>>>(pooled);
	OK(cudaMemcpy(&result, pooled, sizeof(int), cudaMemcpyDefault));
	OK(cudaFreeAsync(pooled, NULL));
	CHECK(result == 2 && *pinned == 1);

	OK(cudaSetDevice(1));
	add_one<<<1, 1>>>(plain);
	EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

TEST(access_to_a_destroyed_pool_ends_with_its_last_allocation)
{
	cudaMemAccessDesc access = { { cudaMemLocationTypeDevice, 1 },
				     cudaMemAccessFlagsProtReadWrite };
	cudaMemPoolProps properties = {};
	cudaMemPool_t pool;
	int *plain, *pooled;

	use_three_devices("0,1,2");
	properties.allocType = cudaMemAllocationTypePinned;
	properties.location.type = cudaMemLocationTypeDevice;
	OK(cudaMalloc(&plain, sizeof(int)));
	OK(cudaMemPoolCreate(&pool, &properties));
	OK(cudaMemPoolSetAccess(pool, &access, 1));
	OK(cudaMallocFromPoolAsync(&pooled, sizeof(int), pool, NULL));
	OK(cudaMemPoolDestroy(pool));

	OK(cudaSetDevice(1));
	add_one<<<1, 1>>>(pooled);
	OK(cudaFreeAsync(pooled, NULL));
	OK(cudaDeviceSynchronize());
	add_one<<<1, 1>>>(plain);
	EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

static __global__ void read_clock(long long *ticks)
{
	*ticks = clock64();
}

TEST(the_software_gpus_clock_runs_at_the_rate_that_it_reports)
{
	struct timespec before, after;
	long long *ticks;
	int khz;

	use_three_devices("0");
	OK(cudaDeviceGetAttribute(&khz, cudaDevAttrClockRate, 0));
	OK(cudaMallocManaged(&ticks, 2 * sizeof(*ticks)));
	read_clock<<<1, 1>>>(ticks);
	OK(cudaDeviceSynchronize());
	clock_gettime(CLOCK_REALTIME, &before);
	read_clock<<<1, 1>>>(ticks);
	OK(cudaDeviceSynchronize());
	usleep(50000);
	read_clock<<<1, 1>>>(ticks + 1);
	OK(cudaDeviceSynchronize());
	clock_gettime(CLOCK_REALTIME, &after);

	double ms = (double)(ticks[1] - ticks[0]) / khz;
	CHECK(ms >= 50);
	CHECK(ms <= (after.tv_sec - before.tv_sec) * 1e3 + (after.tv_nsec - before.tv_nsec) / 1e6);
}

TEST(device_is_chosen_by_a_list_or_by_properties)
{
	cudaDeviceProp last, wanted = {};
	int list[] = { 2, 3 }, device;

	use_three_devices("0,1,2");
	EXPECT(cudaSetValidDevices(list, 2), cudaErrorInvalidDevice);
	OK(cudaSetValidDevices(list, 1));
	OK(cudaGetDevice(&device));
	EXPECT(device, 2);

	wanted.major = 9;
	OK(cudaChooseDevice(&device, &wanted));
	EXPECT(device, 0);
	OK(cudaGetDeviceProperties(&last, 2));
	wanted.uuid = last.uuid;
	OK(cudaChooseDevice(&device, &wanted));
	EXPECT(device, 2);
}

TEST(a_pool_gets_back_what_a_reset_freed)
{
	const size_t size = 4 << 20;
	cudaMemPoolProps props = {};
	unsigned long long used;
	cudaMemPool_t pool;
	void *memory, *kept;

	use_three_devices("0,1");
	props.allocType = cudaMemAllocationTypePinned;
	props.location.type = cudaMemLocationTypeHostNuma;
	props.maxSize = 2 * size;
	OK(cudaMemPoolCreate(&pool, &props));
	OK(cudaSetDevice(1));
	OK(cudaMallocFromPoolAsync(&kept, size, pool, 0));
	OK(cudaSetDevice(0));
	for (int round = 0; round < 3; round++) {
		OK(cudaMallocFromPoolAsync(&memory, size, pool, 0));
		OK(cudaDeviceReset());
		OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
		CHECK_EQ(used, size);
	}
	OK(cudaFree(kept));
	OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
	CHECK_EQ(used, 0);
}
