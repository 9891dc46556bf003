/* SPDX-License-Identifier: MIT */
/* One end of a copy to or from an array, as array_copy.c and its kernel in builtin.cu see it. */
#ifndef LIBGPU_CORE_ARRAY_END_H
#define LIBGPU_CORE_ARRAY_END_H

#include "uapi/hopper_texture.h"

struct array_end {
	struct hopper_image image;
	__u32 x, y, z;
};

#endif
