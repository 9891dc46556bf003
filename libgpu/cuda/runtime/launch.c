// SPDX-License-Identifier: MIT
/*
 * Launches. For kernel<<<...>>>(arguments), nvcc pushes the configuration, evaluates the arguments
 * and calls a stub, which pops it and launches. An argument may itself launch a kernel.
 */
#include <stdlib.h>

#include "libgpu/cuda/runtime/runtime.h"

struct configuration {
	dim3 grid, block;
	size_t shared;
	cudaStream_t stream;
	struct configuration *outer; /* on the heap */
};

static __fast_thread struct configuration top;
static __fast_thread bool is_configured;

/* The launch goes ahead only if this returns 0. */
unsigned int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
	struct configuration *outer = NULL;

	if (is_configured) {
		outer = malloc(sizeof(*outer));
		if (!outer)
			return set_error(cudaErrorMemoryAllocation);
		*outer = top;
	}
	top = (struct configuration){ grid, block, shared, stream, outer };
	is_configured = true;
	return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream)
{
	struct configuration *outer = top.outer;

	if (!is_configured)
		return set_error(cudaErrorMissingConfiguration);
	*grid = top.grid;
	*block = top.block;
	*shared = top.shared;
	*(cudaStream_t *)stream = top.stream;
	is_configured = outer;
	if (outer) {
		top = *outer;
		free(outer);
	}
	return cudaSuccess;
}

/* A stub asks only once, so this touches no device and cannot fail because of one. */
FORWARD(__cudaGetKernel, (cudaKernel_t * kernel, const void *stub),
	registry_kernel(stub, (CUfunction *)kernel))

static inline cudaError_t launch(void *kernel, dim3 grid, dim3 block, void **args, size_t shared,
				 cudaStream_t stream)
{
	const gpu_shape shape = { { grid.x, grid.y, grid.z },
				  { block.x, block.y, block.z },
				  min_u64(shared, UINT32_MAX) };

	return heddle_launch(stream, kernel, &shape, args, NULL);
}

static inline cudaError_t launch_function(const void *function, dim3 grid, dim3 block, void **args,
					  size_t shared, cudaStream_t stream)
{
	CUfunction kernel;

	return (cudaError_t)registry_kernel(function, &kernel) ?:
		       launch(kernel, grid, block, args, shared, stream);
}

FORWARD_TWINS(__cudaLaunchKernel, _ptsz,
	      (cudaKernel_t kernel, dim3 grid, dim3 block, void **args, size_t shared,
	       cudaStream_t stream),
	      launch(kernel, grid, block, args, shared, or_default(stream)))
FORWARD_TWINS(cudaLaunchKernel, _ptsz,
	      (const void *function, dim3 grid, dim3 block, void **args, size_t shared,
	       cudaStream_t stream),
	      launch_function(function, grid, block, args, shared, or_default(stream)))
