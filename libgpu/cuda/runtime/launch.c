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
				 cudaStream_t stream, u16 flags)
{
	const gpu_shape shape = { .grid = { grid.x, grid.y, grid.z },
				  .block = { block.x, block.y, block.z },
				  .dynamic_shared = min_u64(shared, UINT32_MAX),
				  .flags = flags };

	return heddle_launch(stream, kernel, &shape, args, NULL);
}

static inline cudaError_t launch_function(const void *function, dim3 grid, dim3 block, void **args,
					  size_t shared, cudaStream_t stream, u16 flags)
{
	CUfunction kernel;

	return (cudaError_t)registry_kernel(function, &kernel) ?:
		       launch(kernel, grid, block, args, shared, stream, flags);
}

FORWARD_TWINS(__cudaLaunchKernel, _ptsz,
	      (cudaKernel_t kernel, dim3 grid, dim3 block, void **args, size_t shared,
	       cudaStream_t stream),
	      launch(kernel, grid, block, args, shared, or_default(stream), 0))
FORWARD_TWINS(cudaLaunchKernel, _ptsz,
	      (const void *function, dim3 grid, dim3 block, void **args, size_t shared,
	       cudaStream_t stream),
	      launch_function(function, grid, block, args, shared, or_default(stream), 0))
FORWARD_TWINS(cudaLaunchCooperativeKernel, _ptsz,
	      (const void *function, dim3 grid, dim3 block, void **args, size_t shared,
	       cudaStream_t stream),
	      launch_function(function, grid, block, args, shared, or_default(stream),
			      GPU_LAUNCH_COOPERATIVE))

SAME_LAYOUT(cudaLaunchAttribute, CUlaunchAttribute);

const CUlaunchConfig *driver_config(const cudaLaunchConfig_t *from, CUlaunchConfig *to)
{
	if (!from)
		return NULL;
	*to = (CUlaunchConfig){ from->gridDim.x,
				from->gridDim.y,
				from->gridDim.z,
				from->blockDim.x,
				from->blockDim.y,
				from->blockDim.z,
				min_u64(from->dynamicSmemBytes, UINT32_MAX),
				from->stream,
				(CUlaunchAttribute *)from->attrs,
				from->numAttrs };
	return to;
}

static cudaError_t launch_config(cudaStream_t default_stream, const cudaLaunchConfig_t *config,
				 const void *function, void **args)
{
	CUlaunchConfig copy;
	CUfunction kernel;

	return (cudaError_t)registry_kernel(function, &kernel) ?:
		       heddle_launch_config(default_stream, driver_config(config, &copy), kernel,
					    args, NULL);
}

FORWARD_TWINS(cudaLaunchKernelExC, _ptsz,
	      (const cudaLaunchConfig_t *config, const void *function, void **args),
	      launch_config(default_stream, config, function, args))
