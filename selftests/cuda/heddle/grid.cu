// SPDX-License-Identifier: MIT
/* The grid barrier that numba-cuda calls, which NVIDIA's stack takes from libcudadevrt. */
#include <stdlib.h>

#include "selftests/cuda/support.h"

/* In each of 20 rounds, a block adds 1 to what the block before it had, so all end with 20. */
static const char ptx[] = R"(
.version 7.0
.target sm_75
.address_size 64
.extern .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope);
.extern .func (.param .b32 error) cudaCGSynchronize(.param .b64 handle, .param .b32 flags);
.visible .entry pass(.param .u64 words)
{
	.reg .b32 block, blocks, value, round, error;
	.reg .b64 handle, from, to;
	.reg .pred p;

	mov.u32 block, %ctaid.x;
	mov.u32 blocks, %nctaid.x;
	ld.param.u64 to, [words];
	mad.wide.u32 from, block, 4, to;
	add.u32 block, block, 1;
	rem.u32 block, block, blocks;
	mad.wide.u32 to, block, 4, to;
	call (handle), cudaCGGetIntrinsicHandle, (1);
	mov.u32 round, 0;
again:
	ld.u32 value, [from];
	call (error), cudaCGSynchronize, (handle, 0);
	add.u32 value, value, 1;
	st.u32 [to], value;
	call (error), cudaCGSynchronize, (handle, 0);
	add.u32 round, round, 1;
	setp.lt.u32 p, round, 20;
	@p bra again;
	ret;
})";

TEST(the_device_runtimes_grid_barrier_holds)
{
	int got[4], *words;
	void *args[] = { &words };
	cudaLibrary_t library;
	cudaKernel_t kernel;

	setenv("HEDDLE_DEVICE", "cpu",
	       1); /* for a real GPU, it is linked with libcudadevrt first */
	OK(cudaMalloc(&words, sizeof(got)));
	OK(cudaMemset(words, 0, sizeof(got)));
	OK(cudaLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
	OK(cudaLibraryGetKernel(&kernel, library, "pass"));
	OK(cudaLaunchCooperativeKernel((void *)kernel, 4, 64, args));
	OK(cudaMemcpy(got, words, sizeof(got), cudaMemcpyDefault));
	for (int word : got)
		EXPECT(word, 20);
}
