// SPDX-License-Identifier: MIT
/* Finding the driver's calls at run time. */
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

#include "libgpu/cuda/driver/driver.h"

/* In order. A call's first row stands for its plain name, the next for _v2, and so on. */
static const struct {
	char name[60];
	int since;
} versions[] = {
#include "versions.h"
};

static void *find_symbol(const char *name, unsigned int revision, const char *suffix)
{
	void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), *address;
	char symbol[sizeof(versions[0].name) + 32];

	if (revision > 1)
		snprintf(symbol, sizeof(symbol), "%s_v%u%s", name, revision, suffix);
	else
		snprintf(symbol, sizeof(symbol), "%s%s", name, suffix);
	address = dlsym(self, symbol);
	dlclose(self);
	return address;
}

CUresult cuGetProcAddress_v2(const char *name, void **address, int version, cuuint64_t flags,
			     CUdriverProcAddressQueryResult *outcome)
{
	CUdriverProcAddressQueryResult missing = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
	unsigned int revision = 0;

	if (!name || !address || version > CUDA_VERSION ||
	    flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (strcmp(versions[i].name, name) != 0)
			continue;
		missing = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
		revision += versions[i].since <= version;
	}

	*address = NULL;
	if (revision && flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
		*address = find_symbol(name, revision, "_ptsz") ?:
				   find_symbol(name, revision, "_ptds");
	if (revision && !*address)
		*address = find_symbol(name, revision, "");
	if (outcome)
		*outcome = *address ? CU_GET_PROC_ADDRESS_SUCCESS : missing;
	return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **address, int version, cuuint64_t flags)
{
	TRY(cuGetProcAddress_v2(name, address, version, flags, NULL));
	return *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* NVIDIA's compilers ask too, and do without. Tracing puts frames of its own in between. */
static bool is_called_by_compiler(void)
{
	void *frames[5];
	Dl_info info;

	for (int i = backtrace(frames, ARRAY_SIZE(frames)); i--;)
		if (dladdr(frames[i], &info) &&
		    (strstr(info.dli_fname, "libnvJitLink.") || strstr(info.dli_fname, "libnvrtc")))
			return true;
	return false;
}

CUresult cuGetExportTable(const void **table, __unused const CUuuid *id)
{
	if (table)
		*table = NULL;
	if (is_called_by_compiler())
		return CUDA_ERROR_NOT_SUPPORTED;
	tell_once("this program asks for NVIDIA's private driver interface, which Heddle lacks. "
		  "If it links the CUDA runtime statically, rebuild it with `nvcc -cudart shared`. "
		  "NVIDIA's closed libraries, such as cuBLAS, cannot run on Heddle.");
	return CUDA_ERROR_NOT_SUPPORTED;
}
