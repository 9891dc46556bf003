// SPDX-License-Identifier: MIT
/* Modules. */
#include "libgpu/cuda/driver/jit.h"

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

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int count,
			    CUjit_option *names, void **values)
{
	struct jit_options options;
	gpu_module *loaded;
	CUcontext context;

	TRY(context_get(&context) ?: jit_options_read(&options, count, names, values));
	if (!module || !image)
		return CUDA_ERROR_INVALID_VALUE;
	TRY(jit_options_report(&options, gpu_module_load(context->gpu, image, 0, &loaded)));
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

static CUresult list_functions(CUmodule module, CUfunction *functions, unsigned int room,
			       unsigned int *count)
{
	CUcontext context;

	TRY(context_get(&context));
	return result_of(gpu_module_kernels((gpu_module *)module, context->gpu,
					    (gpu_kernel **)functions, room, count));
}

CUresult cuModuleGetFunctionCount(unsigned int *count, CUmodule module)
{
	return list_functions(module, NULL, 0, count);
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned int room, CUmodule module)
{
	unsigned int count;

	return list_functions(module, functions, room, &count);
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
