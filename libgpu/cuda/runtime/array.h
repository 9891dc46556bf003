/* SPDX-License-Identifier: MIT */
/* The runtime's arrays are the driver's. Only their formats have other names. */
#ifndef LIBGPU_CUDA_RUNTIME_ARRAY_H
#define LIBGPU_CUDA_RUNTIME_ARRAY_H

#include "libgpu/cuda/runtime/runtime.h"

CUresult format_for_driver(const struct cudaChannelFormatDesc *desc, CUarray_format *format,
			   unsigned int *channels);
struct cudaChannelFormatDesc format_for_runtime(CUarray_format format, unsigned int channels);

/* Where a copy has an array, the runtime counts its elements and the driver bytes. */
CUresult array_count_bytes(CUDA_MEMCPY3D *copy);
void array_count_elements(const CUDA_MEMCPY3D *copy, struct cudaMemcpy3DParms *params);

#endif
