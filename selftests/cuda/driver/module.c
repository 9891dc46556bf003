// SPDX-License-Identifier: MIT
/* Modules and launches in the driver API. */
#include <cuda.h>
#include <string.h>

#include "selftests/cuda/support.h"

struct affine_params {
	char tag;
	CUdeviceptr out;
	short factor;
};

#define PARAMS_SIZE (offsetof(struct affine_params, factor) + sizeof(short))

static void start(void)
{
	CUcontext context;

	OK(cuInit(0));
	OK(cuCtxCreate(&context, NULL, 0, 0));
}

static CUfunction affine_of(CUmodule module)
{
	CUfunction function;

	OK(cuModuleGetFunction(&function, module, "affine"));
	return function;
}

static void check_affine(CUmodule module, bool packed, int bias)
{
	struct affine_params params = { .tag = 3, .factor = 5 };
	size_t size = PARAMS_SIZE;
	void *args[] = { &params.tag, &params.out, &params.factor };
	void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, &params, CU_LAUNCH_PARAM_BUFFER_SIZE,
			  &size, CU_LAUNCH_PARAM_END };
	int result[100] = { 0 };

	OK(cuMemAlloc(&params.out, sizeof(result)));
	OK(cuMemcpyHtoD(params.out, result, sizeof(result)));
	OK(cuLaunchKernel(affine_of(module), 2, 1, 1, 50, 1, 1, 0, NULL, packed ? NULL : args,
			  packed ? extra : NULL));
	OK(cuMemcpyDtoH(result, params.out, sizeof(result)));
	for (int i = 0; i < 100; i++)
		CHECK_EQ(result[i], 3 + 5 * i + bias);
	OK(cuMemFree(params.out));
}

static CUmodule load(const char *name)
{
	CUmodule module;

	OK(cuModuleLoad(&module, test_data_path(name)));
	return module;
}

TEST(each_load_has_its_own_variables)
{
	CUmodule from_file, from_memory, from_text;
	CUdeviceptr bias;
	size_t size;

	start();
	from_file = load("cuda_module.fatbin");
	OK(cuModuleLoadFatBinary(&from_memory, test_data("cuda_module.fatbin", &size)));
	OK(cuModuleLoadData(&from_text, test_data("cuda_module.ptx", &size)));
	OK(cuModuleGetGlobal(&bias, &size, from_file, "bias"));
	EXPECT(size, sizeof(int));
	OK(cuMemsetD32(bias, 1000, 1));
	check_affine(from_file, false, 1000);
	OK(cuModuleUnload(from_file));
	check_affine(from_memory, true, 7);
	check_affine(from_text, false, 7);
}

TEST(a_cubin_runs)
{
	CUmodule module;
	CUresult result;
	char name[64];

	start();
	OK(cuDeviceGetName(name, sizeof(name), 0));
	result = cuModuleLoad(&module, test_data_path("cuda_module.cubin"));
	if (result == CUDA_ERROR_NO_BINARY_FOR_GPU && !strstr(name, "NVIDIA"))
		test_skip("the software GPU needs PTX");
	OK(result);
	check_affine(module, false, 7);
}

TEST(bad_modules_leave_the_context_working)
{
	static const char bad_ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
				      ".entry broken() { add.u32 ,; \n";
	CUjit_option options[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
	char log[1024] = "";
	void *values[] = { log, (void *)sizeof(log) };
	CUfunction function;
	CUmodule module;
	size_t size;

	start();
	EXPECT(cuModuleLoad(&module, "/no/such/file"), CUDA_ERROR_FILE_NOT_FOUND);
	EXPECT(cuModuleLoadData(&module, NULL), CUDA_ERROR_INVALID_VALUE);
	EXPECT(cuModuleLoadData(&module, "\x89PNG\r\n\x1a\n and so on, for a while"),
	       CUDA_ERROR_INVALID_IMAGE);
	EXPECT(cuModuleLoadDataEx(&module, bad_ptx, 2, options, values), CUDA_ERROR_INVALID_PTX);
	CHECK(*log && (size_t)values[1] < sizeof(log));

	module = load("cuda_module.fatbin");
	EXPECT(cuModuleGetFunction(&function, module, "absent"), CUDA_ERROR_NOT_FOUND);
	EXPECT(cuModuleGetGlobal(NULL, &size, module, "absent"), CUDA_ERROR_NOT_FOUND);
	check_affine(module, false, 7);
}

TEST(functions_are_described_and_bad_launches_refused)
{
	struct affine_params params = { .factor = 1 };
	void *args[] = { &params.tag, &params.out, &params.factor };
	size_t size = PARAMS_SIZE;
	void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, &params, CU_LAUNCH_PARAM_BUFFER_SIZE,
			  &size, CU_LAUNCH_PARAM_END };
	CUmodule module, found;
	CUfunction function;
	int grid, threads, blocks;
	const char *name;
	size_t shared;

	start();
	module = load("cuda_module.fatbin");
	function = affine_of(module);
	OK(cuMemAlloc(&params.out, 8192));
	OK(cuFuncGetName(&name, function));
	OK(strcmp(name, "affine"));
	OK(cuFuncGetModule(&found, function));
	EXPECT(found, module);
	OK(cuOccupancyMaxPotentialBlockSize(&grid, &threads, function, NULL, 0, 600));
	EXPECT(threads, 512);
	OK(cuOccupancyAvailableDynamicSMemPerBlock(&shared, function, 8, 128));
	CHECK(shared >= (228 << 10) / 8 - 1024 && shared <= (228 << 10) / 8);
	OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, 128, 48 << 10));
	EXPECT(blocks, 4);

	EXPECT(cuLaunchKernel(function, 1, 0, 1, 1, 1, 1, 0, NULL, args, NULL),
	       CUDA_ERROR_INVALID_VALUE);
	EXPECT(cuLaunchKernel(function, 1, 1, 1, 1025, 1, 1, 0, NULL, args, NULL),
	       CUDA_ERROR_INVALID_VALUE);
	EXPECT(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL),
	       CUDA_ERROR_INVALID_VALUE);
	EXPECT(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, args, extra),
	       CUDA_ERROR_INVALID_VALUE);
	OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, args, &extra[4]));
	EXPECT(cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, args, NULL),
	       CUDA_ERROR_INVALID_HANDLE);
	check_affine(module, false, 7);
}
