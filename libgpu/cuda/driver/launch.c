// SPDX-License-Identifier: MIT
/* Kernel launches. */
#include "libgpu/cuda/driver/graph.h"

CUresult launch_read_extra(void **args, void **extra, const void **params, size_t *size)
{
	const size_t *given = NULL;

	for (*params = NULL; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
		if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
			*params = extra[1];
		else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
			given = extra[1];
		else
			return CUDA_ERROR_INVALID_VALUE;
	}
	*size = given ? *given : 0;
	return *params && (args || !given) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static cudaError_t launch_error(gpu_status status, gpu_stream *stream)
{
	gpu_stream_info info;
	cudaError_t error = (cudaError_t)heddle_error(status);

	if (status == GPU_ERROR_INVALID_SHAPE)
		return cudaErrorInvalidConfiguration;
	if (status == GPU_ERROR_INVALID_HANDLE && !gpu_stream_describe(stream, &info))
		return cudaErrorInvalidDeviceFunction;
	return error;
}

cudaError_t heddle_launch(CUstream handle, gpu_kernel *kernel, const gpu_shape *shape, void **args,
			  void **extra)
{
	gpu_stream *stream;
	CUresult result = stream_get(handle, &stream);
	const void *params = NULL;
	gpu_status status;
	size_t size = 0;

	if (extra && !result)
		result = launch_read_extra(args, extra, &params, &size);
	if (result)
		return (cudaError_t)result;
	/* libgpu would take these zeros for ones. */
	if (!shape->grid[1] || !shape->grid[2] || !shape->block[1] || !shape->block[2])
		return cudaErrorInvalidConfiguration;
	status = params ? gpu_launch_packed(stream, kernel, shape, params, size) :
			  gpu_launch(stream, kernel, shape, args);
	if (launch_blocking && !status && !stream_is_captured(stream))
		status = gpu_stream_wait(stream);
	return status ? launch_error(status, stream) : cudaSuccess;
}

static CUresult driver_code(cudaError_t error)
{
	if (error == cudaErrorInvalidConfiguration)
		return CUDA_ERROR_INVALID_VALUE;
	return error == cudaErrorInvalidDeviceFunction ? CUDA_ERROR_INVALID_HANDLE :
							 (CUresult)error;
}

#define SHAPE(...)                                             \
	(&(gpu_shape){ .grid = { grid_x, grid_y, grid_z },     \
		       .block = { block_x, block_y, block_z }, \
		       .dynamic_shared = shared,               \
		       __VA_ARGS__ })

DRIVER_TWINS(cuLaunchKernel, _ptsz,
	     (CUfunction function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x, u32 block_y,
	      u32 block_z, u32 shared, CUstream stream, void **args, void **extra),
	     driver_code(heddle_launch(or_default(stream), (gpu_kernel *)function, SHAPE(), args,
				       extra)))
DRIVER_TWINS(cuLaunchCooperativeKernel, _ptsz,
	     (CUfunction function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x, u32 block_y,
	      u32 block_z, u32 shared, CUstream stream, void **args),
	     driver_code(heddle_launch(or_default(stream), (gpu_kernel *)function,
				       SHAPE(.flags = GPU_LAUNCH_COOPERATIVE), args, NULL)))

static CUresult read_cluster(const CUlaunchAttributeValue *value, gpu_shape *shape)
{
	const u32 size[] = { value->clusterDim.x, value->clusterDim.y, value->clusterDim.z };

	for (size_t i = 0; i < ARRAY_SIZE(size); i++) {
		if (!size[i] != !size[0] || size[i] > UINT16_MAX)
			return CUDA_ERROR_INVALID_CLUSTER_SIZE;
		shape->cluster[i] = size[i];
	}
	return CUDA_SUCCESS;
}

CUresult launch_read_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue *value,
			       gpu_shape *shape)
{
	switch (id) {
	case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
		shape->flags = value->cooperative ? GPU_LAUNCH_COOPERATIVE : 0;
		return CUDA_SUCCESS;
	case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
		return read_cluster(value, shape);
	case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
		return value->deviceUpdatableKernelNode.deviceUpdatable ?
			       heddle_unsupported("a node that kernels update") :
			       CUDA_SUCCESS;
	/* These let later work start before the kernel ends, which CUDA does not promise. */
	case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
	case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
	case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
	/* And these are hints. */
	case CU_LAUNCH_ATTRIBUTE_IGNORE:
	case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
	case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
	case CU_LAUNCH_ATTRIBUTE_PRIORITY:
	case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
	case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
	case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
	case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
	case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING:
		return CUDA_SUCCESS;
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult launch_read_config(const CUlaunchConfig *config, gpu_shape *shape)
{
	if (!config || (config->numAttrs && !config->attrs))
		return CUDA_ERROR_INVALID_VALUE;
	*shape = (gpu_shape){ .grid = { config->gridDimX, config->gridDimY, config->gridDimZ },
			      .block = { config->blockDimX, config->blockDimY, config->blockDimZ },
			      .dynamic_shared = config->sharedMemBytes };
	for (u32 i = 0; i < config->numAttrs; i++)
		TRY(launch_read_attribute(config->attrs[i].id, &config->attrs[i].value, shape));
	return CUDA_SUCCESS;
}

cudaError_t heddle_launch_config(CUstream default_stream, const CUlaunchConfig *config,
				 CUfunction function, void **args, void **extra)
{
	gpu_shape shape;
	cudaError_t error = (cudaError_t)launch_read_config(config, &shape);

	if (error)
		return error;
	error = heddle_launch(or_default(config->hStream), (gpu_kernel *)function, &shape, args,
			      extra);
	if (!error && config->numAttrs)
		error = (cudaError_t)graph_note_launch(or_default(config->hStream), config);
	for (u32 i = 0; i < config->numAttrs && !error; i++) {
		const CUlaunchAttribute *attribute = &config->attrs[i];

		/* Both begin with the event. */
		if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
		    attribute->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
			error = (cudaError_t)cuEventRecord(attribute->value.programmaticEvent.event,
							   or_default(config->hStream));
	}
	return error;
}

DRIVER_TWINS(cuLaunchKernelEx, _ptsz,
	     (const CUlaunchConfig *config, CUfunction function, void **args, void **extra),
	     driver_code(heddle_launch_config(default_stream, config, function, args, extra)))
