// SPDX-License-Identifier: MIT
/* A kernel's attributes and occupancy. */
#include <string.h>

#include "libgpu/cuda/later.h"
#include "libgpu/cuda/runtime/runtime.h"

/* The runtime has its own code for a kernel that does not exist. */
static CUresult kernel_error(CUresult result)
{
	if (result == CUDA_ERROR_INVALID_HANDLE || result == CUDA_ERROR_NOT_FOUND)
		return (CUresult)cudaErrorInvalidDeviceFunction;
	return result;
}

/* Define a call that has a parameter named function. In @call, kernel is its handle. */
#define FORWARD_KERNEL(name, params, call)                                               \
	cudaError_t name params                                                          \
	{                                                                                \
		CUfunction kernel;                                                       \
		return CALL(kernel_error(registry_kernel(function, &kernel) ?: (call))); \
	}

#define FIELD(member, attribute) \
	{ offsetof(struct cudaFuncAttributes, member), CU_FUNC_ATTRIBUTE_##attribute }

/* The first three members are size_t, and an int fills the low half. */
static const struct {
	u8 offset, attribute;
} fields[] = {
	FIELD(sharedSizeBytes, SHARED_SIZE_BYTES),
	FIELD(constSizeBytes, CONST_SIZE_BYTES),
	FIELD(localSizeBytes, LOCAL_SIZE_BYTES),
	FIELD(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
	FIELD(numRegs, NUM_REGS),
	FIELD(ptxVersion, PTX_VERSION),
	FIELD(binaryVersion, BINARY_VERSION),
	FIELD(maxDynamicSharedSizeBytes, MAX_DYNAMIC_SHARED_SIZE_BYTES),
	FIELD(preferredShmemCarveout, PREFERRED_SHARED_MEMORY_CARVEOUT),
	FIELD(clusterDimMustBeSet, CLUSTER_SIZE_MUST_BE_SET),
	FIELD(requiredClusterWidth, REQUIRED_CLUSTER_WIDTH),
	FIELD(requiredClusterHeight, REQUIRED_CLUSTER_HEIGHT),
	FIELD(requiredClusterDepth, REQUIRED_CLUSTER_DEPTH),
	FIELD(nonPortableClusterSizeAllowed, NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
};

static CUresult get_attributes(struct cudaFuncAttributes *attributes, CUfunction kernel)
{
	int values[CU_FUNC_ATTRIBUTE_MAX];
	CUresult result =
		attributes ? heddle_function_attributes(kernel, values) : CUDA_ERROR_INVALID_VALUE;

	if (result)
		return result;
	memset(attributes, 0, sizeof(*attributes));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		*(int *)((char *)attributes + fields[i].offset) = values[fields[i].attribute];
	return CUDA_SUCCESS;
}

static CUresult get_handle(CUfunction *handle, CUfunction kernel)
{
	if (!handle)
		return CUDA_ERROR_INVALID_VALUE;
	*handle = kernel;
	return cuFuncLoad(kernel);
}

FORWARD_KERNEL(cudaGetFuncBySymbol, (cudaFunction_t * handle, const void *function),
	       get_handle(handle, kernel))
FORWARD_KERNEL(cudaGetKernel, (cudaKernel_t * handle, const void *function),
	       get_handle((CUfunction *)handle, kernel))
FORWARD_KERNEL(cudaFuncGetAttributes,
	       (struct cudaFuncAttributes * attributes, const void *function),
	       get_attributes(attributes, kernel))
FORWARD_KERNEL(cudaFuncSetAttribute,
	       (const void *function, enum cudaFuncAttribute attribute, int value),
	       cuFuncSetAttribute(kernel, (CUfunction_attribute)attribute, value))
FORWARD_KERNEL(cudaFuncSetCacheConfig, (const void *function, enum cudaFuncCache config),
	       cuFuncSetCacheConfig(kernel, (CUfunc_cache)config))
FORWARD_KERNEL(cudaFuncSetSharedMemConfig, (const void *function, enum cudaSharedMemConfig config),
	       cuFuncSetSharedMemConfig(kernel, (CUsharedconfig)config))
FORWARD_KERNEL(cudaFuncGetName, (const char **name, const void *function),
	       cuFuncGetName(name, kernel))
FORWARD_KERNEL(cudaFuncGetParamInfo,
	       (const void *function, size_t index, size_t *offset, size_t *size),
	       cuFuncGetParamInfo(kernel, index, offset, size))
#if CUDART_VERSION >= 13000
FORWARD_KERNEL(cudaFuncGetParamCount, (const void *function, size_t *count),
	       cuFuncGetParamCount(kernel, count))
#endif
FORWARD_KERNEL(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
	       (int *blocks, const void *function, int threads, size_t shared),
	       cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared))
FORWARD_KERNEL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
	       (int *blocks, const void *function, int threads, size_t shared, unsigned int flags),
	       cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads, shared,
								    flags))
FORWARD_KERNEL(cudaOccupancyAvailableDynamicSMemPerBlock,
	       (size_t *shared, const void *function, int blocks, int threads),
	       cuOccupancyAvailableDynamicSMemPerBlock(shared, kernel, blocks, threads))
FORWARD_KERNEL(cudaOccupancyMaxActiveClusters,
	       (int *clusters, const void *function, const cudaLaunchConfig_t *config),
	       cuOccupancyMaxActiveClusters(clusters, kernel,
					    driver_config(config, &(CUlaunchConfig){ 0 })))
FORWARD_KERNEL(cudaOccupancyMaxPotentialClusterSize,
	       (int *size, const void *function, const cudaLaunchConfig_t *config),
	       cuOccupancyMaxPotentialClusterSize(size, kernel,
						  driver_config(config, &(CUlaunchConfig){ 0 })))
