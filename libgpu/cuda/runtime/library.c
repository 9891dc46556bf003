// SPDX-License-Identifier: MIT
/* Libraries. The runtime's handles and options are the driver's. */
#include "libgpu/cuda/runtime/runtime.h"

#define OPTION_PARAMS                                                             \
	enum cudaJitOption *jit_names, void **jit_values, unsigned int jit_count, \
		enum cudaLibraryOption *names, void **values, unsigned int count
#define OPTIONS \
	(CUjit_option *)jit_names, jit_values, jit_count, (CUlibraryOption *)names, values, count

FORWARD(cudaLibraryLoadData, (cudaLibrary_t * library, const void *image, OPTION_PARAMS),
	cuLibraryLoadData(library, image, OPTIONS))
FORWARD(cudaLibraryLoadFromFile, (cudaLibrary_t * library, const char *path, OPTION_PARAMS),
	cuLibraryLoadFromFile(library, path, OPTIONS))
FORWARD(cudaLibraryUnload, (cudaLibrary_t library), cuLibraryUnload(library))
FORWARD(cudaLibraryGetKernel, (cudaKernel_t * kernel, cudaLibrary_t library, const char *name),
	cuLibraryGetKernel(kernel, library, name))
FORWARD(cudaLibraryGetGlobal,
	(void **pointer, size_t *size, cudaLibrary_t library, const char *name),
	cuLibraryGetGlobal((CUdeviceptr *)pointer, size, library, name))
FORWARD(cudaLibraryGetManaged,
	(void **pointer, size_t *size, cudaLibrary_t library, const char *name),
	cuLibraryGetManaged((CUdeviceptr *)pointer, size, library, name))
FORWARD(cudaLibraryGetKernelCount, (unsigned int *count, cudaLibrary_t library),
	cuLibraryGetKernelCount(count, library))
FORWARD(cudaLibraryEnumerateKernels,
	(cudaKernel_t * kernels, unsigned int room, cudaLibrary_t library),
	cuLibraryEnumerateKernels(kernels, room, library))
FORWARD(cudaKernelSetAttributeForDevice,
	(cudaKernel_t kernel, enum cudaFuncAttribute attribute, int value, int device),
	cuKernelSetAttribute((CUfunction_attribute)attribute, value, kernel, device))
