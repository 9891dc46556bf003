/* SPDX-License-Identifier: MIT */
/* A relocatable object from ptx_compile(), loaded into this process as executable code. */
#ifndef FIRMWARE_CPU_IMAGE_H
#define FIRMWARE_CPU_IMAGE_H

#include "libgpu/util/util.h"

struct image {
	u8 *base;
	size_t size;
	const void *entry; /* PTX_ENTRY_SYMBOL */
};

/* @object is aligned as by malloc(). Returns 0 or a negative errno, with the cause in diag_set().
 */
int image_load(const void *object, size_t size, struct image *image);
/* Does nothing for an image of zeros. */
void image_unload(struct image *image);

#endif
