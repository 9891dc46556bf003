// SPDX-License-Identifier: MIT
/* Each thread's last error, and the names of errors. */
#include "libgpu/cuda/runtime/runtime.h"

static const char unknown_code[] = "unrecognized error code";
static __fast_thread cudaError_t last_error;

cudaError_t set_error(cudaError_t error)
{
	if (error && error != cudaErrorNotReady)
		last_error = error;
	return error;
}

int runtime_unsupported(const char *what)
{
	return set_error(heddle_unsupported(what));
}

cudaError_t cudaPeekAtLastError(void)
{
	return last_error;
}

cudaError_t cudaGetLastError(void)
{
	cudaError_t error = last_error;

	last_error = cudaSuccess;
	return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
	switch (error) {
#include "runtime_errors.h"
	default:
		return unknown_code;
	}
}

const char *cudaGetErrorString(cudaError_t error)
{
	return heddle_error_string(error) ?: cudaGetErrorName(error);
}
