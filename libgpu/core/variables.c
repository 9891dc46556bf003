// SPDX-License-Identifier: MIT
#include "libgpu/core/variables.h"

#include <unistd.h>

#include "libgpu/core/address.h"
#include "libgpu/core/context.h"
#include "libgpu/core/memory.h"
#include "libgpu/util/io.h"

/* It comes right after a context's load_lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void variables_destroy(struct variables *variables)
{
	if (variables->file && variables->process == getpid())
		close(variables->file);
	variables->file = 0;
}

static gpu_status create(struct variables *variables, gpu_context *context, u64 size, void **memory)
{
	int file;

	variables_destroy(variables);
	variables->process = getpid();
	variables->users = 0;
	if (context_can(context, BACKEND_PAGES) && !loans_have_several_borrowers())
		return memory_alloc_owned(context, GPU_MEMORY_MANAGED, size, memory);
	file = memfd_create_fixed("heddle-variables", align_up(size, BACKEND_HOST_PAGE));
	if (file < 0)
		return diag(GPU_ERROR_OUT_OF_MEMORY, "cannot share %zu bytes: %m", size);
	variables->file = file;
	return memory_map_owned(context, file, size, memory);
}

gpu_status variables_claim(struct variables *variables, gpu_context *context, u64 size,
			   struct claim *claim)
{
	gpu_status status;

	pthread_mutex_lock(&lock);
	claim->first = !variables->users || variables->process != getpid();
	if (claim->first) {
		status = create(variables, context, size, &claim->memory);
	} else if (variables->file) {
		status = memory_map_owned(context, variables->file, size, &claim->memory);
	} else {
		claim->hole = address_alloc(size);
		status = claim->hole ? GPU_OK : GPU_ERROR_OUT_OF_MEMORY;
	}
	if (status) {
		pthread_mutex_unlock(&lock);
		return status;
	}
	claim->variables = variables;
	variables->users += !claim->hole;
	return GPU_OK;
}

void variables_settle(const struct claim *claim)
{
	if (claim->memory || claim->hole)
		pthread_mutex_unlock(&lock);
}

void variables_yield(struct claim *claim)
{
	if (claim->variables)
		claim->variables->users -= !claim->hole;
	claim->variables = NULL;
}

void variables_release(struct claim *claim)
{
	if (claim->memory)
		memory_free_owned_locked(claim->memory);
	if (claim->hole)
		address_free(claim->hole, false);
}

void variables_disown(void)
{
	pthread_mutex_init(&lock, NULL);
}
