/* SPDX-License-Identifier: MIT */
/*
 * The loader: from a module's image (a fat binary, a cubin or PTX) to a program, which is its code
 * and data in one context's memory, and the facts needed to launch its kernels.
 *
 * The loader knows formats and nothing of contexts: it reaches GPU memory through struct
 * program_host. Images are untrusted. Calls return a gpu_status, with the cause in diag_set().
 */
#ifndef LIBGPU_LOADER_PROGRAM_H
#define LIBGPU_LOADER_PROGRAM_H

#include <gpu/gpu.h>

#include "libgpu/backend/backend.h"
#include "uapi/hopper_launch.h"

enum program_memory {
	PROGRAM_CODE, /* below HOPPER_LOW_LIMIT; the user never sees its address */
	PROGRAM_DATA, /* variables, at addresses that the user may copy to and from */
	PROGRAM_MANAGED, /* the same, where some of them are __managed__ */
};

/* The functions that machine code expects of the driver. */
enum program_routine_id {
	PROGRAM_VPRINTF,
	PROGRAM_ASSERTFAIL,
	PROGRAM_MALLOC,
	PROGRAM_FREE,
	PROGRAM_SET_CONDITION,
	/* These replace libcudadevrt's, which need private parts of NVIDIA's driver. */
	PROGRAM_THIS_GRID,
	PROGRAM_GRID_SYNC,
	PROGRAM_ROUTINES,
};

struct program_routine {
	u64 address;
	u32 registers, stack_size;
};

struct program_host {
	const struct backend_info *device;
	/* Zeroed memory, aligned to at least 1 KiB, which the host frees with the program. */
	gpu_status (*alloc)(struct program_host *host, enum program_memory kind, u64 size,
			    u64 *address);
	/*
	 * alloc() may set this for PROGRAM_MANAGED, to the same memory of an earlier load. The
	 * __managed__ variables are then the ones there, and keep their values.
	 */
	u64 managed_at;
	/* These three have finished when they return. */
	gpu_status (*write)(struct program_host *host, u64 address, const void *from, u64 size);
	gpu_status (*read)(struct program_host *host, void *to, u64 address, u64 size);
	/* Execute the software GPU's compile method on the code object at @address. */
	gpu_status (*compile)(struct program_host *host, u64 address);
	/* The address of the context's struct heddle_console. Without this, kernels print nothing.
	 */
	gpu_status (*console)(struct program_host *host, u64 *address);
	/* The address of its struct heddle_check, or 0. If there is one, each variable is declared.
	 */
	u64 check;
	gpu_status (*declare)(struct program_host *host, u64 address, u64 size, u64 name_address);
	/* Make a routine ready to be called. */
	gpu_status (*routine)(struct program_host *host, enum program_routine_id id,
			      struct program_routine *routine);
};

struct program_param {
	u32 offset, size;
};

struct program_kernel {
	const char *name;
	/* Why it cannot be launched, such as a call to a function that Heddle lacks; or NULL. */
	const char *unsupported;
	u64 address; /* for QMD_PROGRAM_ADDRESS */
	u32 code_size;
	u32 registers, barriers;
	u32 shared_size; /* static bytes, without HOPPER_SHARED_RESERVED */
	u32 local_size; /* stack bytes per thread, with those of all that it calls */
	bool unbounded_stack; /* it may recurse or call alloca(), so local_size is only a floor */
	bool uses_heap; /* its machine code may call malloc() or free() */
	bool reads_cluster; /* its machine code may read bank 0's description of clusters */
	bool uses_tensor_maps;
	bool uses_textures; /* or surfaces; for PTX, it may */
	bool needs_cluster; /* from .explicitcluster */
	u32 required_cluster[3]; /* from .reqnctapercluster, or zeros */
	u32 max_cluster_blocks; /* from .maxclusterrank, or 0 */
	u32 max_threads; /* from .maxntid, or 0 */
	u32 required_block[3]; /* from .reqntid, or zeros */
	u32 ptx_version; /* the virtual architecture that it was written for, such as 75 */
	u32 params_size, param_count;
	const struct program_param *params;
	struct {
		u64 address;
		u32 size; /* 0 for a bank that it does not use, and for bank 0 */
	} banks[HOPPER_BANKS];
};

struct program_variable {
	const char *name;
	u64 address, size;
};

/* Owns all that it points to, and does not refer to the image. */
struct program;

/*
 * The size of an image that came with none, from its headers or its final NUL. It is 0 for the
 * wrapper that nvcc puts in a host program, which points to static data and cannot be copied.
 */
gpu_status program_image_size(const void *image, size_t *size);

/* Refuse an image that is too large, before it is read or copied. */
gpu_status program_check_size(u64 size);

/* A @size of 0 trusts the image to tell its own. Only then are a wrapper's pointers followed. */
gpu_status program_load(struct program_host *host, const void *image, size_t size,
			struct program **program);
void program_free(struct program *program);

/* One image, for free(), from @count images that refer to each other. */
gpu_status program_link(const struct backend_info *device, const gpu_image *inputs,
			unsigned int count, void **image, size_t *size);

const struct program_kernel *program_kernels(const struct program *program, u32 *count);

/* NULL if there is none. */
const struct program_kernel *program_find_kernel(const struct program *program, const char *name);
const struct program_variable *program_find_variable(const struct program *program,
						     const char *name);

/*
 * For the program that defines the routines. It has each as heddle_NAME, and a kernel calls_NAME
 * that does only that.
 */
struct program_routine program_exported_routine(const struct program *program,
						enum program_routine_id id);

#endif
