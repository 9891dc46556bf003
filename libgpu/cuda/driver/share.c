// SPDX-License-Identifier: MIT
/*
 * Memory, events and pools for other processes. An IPC handle is a gpu_pass.
 *
 * A pool's descriptor is a sealed file that holds a random key, and a pointer's export data is its
 * pass combined with that key. So it takes both to open the memory, as CUDA has it.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libgpu/cuda/driver/memory.h"
#include "libgpu/util/io.h"

static_assert(sizeof(CUipcMemHandle) == sizeof(gpu_pass) &&
		      sizeof(CUipcEventHandle) == sizeof(gpu_pass) &&
		      sizeof(CUmemPoolPtrExportData) == sizeof(gpu_pass),
	      "each holds a pass");

#define MAGIC "heddle pool 1"

struct pool_file {
	char magic[16];
	CUmemLocation location;
	u8 uuid[16]; /* of a device, whose number may be another in the importer */
	gpu_pass key;
};

/* CUDA's codes cannot say why a handle that looks right does not open. */
static CUresult opened(gpu_status status)
{
	if (status == GPU_ERROR_INVALID_DEVICE)
		return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
	if (status == GPU_ERROR_INVALID_HANDLE || status == GPU_ERROR_NOT_PERMITTED)
		tell_once("%s", gpu_error_message());
	return result_of(status);
}

static CUresult context_to_open(const gpu_pass *pass, CUcontext *context)
{
	return context_get(context)	     ?:
		       gpu_pass_is_own(pass) ? CUDA_ERROR_INVALID_CONTEXT :
					       CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr pointer)
{
	bool capable = false;

	TRY(cuPointerGetAttribute(&capable, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
				  pointer));
	return capable ? result_of(gpu_memory_export((void *)pointer, (gpu_pass *)handle)) :
			 CUDA_ERROR_INVALID_VALUE;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *pointer, CUipcMemHandle handle, unsigned int flags)
{
	const gpu_pass *pass = (gpu_pass *)&handle;
	CUcontext context;

	TRY(context_to_open(pass, &context));
	if (flags & ~CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
		return CUDA_ERROR_INVALID_VALUE;
	return opened(gpu_memory_import(context->gpu, pass, (void **)pointer));
}
OLDER_NAME(cuIpcOpenMemHandle, cuIpcOpenMemHandle_v2);

/* The exporter may reuse the memory as soon as it hears of this, so work on it must have ended. */
CUresult cuIpcCloseMemHandle(CUdeviceptr pointer)
{
	gpu_memory_details details;
	gpu_memory_info info;

	TRY(check_initialized());
	if (gpu_memory_describe((void *)pointer, &info) || !info.context || pool_of(&info) ||
	    gpu_memory_inspect((void *)pointer, NULL, &details) || !details.imported)
		return CUDA_ERROR_INVALID_VALUE;
	return cuMemFree_v2(pointer);
}

CUresult cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event)
{
	return check_initialized() ?:
		       result_of(gpu_event_export((gpu_event *)event, (gpu_pass *)handle));
}

CUresult cuIpcOpenEventHandle(CUevent *event, CUipcEventHandle handle)
{
	const gpu_pass *pass = (gpu_pass *)&handle;
	CUcontext context;

	TRY(context_to_open(pass, &context));
	return opened(gpu_event_import(context->gpu, pass, (gpu_event **)event));
}

static CUresult check_handle_type(CUmemAllocationHandleType type, unsigned long long flags)
{
	TRY(check_initialized());
	return type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !flags ?
		       CUDA_SUCCESS :
		       CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPoolExportToShareableHandle(void *result, CUmemoryPool pool,
					  CUmemAllocationHandleType type, unsigned long long flags)
{
	struct pool_file file = { .magic = MAGIC };
	const gpu_device_info *info;
	int fd;

	TRY(check_handle_type(type, flags) ?: pool_check(pool));
	if (!result || !pool->handle_types)
		return CUDA_ERROR_INVALID_VALUE;
	if (pool->kind == GPU_MEMORY_DEVICE) {
		TRY(device_describe(pool->location.id, &info));
		memcpy(file.uuid, info->uuid, sizeof(file.uuid));
	}
	file.location = pool->location;
	file.key = pool->key;
	fd = memfd_create("heddle-pool", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd >= 0 && write_all(fd, &file, sizeof(file)) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW))
		return answer((int *)result, fd);
	tell_once("cannot export a pool: %m");
	if (fd >= 0)
		close(fd);
	return CUDA_ERROR_OPERATING_SYSTEM;
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool *pool, void *fd,
					    CUmemAllocationHandleType type,
					    unsigned long long flags)
{
	struct CUmemPoolHandle_st model = { .imported = true,
					    .kind = GPU_MEMORY_DEVICE,
					    .location.type = CU_MEM_LOCATION_TYPE_DEVICE,
					    .handle_types = type };
	const gpu_device_info *info;
	struct pool_file file;

	TRY(check_handle_type(type, flags));
	if (pread((intptr_t)fd, &file, sizeof(file), 0) != sizeof(file) ||
	    memcmp(file.magic, MAGIC, sizeof(MAGIC)) != 0)
		return CUDA_ERROR_INVALID_VALUE;
	model.key = file.key;
	if (location_is_host(file.location)) {
		model.kind = GPU_MEMORY_HOST;
		model.location = file.location;
		return pool_create(&model, pool);
	}
	for (;; model.location.id++) {
		TRY(device_describe(model.location.id, &info));
		if (!memcmp(info->uuid, file.uuid, sizeof(file.uuid)))
			return pool_create(&model, pool);
	}
}

static void combine(void *to, const void *from, CUmemoryPool pool)
{
	for (size_t i = 0; i < sizeof(pool->key); i++)
		((u8 *)to)[i] = ((const u8 *)from)[i] ^ pool->key.opaque[i];
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData *data, CUdeviceptr pointer)
{
	gpu_memory_info info;
	gpu_pass pass;

	TRY(check_initialized());
	if (!data || gpu_memory_describe((void *)pointer, &info) || !pool_of(&info) ||
	    !pool_of(&info)->handle_types)
		return CUDA_ERROR_INVALID_VALUE;
	TRY(result_of(gpu_memory_export((void *)pointer, &pass)));
	combine(data, &pass, pool_of(&info));
	return CUDA_SUCCESS;
}

CUresult cuMemPoolImportPointer(CUdeviceptr *pointer, CUmemoryPool pool,
				CUmemPoolPtrExportData *data)
{
	CUcontext context = current_context;
	gpu_memory_info info;
	gpu_pass pass;

	TRY(pool_check(pool));
	if (!data || !pool->handle_types)
		return CUDA_ERROR_INVALID_VALUE;
	TRY(pool_context(pool, &context));
	combine(&pass, data, pool);
	TRY(opened(gpu_memory_import(context->gpu, &pass, (void **)pointer)));
	TRY(result_of(gpu_memory_describe((void *)*pointer, &info)));
	if (pool_adopt(pool, context, info.base, info.size))
		return CUDA_SUCCESS;
	gpu_memory_close(info.base);
	return CUDA_ERROR_OUT_OF_MEMORY;
}
