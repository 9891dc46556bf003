/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_CUDA_RUNTIME_PATIENCE_CUH
#define SELFTESTS_CUDA_RUNTIME_PATIENCE_CUH

/* Spin, but trap after half a second. The software GPU, which has few SMs, gets longer. */
template <typename Condition> static __device__ void spin_until(Condition is_true)
{
	long long start = clock64();
	unsigned int sm_count;

	asm("mov.u32 %0, %%nsmid;" : "=r"(sm_count));
	while (!is_true())
		if (clock64() - start > 1ll << (sm_count > 100 ? 30 : 34))
			__trap();
}

#endif
