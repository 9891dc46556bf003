/* SPDX-License-Identifier: MIT */
/* A CUarray is a gpu_array with no levels, and a CUmipmappedArray one with some. */
#ifndef LIBGPU_CUDA_DRIVER_ARRAY_H
#define LIBGPU_CUDA_DRIVER_ARRAY_H

#include <gpu/texture.h>

#include "libgpu/cuda/driver/driver.h"

CUresult array_format(CUarray_format format, unsigned int channels, gpu_format *result);
CUresult array_describe(const void *handle, bool mipmap, gpu_array_info *info);
CUresult array_box(CUarray array, size_t x, size_t y, size_t z, gpu_box *box);

/* If either box is in an array, say so in a copy's parameters. */
void array_restore_params(const gpu_box *to, const gpu_box *from, CUDA_MEMCPY3D *params);

#endif
