// SPDX-License-Identifier: MIT
/* A link gathers copies of its inputs, and compiles them all at the end. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/cuda/driver/jit.h"
#include "libgpu/util/io.h"

enum {
	MAX_LINKS = 4096
};

struct CUlinkState_st {
	atomic_bool live;
	struct jit_options options;
	unsigned int device, count;
	gpu_image *inputs;
	void *result;
};

/* They are handed out in turn, so that a stale handle stays invalid for long. */
static struct CUlinkState_st links[MAX_LINKS];
static atomic_uint next_link;

static CUresult check_link(CUlinkState link)
{
	return is_in_table(link, links) && link->live ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLinkCreate_v2(unsigned int count, CUjit_option *names, void **values, CUlinkState *state)
{
	struct jit_options options;
	CUcontext context;

	TRY(context_get(&context) ?: jit_options_read(&options, count, names, values));
	if (!state)
		return CUDA_ERROR_INVALID_VALUE;
	for (unsigned int i = 0; i < MAX_LINKS; i++) {
		CUlinkState link = &links[next_link++ % MAX_LINKS];

		if (atomic_exchange(&link->live, true))
			continue;
		link->options = options;
		link->device = device_index(context->device);
		return answer(state, link);
	}
	return past_limit(MAX_LINKS, "links");
}
OLDER_NAME(cuLinkCreate, cuLinkCreate_v2);

static CUresult check_input(CUlinkState link, CUjitInputType type)
{
	TRY(check_link(link));
	if (type == CU_JIT_INPUT_NVVM)
		return heddle_unsupported("linking NVVM IR");
	return type < CU_JIT_NUM_INPUT_TYPES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Takes @bytes, whether it succeeds or not. */
static CUresult add_input(CUlinkState link, void *bytes, size_t size)
{
	gpu_image *inputs = reallocarray(link->inputs, link->count + 1, sizeof(*inputs));

	if (!inputs) {
		free(bytes);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	link->inputs = inputs;
	inputs[link->count++] = (gpu_image){ bytes, size };
	return CUDA_SUCCESS;
}

CUresult cuLinkAddData_v2(CUlinkState link, CUjitInputType type, void *data, size_t size,
			  __unused const char *name, __unused unsigned int count,
			  __unused CUjit_option *names, __unused void **values)
{
	void *copy;

	TRY(check_input(link, type));
	if (!data || !size)
		return CUDA_ERROR_INVALID_VALUE;
	copy = malloc(size);
	return copy ? add_input(link, memcpy(copy, data, size), size) : CUDA_ERROR_OUT_OF_MEMORY;
}
OLDER_NAME(cuLinkAddData, cuLinkAddData_v2);

CUresult cuLinkAddFile_v2(CUlinkState link, CUjitInputType type, const char *path,
			  __unused unsigned int count, __unused CUjit_option *names,
			  __unused void **values)
{
	size_t size;
	void *bytes;

	TRY(check_input(link, type));
	if (!path)
		return CUDA_ERROR_INVALID_VALUE;
	bytes = read_file(path, &size);
	return bytes ? add_input(link, bytes, size) : CUDA_ERROR_FILE_NOT_FOUND;
}
OLDER_NAME(cuLinkAddFile, cuLinkAddFile_v2);

CUresult cuLinkComplete(CUlinkState link, void **image, size_t *size)
{
	size_t unwanted;

	TRY(check_link(link));
	if (!image)
		return CUDA_ERROR_INVALID_VALUE;
	free(link->result);
	link->result = NULL;
	TRY(jit_options_report(&link->options, gpu_link(link->device, link->inputs, link->count,
							&link->result, size ?: &unwanted)));
	return answer(image, link->result);
}

CUresult cuLinkDestroy(CUlinkState link)
{
	TRY(check_link(link));
	while (link->count)
		free((void *)link->inputs[--link->count].bytes);
	free(link->inputs);
	free(link->result);
	link->inputs = link->result = NULL;
	link->live = false;
	return CUDA_SUCCESS;
}
