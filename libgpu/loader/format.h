/* SPDX-License-Identifier: MIT */
/*
 * Inside the loader: how a code format fills a struct program.
 *
 * program_load() picks the code that suits the device and hands it to a format, with an empty
 * program. The format puts code and data in GPU memory and sets the two arrays. All that they
 * point to comes from program_alloc(), so a format that fails has nothing of them to undo.
 * program_load() then builds the indexes.
 */
#ifndef LIBGPU_LOADER_FORMAT_H
#define LIBGPU_LOADER_FORMAT_H

#include "libgpu/loader/program.h"

struct program {
	struct program_kernel *kernels;
	struct program_variable *variables;
	u32 kernel_count, variable_count;
	struct program_routine exports[PROGRAM_ROUTINES];

	/* Not for formats. */
	struct program_chunk *chunks;
	struct program_slot *slots;
	size_t slot_mask;
};

/* Zeroed memory that lasts as long as the program. Both give NULL, with a message, on failure. */
void *program_alloc(struct program *program, size_t count, size_t size);
__printf(2, 3) char *program_printf(struct program *program, const char *format, ...);

/* One translation unit: ASCII with LF line ends, a final newline, and a NUL after @size. */
struct ptx_unit {
	char *text;
	size_t size;
};

/* For BACKEND_CODE_CUBIN devices. */
gpu_status cubin_load(struct program_host *host, const void *image, size_t size,
		      struct program *program);

/*
 * For BACKEND_CODE_PTX devices. There are several units only for a program built with -rdc, and
 * they refer to each other's .visible names through .extern. They are freed after the call.
 */
gpu_status code_object_load(struct program_host *host, const struct ptx_unit *units,
			    unsigned int unit_count, struct program *program);

#endif
