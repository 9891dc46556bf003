// SPDX-License-Identifier: MIT
/* Tells which of a fat binary's entries was chosen. */
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
__device__ int target = __CUDA_ARCH__ + 1;
#elif defined(__CUDA_ARCH__)
__device__ int target = __CUDA_ARCH__;
#else
__device__ int target;
#endif
