// SPDX-License-Identifier: MIT
/* What the ICD loader looks for, and the platform. */
#include "libgpu/opencl/kernel.h"

struct _cl_platform_id the_platform = { { .dispatch = &dispatch_table, .type = OBJECT_PLATFORM } };

static const cl_name_version extensions[] = {
	{ CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd" },
	{ CL_MAKE_VERSION(1, 0, 0), "cl_khr_extended_versioning" },
};

static bool is_ours(cl_platform_id platform)
{
	return !platform || platform == &the_platform;
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
	if (platforms ? !room : !count)
		return CL_INVALID_VALUE;
	if (platforms)
		*platforms = &the_platform;
	if (count)
		*count = 1;
	return CL_SUCCESS;
}

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
	return clGetPlatformIDs(room, platforms, count);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *value,
			 size_t *size)
{
	struct query query = { room, value, size };

	if (!is_ours(platform))
		return CL_INVALID_PLATFORM;
	switch (name) {
	case CL_PLATFORM_PROFILE:
		return answer_string(query, "FULL_PROFILE");
	case CL_PLATFORM_VERSION:
		return answer_string(query, OPENCL_VERSION);
	case CL_PLATFORM_NUMERIC_VERSION:
		return ANSWER(query, cl_version, CL_MAKE_VERSION(3, 0, 0));
	case CL_PLATFORM_NAME:
	case CL_PLATFORM_VENDOR:
		return answer_string(query, VENDOR);
	case CL_PLATFORM_EXTENSIONS:
		return answer_names(query, extensions, ARRAY_SIZE(extensions));
	case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
		return answer(query, extensions, sizeof(extensions));
	case CL_PLATFORM_HOST_TIMER_RESOLUTION:
		return ANSWER(query, cl_ulong, 1);
	case CL_PLATFORM_ICD_SUFFIX_KHR:
		return answer_string(query, "HEDDLE");
	default:
		return CL_INVALID_VALUE;
	}
}

void *clGetExtensionFunctionAddress(const char *name)
{
	const struct {
		const char *name;
		void *function;
	} functions[] = {
		{ "clIcdGetPlatformIDsKHR", clIcdGetPlatformIDsKHR },
		/* The loader ocl-icd asks for this one too. */
		{ "clGetPlatformInfo", dispatch_table.clGetPlatformInfo },
		{ "clCreateCommandQueueWithPropertiesKHR",
		  dispatch_table.clCreateCommandQueueWithProperties },
		{ "clGetKernelSuggestedLocalWorkSizeKHR", kernel_suggest_local_size },
		{ "clCreateProgramWithILKHR", dispatch_table.clCreateProgramWithIL },
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(functions); i++)
		if (!strcmp(name, functions[i].name))
			return functions[i].function;
	return NULL;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
	return platform == &the_platform ? clGetExtensionFunctionAddress(name) : NULL;
}
