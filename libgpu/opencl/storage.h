/* SPDX-License-Identifier: MIT */
/* Where a buffer's bytes are. */
#ifndef LIBGPU_OPENCL_STORAGE_H
#define LIBGPU_OPENCL_STORAGE_H

#include "libgpu/opencl/opencl.h"

/* It ends where the next begins. */
struct extent {
	size_t start;
	u64 members; /* those that have its contents */
};

struct storage {
	size_t size;
	bool shared; /* the host and the one device use copies[0], so maps copy nothing */
	bool borrowed; /* copies[0] is the user's SVM */
	/* Some command uses the user's memory, or looks ours up only when it runs. */
	atomic_bool needs_drain;

	pthread_mutex_t lock;
	char *mirror; /* pinned memory for maps, or NULL */
	struct extent *extents; /* only in a context of several devices */
	size_t extent_count;
	char *_Atomic copies[]; /* for each member, or NULL */
};

/* @contents may be NULL. */
gpu_status storage_create(cl_mem buffer, const void *contents);
void storage_destroy(cl_mem buffer);

/* The first member of a block from malloc(). */
struct mapping {
	struct list link;
	char *pointer;
	struct use range;
	bool owns_pointer;
};

cl_int map_check_flags(cl_mem mem, cl_map_flags flags);
/* The end of a call that maps: keep the mapping with its object, or after an @error, free it. */
void *mapping_finish(struct mapping *mapping, cl_int error, cl_int *errcode_ret);
/* Free the mappings that the user has left. */
void mappings_free(cl_mem buffer);

/* The start of the clSVMAlloc() that holds all of this range, or NULL. */
void *svm_find(cl_context context, const void *pointer, size_t size);

#endif
