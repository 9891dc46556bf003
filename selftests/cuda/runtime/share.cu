// SPDX-License-Identifier: MIT
/* Virtual memory, and what contexts and processes share. */
#include <cuda.h>

#include <initializer_list>

#include "selftests/cuda/support.h"
#include "selftests/partner.h"

#define PAGE (2ul << 20)
#define PAGE_WORDS (PAGE / sizeof(int))
#define BY_DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

static __global__ void append(int *words, int digit)
{
	words[threadIdx.x] = words[threadIdx.x] * 10 + digit;
}

static int word_at(const int *word)
{
	int value;

	OK(cudaMemcpy(&value, word, sizeof(value), cudaMemcpyDefault));
	return value;
}

template <typename T> static T attribute(CUpointer_attribute name, const void *pointer)
{
	T value = {};

	EXPECT(cuPointerGetAttribute(&value, name, (CUdeviceptr)pointer), CUDA_SUCCESS);
	return value;
}
#define ATTRIBUTE(type, name, pointer) attribute<type>(CU_POINTER_ATTRIBUTE_##name, pointer)

static const CUmemLocation first_device = { CU_MEM_LOCATION_TYPE_DEVICE, 0 };

static CUmemGenericAllocationHandle create(size_t size, CUmemAllocationHandleType type)
{
	CUmemAllocationProp properties = {};
	CUmemGenericAllocationHandle handle;
	size_t granularity;

	properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
	properties.requestedHandleTypes = type;
	properties.location = first_device;
	OK(cuMemGetAllocationGranularity(&granularity, &properties,
					 CU_MEM_ALLOC_GRANULARITY_MINIMUM));
	EXPECT(granularity, PAGE);
	EXPECT(cuMemCreate(&handle, PAGE + 4096, &properties, 0), CUDA_ERROR_INVALID_VALUE);
	OK(cuMemCreate(&handle, size, &properties, 0));
	return handle;
}

static CUresult allow(CUdeviceptr base, size_t size, CUmemAccess_flags flags)
{
	CUmemAccessDesc access = { first_device, flags };

	return cuMemSetAccess(base, size, &access, 1);
}

static int *map_page(CUmemGenericAllocationHandle handle)
{
	CUdeviceptr base;

	OK(cuMemAddressReserve(&base, PAGE, 0, 0, 0));
	OK(cuMemMap(base, PAGE, 0, handle, 0));
	OK(allow(base, PAGE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
	OK(cuMemRelease(handle));
	return (int *)base;
}

TEST(a_reservation_grows_by_mappings)
{
	CUmemGenericAllocationHandle handles[2], retained;
	CUmemAllocationProp properties;
	unsigned long long access;
	CUdeviceptr base, found;
	int *seam;
	size_t size;

	OK(cudaFree(NULL));
	OK(cuMemAddressReserve(&base, 100ul << 30, 0, 0, 0));
	for (int i = 0; i < 2; i++) {
		handles[i] = create(PAGE, CU_MEM_HANDLE_TYPE_NONE);
		OK(cuMemMap(base + i * PAGE, PAGE, 0, handles[i], 0));
	}
	EXPECT(cuMemMap(base, PAGE, 0, handles[1], 0), CUDA_ERROR_INVALID_VALUE);
	OK(cuMemGetAccess(&access, &first_device, base));
	EXPECT(access, CU_MEM_ACCESS_FLAGS_PROT_NONE);
	EXPECT(allow(base, 3 * PAGE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE), CUDA_ERROR_INVALID_VALUE);
	OK(allow(base, 2 * PAGE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
	seam = (int *)base + PAGE_WORDS;
	OK(cuMemsetD32(base, 4, 2 * PAGE_WORDS));
	append<<<1, 2>>>(seam - 1, 2);
	OK(cudaMemcpy((void *)base, seam - 1, 2 * sizeof(int), cudaMemcpyDeviceToDevice));
	CHECK(word_at((int *)base) == 42 && word_at((int *)base + 1) == 42);

	EXPECT(ATTRIBUTE(int, MEMORY_TYPE, seam), CU_MEMORYTYPE_DEVICE);
	EXPECT(ATTRIBUTE(int, DEVICE_ORDINAL, seam), 0);
	EXPECT(ATTRIBUTE(CUcontext, CONTEXT, seam), NULL);
	EXPECT(ATTRIBUTE(CUdeviceptr, RANGE_START_ADDR, seam), base);
	EXPECT(ATTRIBUTE(size_t, RANGE_SIZE, seam), 100ul << 30);
	EXPECT(ATTRIBUTE(int *, MAPPING_BASE_ADDR, seam + 1), seam);
	EXPECT(ATTRIBUTE(size_t, MAPPING_SIZE, seam), PAGE);
	EXPECT(ATTRIBUTE(int, IS_LEGACY_CUDA_IPC_CAPABLE, seam), 0);
	EXPECT(ATTRIBUTE(int, ACCESS_FLAGS, seam), CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
	OK(cuMemGetAddressRange(&found, &size, base + PAGE + 8));
	EXPECT(found, seam);
	EXPECT(size, PAGE);
	OK(cuMemRetainAllocationHandle(&retained, seam));
	EXPECT(retained, handles[1]);
	OK(cuMemGetAllocationPropertiesFromHandle(&properties, retained));
	CHECK(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED && !properties.location.id);
	OK(cuMemRelease(retained));

	EXPECT(cuMemAddressFree(base, 100ul << 30), CUDA_ERROR_INVALID_VALUE);
	OK(cuMemUnmap(base, 2 * PAGE));
	OK(cuMemAddressFree(base, 100ul << 30));
	OK(cuMemRelease(handles[0]));
	seam = map_page(handles[1]);
	CHECK_EQ(word_at(seam), 42);
	OK(allow((CUdeviceptr)seam, PAGE, CU_MEM_ACCESS_FLAGS_PROT_READ));
	CHECK_EQ(word_at(seam), 42);
	setenv("HEDDLE_QUIET", "1", 1);
	append<<<1, 1>>>(seam, 1);
	EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

static void use_all_three(void)
{
	cudaMemPoolPtrExportData data;
	CUmemGenericAllocationHandle handle;
	cudaIpcEventHandle_t event_handle;
	cudaIpcMemHandle_t memory_handle;
	int *words[3], *again;
	cudaMemPool_t pool;
	cudaEvent_t event;

	OK(cudaFree(NULL));
	OK(cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)receive_descriptor(),
					  BY_DESCRIPTOR));
	words[0] = map_page(handle);
	RECEIVE(memory_handle);
	OK(cudaIpcOpenMemHandle((void **)&words[1], memory_handle, cudaIpcMemLazyEnablePeerAccess));
	OK(cudaIpcOpenMemHandle((void **)&again, memory_handle, cudaIpcMemLazyEnablePeerAccess));
	EXPECT(again, words[1]);
	OK(cudaIpcCloseMemHandle(again));
	OK(cudaMemPoolImportFromShareableHandle(&pool, (void *)(intptr_t)receive_descriptor(),
						cudaMemHandleTypePosixFileDescriptor, 0));
	EXPECT(cudaMallocFromPoolAsync(&again, 64, pool, NULL), cudaErrorInvalidValue);
	RECEIVE(data);
	OK(cudaMemPoolImportPointer((void **)&words[2], pool, &data));
	RECEIVE(event_handle);
	OK(cudaIpcOpenEventHandle(&event, event_handle));

	EXPECT(cudaEventQuery(event), cudaErrorNotReady);
	OK(cudaStreamWaitEvent(NULL, event));
	meet();
	for (int *word : words)
		append<<<1, 1>>>(word, 2);
	OK(cudaEventRecord(event));
	meet();
	OK(cudaFreeAsync(words[2], NULL));
	OK(cudaDeviceSynchronize());
	OK(cudaIpcCloseMemHandle(words[1]));
	OK(cudaMemPoolDestroy(pool));
	meet();
}

TEST(another_process_opens_pages_allocations_pools_and_events)
{
	cudaMemPoolProps properties = {};
	CUmemGenericAllocationHandle handle;
	cudaIpcEventHandle_t event_handle;
	cudaIpcMemHandle_t memory_handle;
	cudaMemPoolPtrExportData data;
	int *words[3], *own, fd, gate = 0;
	cudaMemPool_t pool;
	cudaEvent_t event;

	partner_start(use_all_three);
	OK(cudaFree(NULL));
	handle = create(PAGE, BY_DESCRIPTOR);
	OK(cuMemExportToShareableHandle(&fd, handle, BY_DESCRIPTOR, 0));
	send_descriptor(fd);
	words[0] = map_page(handle);

	OK(cudaMalloc(&words[1], 100));
	OK(cudaIpcGetMemHandle(&memory_handle, words[1]));
	EXPECT(cudaIpcOpenMemHandle((void **)&own, memory_handle, cudaIpcMemLazyEnablePeerAccess),
	       cudaErrorDeviceUninitialized);
	EXPECT(cudaIpcCloseMemHandle(words[1]), cudaErrorInvalidValue);
	SEND(memory_handle);

	properties.allocType = cudaMemAllocationTypePinned;
	properties.handleTypes = cudaMemHandleTypePosixFileDescriptor;
	properties.location.type = cudaMemLocationTypeDevice;
	OK(cudaMemPoolCreate(&pool, &properties));
	OK(cudaMallocFromPoolAsync(&own, 100, pool, NULL));
	OK(cudaMallocFromPoolAsync(&words[2], 100, pool, NULL));
	EXPECT(cudaIpcGetMemHandle(&memory_handle, words[2]), cudaErrorInvalidValue);
	OK(cudaMemPoolExportToShareableHandle(&fd, pool, properties.handleTypes, 0));
	send_descriptor(fd);
	OK(cudaMemPoolExportPointer(&data, words[2]));
	SEND(data);

	OK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
	OK(cudaIpcGetEventHandle(&event_handle, event));
	append<<<1, 1>>>(own, 0);
	for (int *word : words)
		OK(cudaMemsetAsync(word, 0, sizeof(int)));
	OK(cudaLaunchHostFunc(NULL, gate_wait, &gate));
	for (int *word : words)
		append<<<1, 1>>>(word, 1);
	OK(cudaEventRecord(event));
	SEND(event_handle);
	meet();
	gate_open(&gate);
	meet();
	OK(cudaEventSynchronize(event));
	for (int *word : words)
		EXPECT(word_at(word), 12);
	meet();
	partner_finish();
}

static void open_to_device(cudaMemPool_t pool)
{
	cudaMemAccessDesc access = { { cudaMemLocationTypeDevice, 0 },
				     cudaMemAccessFlagsProtReadWrite };

	OK(cudaMemPoolSetAccess(pool, &access, 1));
}

static void use_host_pool(void)
{
	cudaMemPoolPtrExportData data;
	cudaMemPool_t pool;
	int *word;

	OK(cudaMemPoolImportFromShareableHandle(&pool, (void *)(intptr_t)receive_descriptor(),
						cudaMemHandleTypePosixFileDescriptor, 0));
	open_to_device(pool);
	RECEIVE(data);
	OK(cudaMemPoolImportPointer((void **)&word, pool, &data));
	CHECK_EQ(*word, 3);
	append<<<1, 1>>>(word, 4);
	OK(cudaFreeAsync(word, NULL));
	OK(cudaDeviceSynchronize());
	meet();
}

TEST(another_process_opens_a_pool_of_host_memory)
{
	cudaMemPoolProps properties = {};
	cudaMemPoolPtrExportData data;
	cudaMemPool_t pool;
	int *word, fd;

	partner_start(use_host_pool);
	properties.allocType = cudaMemAllocationTypePinned;
	properties.handleTypes = cudaMemHandleTypePosixFileDescriptor;
	properties.location.type = cudaMemLocationTypeHostNuma;
	OK(cudaDeviceGetAttribute(&properties.location.id, cudaDevAttrHostNumaId, 0));
	OK(cudaMemPoolCreate(&pool, &properties));
	OK(cudaMallocFromPoolAsync(&word, sizeof(int), pool, NULL));
	OK(cudaDeviceSynchronize());
	*word = 3;
	OK(cudaMemPoolExportToShareableHandle(&fd, pool, properties.handleTypes, 0));
	send_descriptor(fd);
	OK(cudaMemPoolExportPointer(&data, word));
	SEND(data);
	meet();
	CHECK_EQ(*word, 34);
	partner_finish();
}

TEST(another_context_uses_portable_and_managed_memory)
{
	int *pinned, *managed;
	CUcontext first, second;

	OK(cudaHostAlloc(&pinned, sizeof(int), cudaHostAllocPortable));
	OK(cuCtxGetCurrent(&first));
	OK(cuCtxCreate(&second, NULL, 0, 0));
	OK(cudaMallocManaged(&managed, sizeof(int)));
	*pinned = *managed = 1;
	for (CUcontext context : { second, first }) {
		OK(cuCtxSetCurrent(context));
		append<<<1, 1>>>(pinned, 2);
		append<<<1, 1>>>(managed, 3);
		OK(cudaDeviceSynchronize());
	}
	CHECK(*pinned == 122 && *managed == 133);
}

TEST(allocations_have_identities)
{
	unsigned long long id;
	int *words, one = 1;

	OK(cudaMalloc(&words, 100));
	id = ATTRIBUTE(unsigned long long, BUFFER_ID, words + 3);
	EXPECT(ATTRIBUTE(int, IS_LEGACY_CUDA_IPC_CAPABLE, words), 1);
	EXPECT(ATTRIBUTE(int, ALLOWED_HANDLE_TYPES, words), 0);
	EXPECT(ATTRIBUTE(int, SYNC_MEMOPS, words), 0);
	OK(cuPointerSetAttribute(&one, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)words));
	EXPECT(ATTRIBUTE(int, SYNC_MEMOPS, words), 1);
	OK(cudaFree(words));
	OK(cudaMalloc(&words, 100));
	CHECK(id && ATTRIBUTE(unsigned long long, BUFFER_ID, words) != id);
}

static int range_value(cudaMemRangeAttribute name, char *memory, size_t first, size_t pages)
{
	int value = -9;

	OK(cudaMemRangeGetAttribute(&value, sizeof(value), name, memory + first * 4096,
				    pages * 4096));
	return value;
}
#define RANGE(name, first, pages) range_value(cudaMemRangeAttribute##name, memory, first, pages)

TEST(managed_pages_remember_advice)
{
	const cudaMemLocation gpu = { cudaMemLocationTypeDevice, 0 },
			      host = { cudaMemLocationTypeHost, 0 };
	char *memory;

	OK(cudaMallocManaged(&memory, 2 * PAGE));
	*(int *)memory = 5;
	EXPECT(RANGE(ReadMostly, 0, 8), 0);
	EXPECT(RANGE(PreferredLocation, 0, 8), cudaInvalidDeviceId);
	EXPECT(RANGE(LastPrefetchLocation, 0, 8), cudaInvalidDeviceId);
	OK(cudaMemAdvise(memory, 8 * 4096, cudaMemAdviseSetReadMostly, gpu));
	OK(cudaMemAdvise(memory + 4 * 4096, 1, cudaMemAdviseUnsetReadMostly, gpu));
	OK(cudaMemAdvise(memory, 2 * 4096, cudaMemAdviseSetPreferredLocation, gpu));
	OK(cudaMemAdvise(memory + 2 * 4096, 4096, cudaMemAdviseSetPreferredLocation, host));
	OK(cudaMemAdvise(memory, 3 * 4096, cudaMemAdviseSetAccessedBy, gpu));
	OK(cudaMemPrefetchAsync(memory, 6 * 4096, gpu, 0));
	append<<<1, 1>>>((int *)memory, 6);
	OK(cudaDeviceSynchronize());
	CHECK_EQ(*(int *)memory, 56);
	EXPECT(RANGE(ReadMostly, 0, 4), 1);
	EXPECT(RANGE(ReadMostly, 0, 5), 0);
	EXPECT(RANGE(ReadMostly, 5, 3), 1);
	EXPECT(RANGE(PreferredLocation, 0, 2), 0);
	EXPECT(RANGE(PreferredLocation, 2, 1), cudaCpuDeviceId);
	EXPECT(RANGE(PreferredLocationType, 2, 1), cudaMemLocationTypeHost);
	EXPECT(RANGE(PreferredLocation, 0, 3), cudaInvalidDeviceId);
	EXPECT(RANGE(AccessedBy, 0, 3), 0);
	EXPECT(RANGE(AccessedBy, 0, 4), cudaInvalidDeviceId);
	EXPECT(RANGE(LastPrefetchLocation, 1, 5), 0);
	OK(cudaMemAdvise(memory, PAGE, cudaMemAdviseUnsetPreferredLocation, gpu));
	OK(cudaMemAdvise(memory, PAGE, cudaMemAdviseUnsetAccessedBy, gpu));
	EXPECT(RANGE(PreferredLocation, 0, 2), cudaInvalidDeviceId);
	EXPECT(RANGE(AccessedBy, 0, 3), cudaInvalidDeviceId);

	OK(cudaFree(memory));
	OK(cudaMallocManaged(&memory, 2 * PAGE));
	EXPECT(RANGE(ReadMostly, 0, 4), 0);
	*(int *)memory = 7;
	append<<<1, 1>>>((int *)memory, 8);
	OK(cudaDeviceSynchronize());
	CHECK_EQ(*(int *)memory, 78);
}

TEST(pools_hold_pinned_and_managed_memory_too)
{
	cudaMemLocation host = { cudaMemLocationTypeHost, 0 };
	cudaMemLocation gpu = { cudaMemLocationTypeDevice, 0 };

	for (cudaMemAllocationType type :
	     { cudaMemAllocationTypePinned, cudaMemAllocationTypeManaged }) {
		cudaMemAccessFlags flags;
		cudaMemPool_t pool;
		int *word;

		OK(cudaMemGetDefaultMemPool(&pool, &host, type));
		if (type == cudaMemAllocationTypePinned) {
			open_to_device(pool);
			OK(cudaMemPoolGetAccess(&flags, pool, &gpu));
			EXPECT(flags, cudaMemAccessFlagsProtReadWrite);
		}
		OK(cudaMallocFromPoolAsync(&word, sizeof(int), pool, NULL));
		OK(cudaDeviceSynchronize());
		*word = 7;
		append<<<1, 1>>>(word, 8);
		OK(cudaDeviceSynchronize());
		CHECK_EQ(*word, 78);
		EXPECT(ATTRIBUTE(cudaMemPool_t, MEMPOOL_HANDLE, word), pool);
		OK(cudaFreeAsync(word, NULL));
	}
}
