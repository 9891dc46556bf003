// SPDX-License-Identifier: MIT
/*
 * Libraries and kernels, which belong to no context. libgpu's modules and kernels are just that, so
 * a CUlibrary is a CUmodule that no context owns, and a CUkernel is a CUfunction.
 */
#include "libgpu/cuda/driver/jit.h"

/* With a context to try it in, a bad image is reported now, and otherwise at first use. */
static gpu_context *context_or_none(void)
{
	return current_context ? current_context->gpu : NULL;
}

static CUresult check_options(unsigned int count, const CUlibraryOption *names)
{
	TRY(check_initialized());
	for (unsigned int i = 0; i < count; i++) {
		if (!names || names[i] >= CU_LIBRARY_NUM_OPTIONS)
			return CUDA_ERROR_INVALID_VALUE;
		if (names[i] == CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE)
			return heddle_unsupported("a library with unified function pointers");
	}
	return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_names,
			   void **jit_values, unsigned int jit_count, CUlibraryOption *names,
			   __unused void **values, unsigned int count)
{
	struct jit_options jit;

	TRY(check_options(count, names) ?:
					  jit_options_read(&jit, jit_count, jit_names, jit_values));
	return jit_options_report(
		&jit, gpu_module_load(context_or_none(), image, 0, (gpu_module **)library));
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_names,
			       void **jit_values, unsigned int jit_count, CUlibraryOption *names,
			       __unused void **values, unsigned int count)
{
	struct jit_options jit;

	TRY(check_options(count, names) ?:
					  jit_options_read(&jit, jit_count, jit_names, jit_values));
	return jit_options_report(
		&jit, gpu_module_load_file(context_or_none(), path, (gpu_module **)library));
}

CUresult cuLibraryUnload(CUlibrary library)
{
	return result_of(gpu_module_destroy((gpu_module *)library));
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
	return cuModuleGetFunction((CUfunction *)kernel, (CUmodule)library, name);
}

CUresult cuLibraryGetKernelCount(unsigned int *count, CUlibrary library)
{
	return cuModuleGetFunctionCount(count, (CUmodule)library);
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned int room, CUlibrary library)
{
	return cuModuleEnumerateFunctions((CUfunction *)kernels, room, (CUmodule)library);
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
	unsigned int count;

	return cuLibraryGetKernelCount(&count, library) ?: answer(module, (CUmodule)library);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *pointer, size_t *size, CUlibrary library, const char *name)
{
	return cuModuleGetGlobal_v2(pointer, size, (CUmodule)library, name);
}

CUresult cuLibraryGetManaged(CUdeviceptr *pointer, size_t *size, CUlibrary library,
			     const char *name)
{
	gpu_memory_info info;
	CUdeviceptr address;

	TRY(cuLibraryGetGlobal(&address, size, library, name));
	if (gpu_memory_describe((void *)address, &info) || info.kind != GPU_MEMORY_MANAGED)
		return CUDA_ERROR_NOT_FOUND;
	return pointer || !size ? answer(pointer, address) : CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
	return cuFuncLoad((CUfunction)kernel) ?: answer(function, (CUfunction)kernel);
}

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel)
{
	return cuFuncGetModule((CUmodule *)library, (CUfunction)kernel);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
	return cuFuncGetName(name, (CUfunction)kernel);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
	return cuFuncGetParamInfo((CUfunction)kernel, index, offset, size);
}

/* Make @call in the current context if that is on @device, and else in its primary one. */
#define on_device(device, call)                                                                    \
	({                                                                                         \
		CUcontext before_ = current_context;                                               \
		bool there_ = before_ && before_->gpu && before_->device == (device);              \
		CUresult result_ = (there_ ? CUDA_SUCCESS : heddle_use_primary(device)) ?: (call); \
		current_context = before_;                                                         \
		result_;                                                                           \
	})

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
			      CUdevice device)
{
	return on_device(device, cuFuncGetAttribute(value, attribute, (CUfunction)kernel));
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
			      CUdevice device)
{
	return on_device(device, cuFuncSetAttribute((CUfunction)kernel, attribute, value));
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice device)
{
	return on_device(device, cuFuncSetCacheConfig((CUfunction)kernel, config));
}
