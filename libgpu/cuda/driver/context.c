// SPDX-License-Identifier: MIT
/*
 * The lives of contexts.
 *
 * A CUcontext points into one table. Its first slots are the devices' primary contexts, whose
 * handles outlive a reset. The rest are handed out in turn, so that a stale handle stays invalid
 * for long. The lock covers changes to the table; calls that only use a context take none.
 *
 * Nothing is torn down at exit: the kernel does that faster, and other threads may still be here.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/cuda/driver/driver.h"
#include "libgpu/util/list.h"

enum {
	MAX_CREATED = 1024
};

struct owned_module {
	struct owned_module *next;
	gpu_module *module;
};

struct pointer {
	struct list link;
	CUcontext context;
	CUdeviceptr *at;
};

static struct list pointers = LIST_INIT(pointers);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[MAX_DEVICES + MAX_CREATED];
static unsigned int slots_used, next_created;
static u64 last_id;

static void clear_pointer(struct pointer *pointer)
{
	*pointer->at = 0;
	list_remove(&pointer->link);
	free(pointer);
}

/* The child starts with no context. Its parent's are not its to destroy. */
static void forget_contexts(void)
{
	pthread_mutex_init(&lock, NULL);
	list_for_each(struct pointer, pointer, &pointers, link)
		clear_pointer(pointer);
	memset(contexts, 0, slots_used * sizeof(contexts[0]));
	thread_forget_contexts();
}

__attribute__((constructor)) static void handle_forks(void)
{
	pthread_atfork(NULL, NULL, forget_contexts);
}

static bool is_primary(CUcontext context)
{
	return context < contexts + MAX_DEVICES;
}

CUresult context_check(CUcontext context)
{
	TRY(check_initialized());
	if (!is_in_table(context, contexts) || !context->id)
		return CUDA_ERROR_INVALID_CONTEXT;
	return context->gpu || is_primary(context) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUcontext context_of(const gpu_context *gpu)
{
	for (unsigned int i = 0; i < slots_used; i++)
		if (contexts[i].gpu == gpu)
			return &contexts[i];
	return NULL;
}

CUcontext context_active_primary(CUdevice device)
{
	return __atomic_load_n(&contexts[device].gpu, __ATOMIC_ACQUIRE) ? &contexts[device] : NULL;
}

CUresult context_check_flags(unsigned int flags)
{
	unsigned int schedule = flags & CU_CTX_SCHED_MASK;

	if (flags & ~CU_CTX_FLAGS_MASK || schedule & (schedule - 1))
		return CUDA_ERROR_INVALID_VALUE;
	if (flags & (CU_CTX_COREDUMP_ENABLE | CU_CTX_USER_COREDUMP_ENABLE))
		return heddle_unsupported("a context with core dumps");
	return CUDA_SUCCESS;
}

static CUresult activate_locked(CUcontext context, CUdevice device)
{
	gpu_context *gpu;

	if (context->gpu)
		return CUDA_SUCCESS;
	TRY(result_of(gpu_context_create(device_index(device), &gpu)));
	slots_used = max_u64(slots_used, context - contexts + 1);
	context->id = ++last_id;
	context->device = device;
	context->stream = gpu_context_stream(gpu);
	/* Threads on which a primary context is still current read it without the lock. */
	__atomic_store_n(&context->gpu, gpu, __ATOMIC_RELEASE);
	return CUDA_SUCCESS;
}

static CUresult deactivate_locked(CUcontext context)
{
	if (context->gpu)
		TRY(result_of(gpu_context_destroy(context->gpu)));
	context->gpu = NULL;
	context->flags = 0;
	pools_forget_context(context);
	list_for_each(struct pointer, pointer, &pointers, link)
		if (pointer->context == context)
			clear_pointer(pointer);
	context->cache_config = CU_FUNC_CACHE_PREFER_NONE;
	while (context->modules) {
		struct owned_module *owned = context->modules;

		context->modules = owned->next;
		gpu_module_destroy(owned->module);
		free(owned);
	}
	return CUDA_SUCCESS;
}

#define with_lock(call)                      \
	({                                   \
		pthread_mutex_lock(&lock);   \
		CUresult result_ = (call);   \
		pthread_mutex_unlock(&lock); \
		result_;                     \
	})

static CUresult create_locked(CUcontext *created, unsigned int flags, CUdevice device)
{
	for (unsigned int i = 0; i < MAX_CREATED; i++) {
		CUcontext context = &contexts[MAX_DEVICES + next_created++ % MAX_CREATED];
		CUresult result;

		if (context->gpu)
			continue;
		TRY(activate_locked(context, device));
		context->flags = flags;
		context->references = 1;
		result = cuCtxPushCurrent_v2(context);
		if (result)
			deactivate_locked(context);
		else
			*created = context;
		return result;
	}
	return past_limit(MAX_CREATED, "contexts from cuCtxCreate");
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned int flags, CUdevice device)
{
	TRY(device_check(device) ?: context_check_flags(flags));
	if (!context)
		return CUDA_ERROR_INVALID_VALUE;
	return with_lock(create_locked(context, flags, device));
}

CUresult cuCtxCreate_v3(CUcontext *context, CUexecAffinityParam *affinity, int affinity_count,
			unsigned int flags, CUdevice device)
{
	if (affinity && affinity_count)
		return heddle_unsupported("a context with execution affinity");
	return cuCtxCreate_v2(context, flags, device);
}

CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *params, unsigned int flags,
			CUdevice device)
{
	if (!params)
		return cuCtxCreate_v2(context, flags, device);
	if (params->cigParams)
		return heddle_unsupported("a context that is shared with graphics");
	return cuCtxCreate_v3(context, params->execAffinityParams, params->numExecAffinityParams,
			      flags, device);
}

CUresult cuCtxDestroy_v2(CUcontext context)
{
	if (!context)
		return check_initialized() ?: CUDA_ERROR_INVALID_VALUE;
	TRY(context_check(context));
	if (is_primary(context))
		return CUDA_ERROR_INVALID_CONTEXT;
	TRY(with_lock(deactivate_locked(context)));
	return context == current_context ? cuCtxPopCurrent_v2(NULL) : CUDA_SUCCESS;
}
OLDER_NAME(cuCtxDestroy, cuCtxDestroy_v2);

static CUresult attach_locked(CUcontext context)
{
	context->references += !is_primary(context);
	return CUDA_SUCCESS;
}

/* These two count a created context's users. A primary one has its own calls for that. */
CUresult cuCtxAttach(CUcontext *context, unsigned int flags)
{
	TRY(context && !flags ? context_get(context) : CUDA_ERROR_INVALID_VALUE);
	return with_lock(attach_locked(*context));
}

static CUresult detach_locked(CUcontext context)
{
	if (is_primary(context) || --context->references)
		return CUDA_SUCCESS;
	return deactivate_locked(context) ?: cuCtxPopCurrent_v2(NULL);
}

CUresult cuCtxDetach(CUcontext context)
{
	TRY(context == current_context ? context_check(context) : CUDA_ERROR_INVALID_CONTEXT);
	return with_lock(detach_locked(context));
}

static CUresult retain_locked(CUdevice device, bool for_runtime)
{
	CUcontext context = &contexts[device];

	TRY(activate_locked(context, device));
	context->references += !(for_runtime && context->runtime_holds);
	context->runtime_holds |= for_runtime;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
	TRY(device_check(device));
	if (!context)
		return CUDA_ERROR_INVALID_VALUE;
	return with_lock(retain_locked(device, false)) ?: answer(context, &contexts[device]);
}

CUresult heddle_use_primary(CUdevice device)
{
	TRY(device_check(device));
	if (!contexts[device].runtime_holds || !contexts[device].gpu)
		TRY(with_lock(retain_locked(device, true)));
	current_context = &contexts[device];
	return CUDA_SUCCESS;
}

CUdevice heddle_current_device(bool *primary)
{
	*primary = current_context && is_primary(current_context);
	return current_context ? current_context->device : -1;
}

static CUresult release_locked(CUcontext context)
{
	if (!context->references)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (context->references == 1) {
		TRY(deactivate_locked(context));
		context->runtime_holds = false;
	}
	context->references--;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
	return device_check(device) ?: with_lock(release_locked(&contexts[device]));
}
OLDER_NAME(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2);

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
	return device_check(device) ?: with_lock(deactivate_locked(&contexts[device]));
}
OLDER_NAME(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2);

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned int flags)
{
	TRY(device_check(device) ?: context_check_flags(flags));
	contexts[device].flags = flags;
	return CUDA_SUCCESS;
}
OLDER_NAME(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2);

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned int *flags, int *active)
{
	TRY(device_check(device));
	return answer(flags, contexts[device].flags) ?: answer(active, !!contexts[device].gpu);
}

void context_destroy_stream(CUcontext context, u64 id, gpu_stream *stream)
{
	pthread_mutex_lock(&lock);
	if (context->gpu && context->id == id)
		gpu_stream_destroy(stream);
	pthread_mutex_unlock(&lock);
}

CUresult context_adopt_module(CUcontext context, gpu_module *module)
{
	struct owned_module *owned = malloc(sizeof(*owned));

	if (!owned)
		return CUDA_ERROR_OUT_OF_MEMORY;
	pthread_mutex_lock(&lock);
	*owned = (struct owned_module){ context->modules, module };
	context->modules = owned;
	pthread_mutex_unlock(&lock);
	return CUDA_SUCCESS;
}

static CUresult point_locked(CUdeviceptr *at, CUdeviceptr address)
{
	struct pointer *added;

	list_for_each(struct pointer, pointer, &pointers, link)
		if (pointer->at == at)
			clear_pointer(pointer);
	if (!address)
		return CUDA_SUCCESS;
	added = malloc(sizeof(*added));
	if (!added)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*added = (struct pointer){ .context = current_context, .at = at };
	list_append(&pointers, &added->link);
	*at = address;
	return CUDA_SUCCESS;
}

CUresult heddle_point(CUdeviceptr *pointer, CUdeviceptr address)
{
	return with_lock(point_locked(pointer, address));
}

static CUresult unload_locked(gpu_module *module)
{
	for (unsigned int i = 0; i < slots_used; i++) {
		for (struct owned_module **at = &contexts[i].modules; *at; at = &(*at)->next) {
			struct owned_module *owned = *at;

			if (owned->module != module)
				continue;
			*at = owned->next;
			free(owned);
			return result_of(gpu_module_destroy(module));
		}
	}
	return CUDA_ERROR_INVALID_HANDLE;
}

CUresult context_unload_module(gpu_module *module)
{
	return with_lock(unload_locked(module));
}
