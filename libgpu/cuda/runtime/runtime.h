/* SPDX-License-Identifier: MIT */
/*
 * What the files of libcudart share.
 *
 * The runtime starts the driver and picks a context when a call first needs them. It does not
 * check beforehand: it makes the driver's call, and if that fails for lack of either, supplies it
 * and calls again. So a call that succeeds pays nothing.
 */
#ifndef LIBGPU_CUDA_RUNTIME_RUNTIME_H
#define LIBGPU_CUDA_RUNTIME_RUNTIME_H

#include "libgpu/cuda/api.h"

/* Keep @error, unless it is none, for cudaGetLastError(), and return it. */
cudaError_t set_error(cudaError_t error);
/* Whether the cause of @error has been removed. If that fails, @error becomes the reason. */
bool supply_context(cudaError_t *error);

/* Make a driver call. It may be evaluated several times. */
#define CALL(call)                                         \
	({                                                 \
		cudaError_t error_;                        \
		do                                         \
			error_ = (cudaError_t)(call);      \
		while (error_ && supply_context(&error_)); \
		error_ ? set_error(error_) : cudaSuccess;  \
	})

/* Define a call that is one driver call. */
#define FORWARD(name, params, call) \
	cudaError_t name params     \
	{                           \
		return CALL(call);  \
	}

#define FORWARD_TWINS(name, suffix, params, call) \
	DEFINE_TWINS(cudaError_t, name, suffix, params, CALL(call))

#define SAME_LAYOUT(ours, drivers) \
	static_assert(sizeof(ours) == sizeof(drivers), #ours " is passed on as " #drivers)

/* The kernel whose host stub is @function. Anything else is taken to be a handle already. */
CUresult registry_kernel(const void *function, CUfunction *kernel);
/* The other way round: the stub, or @kernel itself if it has none. */
const void *registry_stub(const void *kernel);
/* Where the variable whose host copy is @shadow lies in the current context. */
CUresult registry_variable(const void *shadow, CUdeviceptr *address, size_t *size);
/* From managed.c: keep the host's @pointer to a __managed__ variable set, and stop that. */
CUresult managed_start(CUdeviceptr *pointer);
void managed_stop(CUdeviceptr *pointer);
/* Set those that were cleared, in the current context. */
void managed_renew(void);
/* Calls that take a symbol get such a variable itself: give its pointer, or else @symbol. */
const void *managed_key(const void *symbol);

/* Check a copy to or from the variable at *@symbol, and replace that with the address to use. */
CUresult symbol_locate(const void **symbol, size_t offset, size_t size, enum cudaMemcpyKind kind,
		       bool to_symbol);

extern const struct copy_direction {
	CUmemorytype from, to;
} copy_directions[cudaMemcpyDefault + 1];

CUresult copy_for_driver(const struct cudaMemcpy3DParms *params, CUDA_MEMCPY3D *to);

/* Fills in and returns @to, unless @from is NULL. */
const CUlaunchConfig *driver_config(const cudaLaunchConfig_t *from, CUlaunchConfig *to);

/* The calls that nvcc's output makes. The toolkit declares them for C++ only. */
#pragma GCC visibility push(default)
void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
void __cudaRegisterFunction(void **handle, const char *stub, char *device_function,
			    const char *name, int thread_limit, uint3 *thread, uint3 *block,
			    dim3 *block_size, dim3 *grid_size, int *warp_size);
void __cudaRegisterVar(void **handle, char *shadow, char *device_address, const char *name,
		       int external, size_t size, int constant, int global);
void __cudaRegisterManagedVar(void **handle, void **host_pointer, char *device_address,
			      const char *name, int external, size_t size, int constant,
			      int global);
char __cudaInitModule(void **handle);
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub);
unsigned int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **args,
			       size_t shared, cudaStream_t stream);
__typeof__(__cudaLaunchKernel) __cudaLaunchKernel_ptsz;
#pragma GCC visibility pop

#endif
