// SPDX-License-Identifier: MIT
/* Copies that come in lists. */
#include "libgpu/cuda/runtime/runtime.h"

SAME_LAYOUT(struct cudaMemcpyAttributes, CUmemcpyAttributes);
SAME_LAYOUT(struct cudaMemcpy3DBatchOp, CUDA_MEMCPY3D_BATCH_OP);

#define COPY_ALL(failed)                                                                   \
	cuMemcpyBatchAsync((CUdeviceptr *)to, (CUdeviceptr *)from, (size_t *)sizes, count, \
			   (CUmemcpyAttributes *)manners, firsts, runs, failed,            \
			   or_default(stream))
#define COPY_ALL_BOXES(failed)                                                    \
	cuMemcpy3DBatchAsync(count, (CUDA_MEMCPY3D_BATCH_OP *)ops, failed, flags, \
			     or_default(stream))

/* CUDA 13 stopped saying which copy failed, and kept the names. */
#if CUDART_VERSION >= 13000
FORWARD_TWINS(cudaMemcpyBatchAsync, _ptsz,
	      (void *const *to, const void *const *from, const size_t *sizes, size_t count,
	       struct cudaMemcpyAttributes *manners, size_t *firsts, size_t runs,
	       cudaStream_t stream),
	      COPY_ALL(NULL))
FORWARD_TWINS(cudaMemcpy3DBatchAsync, _ptsz,
	      (size_t count, struct cudaMemcpy3DBatchOp *ops, unsigned long long flags,
	       cudaStream_t stream),
	      COPY_ALL_BOXES(NULL))
#else
FORWARD_TWINS(cudaMemcpyBatchAsync, _ptsz,
	      (void **to, void **from, size_t *sizes, size_t count,
	       struct cudaMemcpyAttributes *manners, size_t *firsts, size_t runs, size_t *failed,
	       cudaStream_t stream),
	      COPY_ALL(failed))
FORWARD_TWINS(cudaMemcpy3DBatchAsync, _ptsz,
	      (size_t count, struct cudaMemcpy3DBatchOp *ops, size_t *failed,
	       unsigned long long flags, cudaStream_t stream),
	      COPY_ALL_BOXES(failed))
#endif
