/* SPDX-License-Identifier: MIT */
/* What the files that make programs share. */
#ifndef LIBGPU_OPENCL_BUILD_H
#define LIBGPU_OPENCL_BUILD_H

#include "libgpu/opencl/parts.h"
#include "libgpu/opencl/program.h"

/* program.c */

/* For the devices listed, or for all of the context's. The caller has checked them. */
cl_program program_new(cl_context context, cl_uint count, const cl_device_id *devices);
bool program_has_member(cl_program program, int member);
cl_int check_devices(cl_context context, cl_uint count, const cl_device_id *devices);

/* executable.c: a binary of any type, which for an executable one can be loaded and launched. */

struct executable {
	atomic_uint references;
	struct binary *binary;
	pthread_mutex_t lock;
	gpu_module *modules[2]; /* as in an entry's kernels */
	bool has_plain_form;
	struct entry entries[];
};

/* Copies @bytes. Returns CL_INVALID_BINARY, with the cause in diag_set(), unless they are whole. */
cl_int executable_create(const void *bytes, size_t size, struct executable **executable);
/* Both take NULL. */
struct executable *executable_get(struct executable *executable);
void executable_put(struct executable *executable);
gpu_status executable_load(struct executable *executable, gpu_context *context);

/* compile.c */

/* From the cache or the compiler. Returns false with the cause in diag_set(). */
bool compile(struct parts request, struct parts *reply);

/* spirv.c */

bool spirv_is_whole(const void *module, size_t size);
cl_int spirv_specialise(void *module, size_t size, u32 id, const void *value, size_t value_size);

#endif
