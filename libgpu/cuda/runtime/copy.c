// SPDX-License-Identifier: MIT
/* Copies and fills. */
#include "libgpu/cuda/runtime/runtime.h"

static CUresult copy(CUstream stream, void *to, const void *from, size_t size,
		     enum cudaMemcpyKind kind, unsigned int flags)
{
	static const u8 directions[] = {
		[cudaMemcpyHostToHost] = 0,
		[cudaMemcpyHostToDevice] = COPY_TO_DEVICE,
		[cudaMemcpyDeviceToHost] = COPY_FROM_DEVICE,
		[cudaMemcpyDeviceToDevice] = COPY_TO_DEVICE | COPY_FROM_DEVICE,
		[cudaMemcpyDefault] = 0,
	};

	if (kind >= ARRAY_SIZE(directions))
		return (CUresult)cudaErrorInvalidMemcpyDirection;
	return heddle_copy(stream, to, from, size, directions[kind] | flags);
}

FORWARD_TWINS(cudaMemcpy, _ptds,
	      (void *to, const void *from, size_t size, enum cudaMemcpyKind kind),
	      copy(default_stream, to, from, size, kind, 0))
FORWARD_TWINS(cudaMemcpyAsync, _ptsz,
	      (void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
	       cudaStream_t stream),
	      copy(or_default(stream), to, from, size, kind, COPY_ASYNC))

/* A pointer tells its own device. */
static CUresult copy_peer(CUstream stream, void *to, int to_device, const void *from,
			  int from_device, size_t size, unsigned int flags)
{
	CUdevice device;
	CUresult result = cuDeviceGet(&device, to_device) ?: cuDeviceGet(&device, from_device);

	return result ?: copy(stream, to, from, size, cudaMemcpyDeviceToDevice, flags);
}

FORWARD(cudaMemcpyPeer, (void *to, int to_device, const void *from, int from_device, size_t size),
	copy_peer(CU_STREAM_LEGACY, to, to_device, from, from_device, size, 0))
FORWARD(cudaMemcpyPeerAsync,
	(void *to, int to_device, const void *from, int from_device, size_t size,
	 cudaStream_t stream),
	copy_peer(stream ?: CU_STREAM_LEGACY, to, to_device, from, from_device, size, COPY_ASYNC))

CUresult symbol_locate(const void **symbol, size_t offset, size_t size, enum cudaMemcpyKind kind,
		       bool to_symbol)
{
	CUdeviceptr address;
	size_t symbol_size;
	CUresult result = registry_variable(*symbol, &address, &symbol_size);

	if (result)
		return result;
	if (!range_fits(offset, size, symbol_size))
		return CUDA_ERROR_INVALID_VALUE;
	if (kind == cudaMemcpyHostToHost ||
	    kind == (to_symbol ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice))
		return (CUresult)cudaErrorInvalidMemcpyDirection;
	*symbol = (void *)(address + offset);
	return CUDA_SUCCESS;
}

/* Copy between @symbol and @other. @flags says on which side the symbol is. */
static CUresult copy_symbol(CUstream stream, const void *symbol, size_t offset, const void *other,
			    size_t size, enum cudaMemcpyKind kind, unsigned int flags)
{
	bool to_symbol = flags & COPY_TO_DEVICE;

	return symbol_locate(&symbol, offset, size, kind, to_symbol) ?:
		       to_symbol ? copy(stream, (void *)symbol, other, size, kind, flags) :
				   copy(stream, (void *)other, symbol, size, kind, flags);
}

FORWARD_TWINS(cudaMemcpyToSymbol, _ptds,
	      (const void *symbol, const void *from, size_t size, size_t offset,
	       enum cudaMemcpyKind kind),
	      copy_symbol(default_stream, symbol, offset, from, size, kind, COPY_TO_DEVICE))
FORWARD_TWINS(cudaMemcpyToSymbolAsync, _ptsz,
	      (const void *symbol, const void *from, size_t size, size_t offset,
	       enum cudaMemcpyKind kind, cudaStream_t stream),
	      copy_symbol(or_default(stream), symbol, offset, from, size, kind,
			  COPY_TO_DEVICE | COPY_ASYNC))
FORWARD_TWINS(cudaMemcpyFromSymbol, _ptds,
	      (void *to, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind),
	      copy_symbol(default_stream, symbol, offset, to, size, kind, COPY_FROM_DEVICE))
FORWARD_TWINS(cudaMemcpyFromSymbolAsync, _ptsz,
	      (void *to, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind,
	       cudaStream_t stream),
	      copy_symbol(or_default(stream), symbol, offset, to, size, kind,
			  COPY_FROM_DEVICE | COPY_ASYNC))

FORWARD(cudaMemset, (void *to, int value, size_t size), cuMemsetD8_v2((CUdeviceptr)to, value, size))
FORWARD(cudaMemset_ptds, (void *to, int value, size_t size),
	cuMemsetD8_v2_ptds((CUdeviceptr)to, value, size))
FORWARD_TWINS(cudaMemsetAsync, _ptsz, (void *to, int value, size_t size, cudaStream_t stream),
	      cuMemsetD8Async((CUdeviceptr)to, value, size, or_default(stream)))
