// SPDX-License-Identifier: MIT
/* Kernel launches. */
#include "libgpu/cuda/driver/driver.h"

gpu_status launch_read_extra(void **args, void **extra, const void **params, size_t *size)
{
	const size_t *given = NULL;

	for (*params = NULL; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
		if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
			*params = extra[1];
		else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
			given = extra[1];
		else
			return GPU_ERROR_INVALID_VALUE;
	}
	*size = given ? *given : 0;
	return *params && (args || !given) ? GPU_ERROR_INVALID_VALUE : GPU_OK;
}

static gpu_status launch_extra(gpu_stream *stream, gpu_kernel *kernel, const gpu_shape *shape,
			       void **args, void **extra)
{
	const void *params;
	size_t size;

	return launch_read_extra(args, extra, &params, &size) ?:
		       params ? gpu_launch_packed(stream, kernel, shape, params, size) :
				gpu_launch(stream, kernel, shape, args);
}

static cudaError_t launch_error(gpu_status status, gpu_stream *stream)
{
	gpu_stream_info info;

	if (status == GPU_ERROR_INVALID_SHAPE)
		return cudaErrorInvalidConfiguration;
	if (status == GPU_ERROR_INVALID_HANDLE && !gpu_stream_describe(stream, &info))
		return cudaErrorInvalidDeviceFunction;
	return (cudaError_t)heddle_error(status);
}

cudaError_t heddle_launch(CUstream handle, gpu_kernel *kernel, const gpu_shape *shape, void **args,
			  void **extra)
{
	gpu_stream *stream;
	CUresult result = stream_get(handle, &stream);
	gpu_status status;

	if (result)
		return (cudaError_t)result;
	/* libgpu would take these zeros for ones. */
	if (!shape->grid[1] || !shape->grid[2] || !shape->block[1] || !shape->block[2])
		return cudaErrorInvalidConfiguration;
	status = extra ? launch_extra(stream, kernel, shape, args, extra) :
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

DRIVER_TWINS(cuLaunchKernel, _ptsz,
	     (CUfunction function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x, u32 block_y,
	      u32 block_z, u32 shared, CUstream stream, void **args, void **extra),
	     driver_code(heddle_launch(or_default(stream), (gpu_kernel *)function,
				       &(gpu_shape){ { grid_x, grid_y, grid_z },
						     { block_x, block_y, block_z },
						     shared },
				       args, extra)))
