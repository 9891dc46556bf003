// SPDX-License-Identifier: MIT
/* Modules. */
#include <stdio.h>
#include <string.h>

#include "libgpu/cuda/driver/driver.h"

static CUresult adopt(CUcontext context, gpu_module *loaded, CUmodule *module)
{
	CUresult result = context_adopt_module(context, loaded);

	if (result)
		gpu_module_destroy(loaded);
	else
		*module = (CUmodule)loaded;
	return result;
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
	gpu_module *loaded;
	CUcontext context;

	TRY(context_get(&context));
	if (!module || !path)
		return CUDA_ERROR_INVALID_VALUE;
	TRY(result_of(gpu_module_load_file(context->gpu, path, &loaded)));
	return adopt(context, loaded, module);
}

/* The options of one load. A value that is a number is held in the pointer itself. */
struct options {
	unsigned int count;
	const CUjit_option *names;
	void **values;
};

static void **find_option(const struct options *options, CUjit_option name)
{
	for (unsigned int i = 0; i < options->count; i++)
		if (options->names[i] == name)
			return &options->values[i];
	return NULL;
}

/* Returns whether the caller gave a buffer for it. */
static bool write_log(const struct options *options, CUjit_option buffer_name,
		      CUjit_option size_name, const char *text)
{
	void **buffer = find_option(options, buffer_name), **size = find_option(options, size_name);
	unsigned int room = size ? (uintptr_t)*size : 0;

	if (!buffer || !*buffer || !room)
		return false;
	snprintf(*buffer, room, "%s", text);
	*size = (void *)strlen(*buffer);
	return true;
}

/* Options other than the logs tune the compiler, and change no result. They have no effect. */
CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int count,
			    CUjit_option *names, void **values)
{
	const struct options options = { count, names, values };
	u64 start = now_ns();
	gpu_module *loaded;
	CUcontext context;
	gpu_status status;
	void **wall_time;
	bool logged;

	TRY(context_get(&context));
	if (!module || !image || (count && (!names || !values)))
		return CUDA_ERROR_INVALID_VALUE;
	for (unsigned int i = 0; i < count; i++)
		if (names[i] >= CU_JIT_NUM_OPTIONS)
			return CUDA_ERROR_INVALID_VALUE;

	status = gpu_module_load(context->gpu, image, 0, &loaded);
	write_log(&options, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
	logged = write_log(&options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
			   status ? gpu_error_message() : "");
	wall_time = find_option(&options, CU_JIT_WALL_TIME);
	if (wall_time)
		*(float *)wall_time = (now_ns() - start) / 1e6;
	if (status)
		return logged ? error_code(status) : heddle_error(status);
	return adopt(context, loaded, module);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
	return cuModuleLoadData(module, image);
}

CUresult cuModuleUnload(CUmodule module)
{
	return check_initialized() ?: context_unload_module((gpu_module *)module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
	if (!function || !name)
		return CUDA_ERROR_INVALID_VALUE;
	return result_of(gpu_module_kernel((gpu_module *)module, name, (gpu_kernel **)function));
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *pointer, size_t *size, CUmodule module, const char *name)
{
	CUcontext context;

	TRY(context_get(&context));
	if (!name || (!pointer && !size))
		return CUDA_ERROR_INVALID_VALUE;
	return result_of(gpu_module_variable((gpu_module *)module, context->gpu, name,
					     (void **)pointer, size));
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
	return answer(mode, CU_MODULE_LAZY_LOADING);
}
