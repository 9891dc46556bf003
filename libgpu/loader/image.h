/* SPDX-License-Identifier: MIT */
/* Inside the loader: from an image to the code in it that suits a device. */
#ifndef LIBGPU_LOADER_IMAGE_H
#define LIBGPU_LOADER_IMAGE_H

#include "libgpu/loader/format.h"
#include "libgpu/util/diag.h"

/* No image, and nothing unpacked from one, is larger. */
#define IMAGE_MAX_SIZE GiB

enum code_kind {
	CODE_PTX = 1,
	CODE_CUBIN = 2,
	CODE_OBJECT, /* these two are the host compiler's, and only a link takes them */
	CODE_LIBRARY,
};

/* A cubin or a unit of PTX. */
struct code {
	enum code_kind kind;
	const void *bytes;
	size_t size;
	void *owned; /* what to free(), if bytes does not point into the image */
};

static inline gpu_status out_of_memory(void)
{
	return diag(GPU_ERROR_OUT_OF_MEMORY, "out of host memory while loading a module");
}

/* Give @code new bytes, which it then owns. */
void code_replace(struct code *code, void *bytes, size_t size);
void codes_free(struct code *codes, unsigned int count);
bool image_is_host_object(const void *image, size_t size);
gpu_status image_find_code(const struct backend_info *device, const void *image, size_t size,
			   struct code *code);
gpu_status image_load(struct program_host *host, const void *image, size_t size,
		      struct program *program);

/* fatbin.c */

#define FATBIN_MAGIC 0xba55ed50
#define FATBIN_WRAPPER_MAGIC 0x466243b1

struct fatbin_wrapper {
	u32 magic, version;
	const void *fatbin;
	const void *const *unlinked; /* for FATBIN_LINKED: each object's own, and then NULL */
};

#define FATBIN_LINKED 2

size_t fatbin_size(const void *fatbin);
/* Unpack the best code for @device. GPU_ERROR_NO_CODE if nothing suits it. */
gpu_status fatbin_select(const void *fatbin, size_t size, const struct backend_info *device,
			 struct code *code);

/* link.c */

#define BUNDLE_MAGIC 0x4b4c447f

struct bundle_header {
	u32 magic, count;
	u64 size;
} __attribute__((packed));

size_t bundle_size(const void *image);
/* Whether it succeeds or not, codes_free() follows. */
gpu_status bundle_open(const void *image, size_t size, struct code **codes, unsigned int *count);

/* cubin.c */

size_t cubin_size(const void *cubin);
/* The PTX that -lineinfo and -G leave in a cubin. GPU_ERROR_NO_CODE if there is none. */
gpu_status cubin_extract_ptx(const void *image, size_t size, struct code *code);
bool cubin_runs_on(u32 sm_version, u32 device_sm_version);

/* ptx.c: make the text what struct ptx_unit promises. GPU_ERROR_INVALID_IMAGE if it is not PTX. */
gpu_status ptx_clean(struct code *code);

/* jit.c: compile and link @inputs into one cubin. */
gpu_status jit_link(const struct code *inputs, unsigned int count, u32 sm_version,
		    struct code *cubin);

#endif
