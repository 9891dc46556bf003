/* SPDX-License-Identifier: MIT */
/* Programs, as kernel objects see them. binary.h has the kernel ABI. */
#ifndef LIBGPU_OPENCL_PROGRAM_H
#define LIBGPU_OPENCL_PROGRAM_H

#include "libgpu/opencl/binary.h"
#include "libgpu/opencl/opencl.h"

/* A kernel's code and description. It lasts until its program is detached from. */
struct entry {
	const char *name;
	const struct binary *binary; /* for binary_at() */
	const struct binary_kernel *info;
	const struct binary_arg *args;
	struct executable *executable;
	gpu_kernel *_Atomic kernels[2]; /* for plain launches, and for any */
};

/* A program's state on one device. */
struct build {
	cl_build_status status;
	char *options, *log;
	struct executable *executable; /* or NULL. Devices that were built together share it. */
};

struct _cl_program {
	struct object object;
	cl_context context;
	enum {
		FROM_SOURCE,
		FROM_IL,
		FROM_BINARY,
		FROM_LINK
	} origin;
	char *input; /* the source or the IL, and a NUL */
	size_t input_size;
	u8 members[MAX_DEVICES]; /* those of the context that it is for, in the user's order */
	cl_uint member_count;

	pthread_mutex_t lock;
	unsigned int attached;
	bool building;
	char *specialised; /* a copy of the IL, once a constant has been set in it */
	struct build builds[]; /* for each member */
};

/*
 * Each kernel object attaches once, which holds the program and keeps it from being built again.
 * Gives all its kernels, or CL_INVALID_PROGRAM_EXECUTABLE.
 */
cl_int program_attach(cl_program program, struct entry **entries, cl_uint *count);
void program_detach(cl_program program);

/* What @entry of an attached program is on a member: nearly always itself. NULL if not built. */
struct entry *program_entry(cl_program program, struct entry *entry, unsigned int member);

/* For gpu_kernel_describe(). */
gpu_status entry_kernel(struct entry *entry, gpu_kernel **kernel);

/* Dimensions that are not used have a size of 1 and an offset of 0. */
struct ndrange {
	u32 dimensions;
	size_t offset[3], global[3], local[3];
};

/*
 * Launch the work-groups of @range from @first_group on that @shape covers. All of its sizes are
 * at least 1. @params holds each argument at its offset.
 */
gpu_status entry_launch(struct entry *entry, gpu_stream *stream, const gpu_shape *shape,
			const void *params, const struct ndrange *range,
			const size_t first_group[3]);

#endif
