// SPDX-License-Identifier: MIT
/* A link gathers copies of its inputs, and compiles them all at the end. */
#include <stdlib.h>
#include <string.h>

#include "libgpu/cuda/driver/jit.h"
#include "libgpu/util/io.h"

struct CUlinkState_st {
	struct jit_options options;
	unsigned int device, count;
	gpu_image *inputs;
	void *result;
};

CUresult cuLinkCreate_v2(unsigned int count, CUjit_option *names, void **values, CUlinkState *state)
{
	struct CUlinkState_st link = { 0 };
	CUcontext context;

	TRY(context_get(&context) ?: jit_options_read(&link.options, count, names, values));
	if (!state)
		return CUDA_ERROR_INVALID_VALUE;
	link.device = device_index(context->device);
	*state = malloc(sizeof(link));
	return *state ? answer(*state, link) : CUDA_ERROR_OUT_OF_MEMORY;
}
OLDER_NAME(cuLinkCreate, cuLinkCreate_v2);

static CUresult check_input(CUlinkState link, CUjitInputType type)
{
	if (!link)
		return CUDA_ERROR_INVALID_HANDLE;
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

	if (!link)
		return CUDA_ERROR_INVALID_HANDLE;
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
	if (!link)
		return CUDA_ERROR_INVALID_HANDLE;
	while (link->count)
		free((void *)link->inputs[--link->count].bytes);
	free(link->inputs);
	free(link->result);
	free(link);
	return CUDA_SUCCESS;
}
