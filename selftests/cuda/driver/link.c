// SPDX-License-Identifier: MIT
/* Linking at run time, and libraries. */
#include <cuda.h>
#include <string.h>

#include "selftests/cuda/support.h"

#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"

static char caller[] = HEAD ".extern .func (.param .u32 result) triple(.param .u32 n);\n"
			    ".visible .entry apply(.param .u64 to) {\n"
			    ".reg .u64 address; .reg .u32 value;\n"
			    "ld.param.u64 address, [to]; ld.u32 value, [address];\n"
			    "{ .param .u32 in; .param .u32 out; st.param.u32 [in], value;\n"
			    "call (out), triple, (in); ld.param.u32 value, [out]; }\n"
			    "st.u32 [address], value; ret; }\n";
static char callee[] = HEAD ".visible .global .u32 factor = 3;\n"
			    ".visible .func (.param .u32 result) triple(.param .u32 n) {\n"
			    ".reg .u32 value, by;\n"
			    "ld.param.u32 value, [n]; ld.global.u32 by, [factor];\n"
			    "mul.lo.u32 value, value, by; st.param.u32 [result], value; ret; }\n";

static void new_context(void)
{
	CUcontext context;

	OK(cuInit(0));
	OK(cuCtxCreate(&context, NULL, 0, 0));
}

static void *link_both(CUlinkState *link)
{
	size_t size = 0;
	void *image;

	OK(cuLinkCreate(0, NULL, NULL, link));
	OK(cuLinkAddData(*link, CU_JIT_INPUT_PTX, caller, sizeof(caller), "caller", 0, NULL, NULL));
	OK(cuLinkAddData(*link, CU_JIT_INPUT_PTX, callee, sizeof(callee), "callee", 0, NULL, NULL));
	OK(cuLinkComplete(*link, &image, &size));
	CHECK(size > 0);
	return image;
}

static unsigned int apply(CUfunction function, unsigned int value)
{
	CUdeviceptr word;

	OK(cuMemAlloc(&word, sizeof(value)));
	OK(cuMemcpyHtoD(word, &value, sizeof(value)));
	OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){ &word }, NULL));
	OK(cuMemcpyDtoH(&value, word, sizeof(value)));
	return value;
}

TEST(units_are_linked_into_a_module)
{
	CUfunction function;
	CUlinkState link;
	CUmodule module;

	new_context();
	OK(cuModuleLoadData(&module, link_both(&link)));
	OK(cuLinkDestroy(link));
	OK(cuModuleGetFunction(&function, module, "apply"));
	CHECK_EQ(apply(function, 7), 21);
}

TEST(a_missing_function_is_an_error)
{
	CUjit_option names[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
	char log[1024] = "";
	void *values[] = { log, (void *)sizeof(log) }, *image;
	CUfunction function;
	CUlinkState link;
	CUmodule module;

	new_context();
	OK(cuLinkCreate(2, names, values, &link));
	OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, caller, sizeof(caller), "caller", 0, NULL, NULL));
	if (cuLinkComplete(link, &image, &(size_t){ 0 })) {
		CHECK(strstr(log, "triple"));
	} else {
		/* A device that runs PTX links as it loads, and refuses only the kernel. */
		OK(cuModuleLoadData(&module, image));
		OK(cuModuleGetFunction(&function, module, "apply"));
		CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){ &image },
				     NULL));
	}
	OK(cuLinkDestroy(link));
}

TEST(a_library_serves_every_context)
{
	CUkernel kernel, listed = NULL;
	unsigned int count;
	CUlibrary library;
	CUdeviceptr factor;
	CUlinkState link;
	int threads;

	new_context();
	OK(cuLibraryLoadData(&library, link_both(&link), NULL, NULL, 0, NULL, NULL, 0));
	OK(cuLinkDestroy(link));
	OK(cuLibraryGetKernel(&kernel, library, "apply"));
	EXPECT(cuLibraryGetKernel(&listed, library, "none"), CUDA_ERROR_NOT_FOUND);
	OK(cuLibraryGetKernelCount(&count, library));
	EXPECT(count, 1);
	OK(cuLibraryEnumerateKernels(&listed, 1, library));
	EXPECT(listed, kernel);
	OK(cuKernelGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel, 0));
	EXPECT(threads, 1024);
	OK(cuLibraryGetGlobal(&factor, NULL, library, "factor"));
	OK(cuMemsetD32(factor, 5, 1));
	CHECK_EQ(apply((CUfunction)kernel, 2), 10);

	new_context();
	CHECK_EQ(apply((CUfunction)kernel, 2), 6);
	OK(cuLibraryUnload(library));
}
