// SPDX-License-Identifier: MIT
/* A kernel's attributes and occupancy, in the current context. */
#include "libgpu/cuda/driver/driver.h"

static CUresult describe(CUfunction function, gpu_kernel_info *info)
{
	CUcontext context;

	TRY(context_get(&context));
	return result_of(gpu_kernel_describe((gpu_kernel *)function, context->gpu, info));
}

CUresult heddle_function_attributes(CUfunction function, int result[CU_FUNC_ATTRIBUTE_MAX])
{
	const gpu_device_info *device;
	gpu_kernel_info kernel, *info = &kernel;

	TRY(describe(function, info) ?: device_describe(current_context->device, &device));
	const int values[CU_FUNC_ATTRIBUTE_MAX] = {
		[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = info->max_block_threads,
		[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = info->shared_size,
		[CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES] = info->constant_size,
		[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = info->local_size,
		[CU_FUNC_ATTRIBUTE_NUM_REGS] = info->registers,
		[CU_FUNC_ATTRIBUTE_PTX_VERSION] = info->ptx_version,
		[CU_FUNC_ATTRIBUTE_BINARY_VERSION] = device->sm_version,
		[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = info->max_dynamic_shared,
		[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = info->carveout,
		[CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET] = info->needs_cluster,
		[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = info->cluster[0],
		[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT] = info->cluster[1],
		[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH] = info->cluster[2],
		[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] = info->large_clusters,
	};

	memcpy(result, values, sizeof(values));
	return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
	int values[CU_FUNC_ATTRIBUTE_MAX];

	TRY(heddle_function_attributes(function, values));
	if (attribute >= CU_FUNC_ATTRIBUTE_MAX)
		return CUDA_ERROR_INVALID_VALUE;
	return answer(value, values[attribute]);
}

static CUresult set_cluster(CUfunction function, CUfunction_attribute attribute, int value)
{
	gpu_kernel_info info;

	TRY(value < 0 ? CUDA_ERROR_INVALID_VALUE : describe(function, &info));
	if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
		info.large_clusters = value;
	else
		info.cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = value;
	return result_of(gpu_kernel_set_cluster((gpu_kernel *)function, current_context->gpu,
						info.cluster, info.large_clusters));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
	gpu_kernel *kernel = (gpu_kernel *)function;
	CUcontext context;

	TRY(context_get(&context));
	switch (attribute) {
	case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
		return result_of(gpu_kernel_set_max_dynamic_shared(kernel, context->gpu, value));
	case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
		return result_of(gpu_kernel_set_carveout(kernel, context->gpu, value));
	case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
	case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
	case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
	case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
		return set_cluster(function, attribute, value);
	case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
		/* Only a hint. */
		return (u32)value <= CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING ?
			       cuFuncLoad(function) :
			       CUDA_ERROR_INVALID_VALUE;
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config)
{
	static const int carveouts[] = {
		[CU_FUNC_CACHE_PREFER_NONE] = CU_SHAREDMEM_CARVEOUT_DEFAULT,
		[CU_FUNC_CACHE_PREFER_SHARED] = CU_SHAREDMEM_CARVEOUT_MAX_SHARED,
		[CU_FUNC_CACHE_PREFER_L1] = CU_SHAREDMEM_CARVEOUT_MAX_L1,
		[CU_FUNC_CACHE_PREFER_EQUAL] = 50,
	};

	if (config >= ARRAY_SIZE(carveouts))
		return CUDA_ERROR_INVALID_VALUE;
	return cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
				  carveouts[config]);
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
	gpu_kernel_info info;

	return describe(function, &info) ?: answer(name, info.name);
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
	gpu_kernel_info info;

	return describe(function, &info) ?: answer(module, (CUmodule)info.module);
}

CUresult cuFuncLoad(CUfunction function)
{
	gpu_kernel_info info;

	return describe(function, &info);
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
	return cuFuncLoad(function) ?: answer(state, CU_FUNCTION_LOADING_STATE_LOADED);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
	CUcontext context;
	size_t unwanted;

	TRY(context_get(&context));
	if (!offset || index > UINT32_MAX)
		return CUDA_ERROR_INVALID_VALUE;
	return result_of(gpu_kernel_param((gpu_kernel *)function, context->gpu, index, offset,
					  size ?: &unwanted));
}

/* The one flag concerns a caching mode that Hopper does not have. */
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function,
							      int threads, size_t dynamic_shared,
							      unsigned int flags)
{
	CUcontext context;

	TRY(context_get(&context));
	if (!blocks || threads <= 0 || flags & ~CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)
		return CUDA_ERROR_INVALID_VALUE;
	return result_of(gpu_kernel_occupancy((gpu_kernel *)function, context->gpu, threads,
					      dynamic_shared, (unsigned int *)blocks));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
						     size_t dynamic_shared)
{
	return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
								    dynamic_shared, 0);
}

/* Finds the largest block among those that keep the most threads on an SM. */
CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *min_grid, int *block, CUfunction function,
						   CUoccupancyB2DSize shared_of_block,
						   size_t dynamic_shared, int limit,
						   unsigned int flags)
{
	const gpu_device_info *device;
	int best_threads = 0, best_blocks = 0;
	gpu_kernel_info info;

	TRY(describe(function, &info) ?: device_describe(current_context->device, &device));
	if (limit < 0)
		return CUDA_ERROR_INVALID_VALUE;
	for (int threads = min_u64(limit ?: INT32_MAX, info.max_block_threads); threads > 0;
	     threads = align_down(threads - 1, device->warp_size)) {
		size_t shared = shared_of_block ? shared_of_block(threads) : dynamic_shared;
		int blocks;

		TRY(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, function, threads,
									 shared, flags));
		if (blocks * threads > best_blocks * best_threads) {
			best_blocks = blocks;
			best_threads = threads;
		}
	}
	return answer(min_grid, best_blocks * device->sm_count) ?: answer(block, best_threads);
}

CUresult cuOccupancyMaxPotentialBlockSize(int *min_grid, int *block, CUfunction function,
					  CUoccupancyB2DSize shared_of_block, size_t dynamic_shared,
					  int limit)
{
	return cuOccupancyMaxPotentialBlockSizeWithFlags(min_grid, block, function, shared_of_block,
							 dynamic_shared, limit, 0);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *dynamic_shared, CUfunction function,
						 int wanted, int threads)
{
	size_t fits = 0, too_much;
	gpu_kernel_info info;
	int blocks;

	TRY(describe(function, &info));
	TRY(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads, 0));
	if (wanted <= 0 || blocks < wanted)
		return CUDA_ERROR_INVALID_VALUE;
	for (too_much = info.max_dynamic_shared + 1; too_much - fits > 1;) {
		size_t size = (fits + too_much) / 2;

		TRY(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads, size));
		if (blocks < wanted)
			too_much = size;
		else
			fits = size;
	}
	return answer(dynamic_shared, fits);
}

CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction function,
				      const CUlaunchConfig *config)
{
	CUcontext context;
	gpu_shape shape;

	TRY(context_get(&context) ?: launch_read_config(config, &shape));
	return result_of(gpu_kernel_cluster_occupancy((gpu_kernel *)function, context->gpu, &shape,
						      (unsigned int *)clusters));
}

CUresult cuOccupancyMaxPotentialClusterSize(int *size, CUfunction function,
					    const CUlaunchConfig *config)
{
	gpu_kernel_info info;
	gpu_shape shape;
	int blocks;

	TRY(describe(function, &info) ?: launch_read_config(config, &shape));
	TRY(cuOccupancyMaxActiveBlocksPerMultiprocessor(
		&blocks, function, shape.block[0] * shape.block[1] * shape.block[2],
		shape.dynamic_shared));
	if (info.cluster[0])
		info.max_cluster_blocks =
			info.cluster[0] * (info.cluster[1] ?: 1) * (info.cluster[2] ?: 1);
	return answer(size, blocks ? info.max_cluster_blocks : 0);
}
