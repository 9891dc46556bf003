// SPDX-License-Identifier: MIT
/*
 * Host code reaches a __managed__ variable through a pointer, and asks only once for that to be
 * set. The variable ends with its context, so the driver clears the pointer then, and it is set
 * again when the runtime next takes a context.
 */
#include <pthread.h>
#include <stdlib.h>

#include "libgpu/cuda/runtime/runtime.h"

struct managed {
	struct managed *next;
	CUdeviceptr *pointer;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct managed *_Atomic in_use;

static void renew_lock(void)
{
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void handle_forks(void)
{
	pthread_atfork(NULL, NULL, renew_lock);
}

static CUresult set_locked(CUdeviceptr *pointer)
{
	CUdeviceptr address;

	return registry_variable(pointer, &address, NULL) ?: heddle_point(pointer, address);
}

static CUresult start_locked(CUdeviceptr *pointer)
{
	struct managed *managed = malloc(sizeof(*managed));
	CUresult result = managed ? set_locked(pointer) : CUDA_ERROR_OUT_OF_MEMORY;

	if (result) {
		free(managed);
		return result;
	}
	*managed = (struct managed){ in_use, pointer };
	in_use = managed;
	return CUDA_SUCCESS;
}

CUresult managed_start(CUdeviceptr *pointer)
{
	CUresult result;

	pthread_mutex_lock(&lock);
	result = *pointer ? CUDA_SUCCESS : start_locked(pointer);
	pthread_mutex_unlock(&lock);
	return result;
}

void managed_stop(CUdeviceptr *pointer)
{
	struct managed *kept = NULL;

	pthread_mutex_lock(&lock);
	for (struct managed *managed = in_use, *next; managed; managed = next) {
		next = managed->next;
		if (managed->pointer == pointer) {
			free(managed);
		} else {
			managed->next = kept;
			kept = managed;
		}
	}
	in_use = kept;
	heddle_point(pointer, 0);
	pthread_mutex_unlock(&lock);
}

void managed_renew(void)
{
	if (!in_use)
		return;
	pthread_mutex_lock(&lock);
	for (const struct managed *managed = in_use; managed; managed = managed->next)
		if (!*managed->pointer)
			set_locked(managed->pointer);
	pthread_mutex_unlock(&lock);
}

const void *managed_key(const void *symbol)
{
	const struct managed *managed;

	if (!in_use || !symbol)
		return symbol;
	pthread_mutex_lock(&lock);
	for (managed = in_use; managed && *managed->pointer != (CUdeviceptr)symbol;)
		managed = managed->next;
	symbol = managed ? managed->pointer : symbol;
	pthread_mutex_unlock(&lock);
	return symbol;
}
