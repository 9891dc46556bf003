/* SPDX-License-Identifier: MIT */
/*
 * libgpu, Heddle's native API.
 *
 *	gpu_context_create(0, &context);
 *	stream = gpu_context_stream(context);
 *	gpu_module_load_file(context, "kernels.fatbin", &module);
 *	gpu_module_kernel(module, "scale", &kernel);
 *	gpu_alloc(context, GPU_MEMORY_DEVICE, size, &data);
 *	gpu_copy(stream, data, input, size);
 *	gpu_launch(stream, kernel, &(gpu_shape){ .grid = { n / 256 }, .block = { 256 } },
 *		   (void *[]){ &data, &factor });
 *	gpu_copy(stream, output, data, size);
 *	gpu_stream_wait(stream);
 *
 * Any thread may call any function at any time, as long as no object is destroyed while another
 * call uses it. A handle that is NULL, destroyed or made up gives GPU_ERROR_INVALID_HANDLE.
 * An error leaves the context usable, except for faults: see gpu_context_recover().
 *
 * Work on a stream runs in order, and starts with no further call. If the program handles SIGINT,
 * a call that still waits half a second after it returns GPU_ERROR_INTERRUPTED. Work that
 * streams already have goes on, but a copy or fill that returns this may be incomplete.
 *
 * The child of a fork() may use the GPU. It keeps modules and kernels. Other handles, and memory,
 * stay with the parent, and give errors in the child.
 */
#ifndef GPU_GPU_H
#define GPU_GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct gpu_context gpu_context;
typedef struct gpu_stream gpu_stream;
typedef struct gpu_event gpu_event;
typedef struct gpu_module gpu_module;
typedef struct gpu_kernel gpu_kernel;

/* Errors */

typedef enum gpu_status {
	GPU_OK,
	GPU_NOT_READY, /* from a query: the work has not finished */
	GPU_ERROR_INVALID_VALUE,
	GPU_ERROR_INVALID_HANDLE,
	GPU_ERROR_INVALID_DEVICE, /* no device has that index */
	GPU_ERROR_NO_DEVICE, /* there is none of the kind asked for, or it cannot be used */
	GPU_ERROR_OUT_OF_MEMORY,
	GPU_ERROR_NOT_SUPPORTED,
	GPU_ERROR_NOT_PERMITTED, /* a wait from inside a callback */
	GPU_ERROR_NOT_FOUND, /* no kernel or variable has that name */
	GPU_ERROR_FILE, /* the file cannot be read */
	GPU_ERROR_INVALID_IMAGE,
	GPU_ERROR_NO_CODE, /* the module has nothing that this device can run */
	GPU_ERROR_INVALID_PTX,
	GPU_ERROR_NO_COMPILER, /* the module needs nvJitLink, which is missing */
	GPU_ERROR_INVALID_SHAPE, /* a grid or block beyond the device's limits */
	GPU_ERROR_RESOURCES, /* a block needs more registers than an SM has */
	GPU_ERROR_ALREADY_REGISTERED,
	GPU_ERROR_NOT_REGISTERED,
	GPU_ERROR_SYSTEM, /* the operating system or the kernel driver refused */
	GPU_ERROR_INTERRUPTED, /* Ctrl-C ended a wait, and the work goes on */
	GPU_ERROR_TOO_MANY_BLOCKS, /* a cooperative grid does not fit on the device at once */
	GPU_ERROR_INVALID_CLUSTER,

	/* From graphs and their capture: see <gpu/graph.h>. */
	GPU_ERROR_STATE = 60, /* the call needs a capture, or cannot be made in one */
	GPU_ERROR_MISMATCH, /* an update from a graph of another shape */
	GPU_CAPTURE_ERROR_UNSUPPORTED,
	GPU_CAPTURE_ERROR_INVALIDATED,
	GPU_CAPTURE_ERROR_MERGE,
	GPU_CAPTURE_ERROR_UNMATCHED,
	GPU_CAPTURE_ERROR_UNJOINED,
	GPU_CAPTURE_ERROR_ISOLATION,
	GPU_CAPTURE_ERROR_IMPLICIT,
	GPU_CAPTURE_ERROR_EVENT,
	GPU_CAPTURE_ERROR_THREAD,

	/* Faults. Every later call on the context returns the same one. */
	GPU_FAULT_ADDRESS = 100,
	GPU_FAULT_MISALIGNED,
	GPU_FAULT_ASSERT,
	GPU_FAULT_TIMEOUT,
	GPU_FAULT_KERNEL, /* a trap, or any other exception */
	GPU_FAULT_DEVICE_LOST,
	GPU_FAULT_CANCELLED, /* by gpu_context_cancel() */
} gpu_status;

/* A few words on a status, such as "out of memory". */
const char *gpu_status_string(gpu_status status);

/* The cause of the last error that a call returned on this thread, as a sentence. */
const char *gpu_error_message(void);

/* Devices */

typedef struct gpu_device_info {
	char name[64];
	char backend[16]; /* "nvidia", "drm" or "cpu" */
	char driver[32]; /* what lies below it, and its version */
	uint8_t uuid[16];
	uint32_t pci_domain, pci_bus, pci_device, pci_function;
	uint32_t pci_vendor_id, pci_device_id; /* zero for a device that is not on PCI */
	uint32_t sm_version; /* 90 for compute capability 9.0 */
	uint32_t sm_count;
	uint32_t copy_engines;
	uint32_t clock_khz, memory_clock_khz, memory_bus_bits, l2_size;
	uint64_t memory_size;
	bool ecc;
	bool runs_machine_code; /* if not, modules need PTX */
	bool maps_registered_memory; /* kernels can reach what gpu_host_register() is given */
	bool has_clusters;
	bool pages_managed_memory; /* if not, managed memory stays in the host */

	uint32_t warp_size;
	uint32_t max_grid[3], max_block[3], max_block_threads;
	uint32_t max_params_size, max_constant_size;
	uint32_t sm_threads, sm_blocks, sm_registers, sm_shared; /* what one SM holds */
	uint32_t block_shared; /* a block's limit, unless its kernel raises it */
	uint32_t block_shared_max, block_shared_reserved;

	bool shares_host_memory; /* kernels use host memory as fast as its own */
} gpu_device_info;

/*
 * Count the devices. They are all of one backend: the one that HEDDLE_DEVICE names, or else that
 * of the machine's GPU, or else the software GPU.
 */
gpu_status gpu_device_count(unsigned int *count);

/* Describe a device. The description lasts as long as the process. */
gpu_status gpu_device_describe(unsigned int device, const gpu_device_info **info);

/* Contexts */

/* Create an address space on a device, with a default stream. */
gpu_status gpu_context_create(unsigned int device, gpu_context **context);

/* Wait for the context's work, then free it with its streams, events and memory. */
gpu_status gpu_context_destroy(gpu_context *context);

/* The context's default stream, or NULL for a bad handle. */
gpu_stream *gpu_context_stream(gpu_context *context);

/* Wait for all work that was given to the context's streams before this call. */
gpu_status gpu_context_wait(gpu_context *context);

/* The fault that the context is known to have, or GPU_OK. Does not wait. */
gpu_status gpu_context_status(gpu_context *context);

/*
 * Abandon the context's queued and running work, as a fault would: waits end, and calls return
 * GPU_FAULT_CANCELLED until gpu_context_recover(). A real GPU first finishes its running blocks.
 */
gpu_status gpu_context_cancel(gpu_context *context);

/*
 * Make a faulted context usable again. Work that had not finished is dropped and counts as done.
 * Memory, modules, streams and events stay as they are. Without a fault, this does nothing.
 * A call that was waiting when the fault came still returns the fault.
 */
gpu_status gpu_context_recover(gpu_context *context);

/* Get or set the stack bytes per thread for kernels that recurse. The default is 1024. */
gpu_status gpu_context_stack_size(gpu_context *context, size_t *size);
gpu_status gpu_context_set_stack_size(gpu_context *context, size_t size);

typedef enum gpu_limit {
	GPU_LIMIT_PRINTF_BUFFER, /* what kernels can print between two waits: 4 MiB at first */
	GPU_LIMIT_MALLOC_HEAP, /* for their malloc(): 8 MiB at first, or 512 on the software GPU */
} gpu_limit;

/*
 * Get or set one of these sizes. Setting waits for the context's work, and may round or clamp the
 * size. A real GPU's heap keeps its size once a kernel that uses it has been launched.
 */
gpu_status gpu_context_limit(gpu_context *context, gpu_limit limit, size_t *size);
gpu_status gpu_context_set_limit(gpu_context *context, gpu_limit limit, size_t size);

/* Memory */

typedef enum gpu_memory_kind {
	GPU_MEMORY_DEVICE, /* VRAM: only kernels and copies can reach it */
	GPU_MEMORY_HOST, /* pinned: the CPU and kernels use the same pointer */
	GPU_MEMORY_REGISTERED, /* the caller's own, given to gpu_host_register() */
	GPU_MEMORY_MANAGED, /* as host memory, but it moves to where it is used if the device can */
} gpu_memory_kind;

typedef struct gpu_memory_info {
	gpu_context *context;
	gpu_memory_kind kind;
	void *base;
	size_t size;
	void *device_base; /* what kernels use for base, or NULL if they cannot reach it */
	unsigned int tag; /* see gpu_memory_set_tag() */
} gpu_memory_info;

/*
 * Allocate device, host or managed memory, aligned to 256 bytes or more. Its contents are
 * undefined. A context's first managed allocation may wait for its work, and take 0.1 s.
 */
gpu_status gpu_alloc(gpu_context *context, gpu_memory_kind kind, size_t size, void **pointer);

/* Free memory, or nothing for NULL. Returns at once: work already given to streams may use it. */
gpu_status gpu_free(void *pointer);

/*
 * Allocate and free device memory in stream order. Other streams may use it only after the stream's
 * work before the allocation, and must have finished before its work after the free. In return, the
 * stream can reuse it at once.
 */
gpu_status gpu_stream_alloc(gpu_stream *stream, size_t size, void **pointer);
gpu_status gpu_stream_free(gpu_stream *stream, void *pointer);

/* Give back now the freed memory that all contexts keep for reuse. */
void gpu_memory_trim(void);

/*
 * Make copies to and from the caller's memory asynchronous. Where the device can pin it, they
 * also run at full speed, and kernels can reach it.
 */
gpu_status gpu_host_register(gpu_context *context, void *pointer, size_t size);

/* Wait for the context's work, then undo gpu_host_register(). */
gpu_status gpu_host_unregister(void *pointer);

/* Describe the allocation that holds @pointer, or return GPU_ERROR_INVALID_VALUE. */
gpu_status gpu_memory_describe(const void *pointer, gpu_memory_info *info);

/* Keep a number of the caller's with the allocation that holds @pointer. It starts as 0. */
gpu_status gpu_memory_set_tag(const void *pointer, unsigned int tag);

/* The device's free and total VRAM. What the context keeps for reuse counts as free. */
gpu_status gpu_memory_usage(gpu_context *context, size_t *free_bytes, size_t *total_bytes);

/*
 * Copy between any two kinds of memory, in stream order. The ranges must not overlap.
 * Memory that is not of the stream's context is finished with when the call returns, so it may
 * wait. Of memory that libgpu does not know, a source may be read before earlier work is done.
 */
gpu_status gpu_copy(gpu_stream *stream, void *to, const void *from, size_t size);

/* Fill @count elements of @width bytes (1, 2, 4 or 8), aligned to it, with @value's low bytes. */
gpu_status gpu_fill(gpu_stream *stream, void *to, uint64_t value, unsigned int width, size_t count);

/* Rows in planes. Each pitch is the number of bytes from the start of one to the next. */
typedef struct gpu_box {
	void *pointer;
	size_t row_pitch, plane_pitch;
} gpu_box;

typedef struct gpu_extent {
	size_t width; /* in bytes */
	size_t rows, planes;
} gpu_extent;

/* As gpu_copy() and gpu_fill(), for each row. */
gpu_status gpu_copy_box(gpu_stream *stream, const gpu_box *to, const gpu_box *from,
			gpu_extent extent);
gpu_status gpu_fill_box(gpu_stream *stream, const gpu_box *to, uint64_t value, unsigned int width,
			gpu_extent extent);

/* Move managed memory to GPU_MEMORY_DEVICE or GPU_MEMORY_HOST in stream order, ahead of its use. */
gpu_status gpu_prefetch(gpu_stream *stream, const void *pointer, size_t size, gpu_memory_kind to);

/* Modules and kernels */

/*
 * A module is a fat binary, a cubin or PTX. It works in any context, and each context has its own
 * copy of its variables.
 *
 * Make a module from a copy of @image and load it into @context. A @size of 0 trusts the image's
 * own headers, or for PTX its final NUL. With no context, errors in it are reported at first use.
 */
gpu_status gpu_module_load(gpu_context *context, const void *image, size_t size,
			   gpu_module **module);

/* The same, from a file. */
gpu_status gpu_module_load_file(gpu_context *context, const char *path, gpu_module **module);

/*
 * Make a module without reading @image or touching a device. The image must outlive the module.
 * Errors in it, and unknown kernel names, are reported at first use.
 */
gpu_status gpu_module_register(const void *image, size_t size, gpu_module **module);

typedef struct gpu_image {
	const void *bytes;
	size_t size;
} gpu_image;

/*
 * Link images that were compiled separately into one for @device, which the caller must free().
 * Where the device runs machine code, they may also be nvcc's objects and static libraries. Where
 * it does not, a name that nothing defines is reported at the launch of a kernel that needs it.
 */
gpu_status gpu_link(unsigned int device, const gpu_image *inputs, unsigned int count, void **image,
		    size_t *size);

/* Free a module and its kernels. Returns at once: work already given to streams may use them. */
gpu_status gpu_module_destroy(gpu_module *module);

/* Find a kernel by its mangled name. The same name gives the same handle. */
gpu_status gpu_module_kernel(gpu_module *module, const char *name, gpu_kernel **kernel);

/* Count the module's kernels, and give as many of them as there is @room for. */
gpu_status gpu_module_kernels(gpu_module *module, gpu_context *context, gpu_kernel **kernels,
			      unsigned int room, unsigned int *count);

/* Find a __device__ or __constant__ variable. @pointer and @size may be NULL. */
gpu_status gpu_module_variable(gpu_module *module, gpu_context *context, const char *name,
			       void **pointer, size_t *size);

typedef struct gpu_kernel_info {
	const char *name;
	gpu_module *module;
	uint32_t registers;
	uint32_t max_block_threads;
	uint32_t shared_size, local_size, constant_size;
	uint32_t params_size, param_count;
	uint32_t ptx_version; /* the virtual architecture that it was written for, such as 75 */
	uint32_t max_dynamic_shared;
	int carveout;
	uint32_t cluster[3]; /* as compiled or set, or zeros */
	uint32_t max_cluster_blocks;
	bool needs_cluster, large_clusters;
} gpu_kernel_info;

/* Describe a kernel as it is in @context. */
gpu_status gpu_kernel_describe(gpu_kernel *kernel, gpu_context *context, gpu_kernel_info *info);

/* Where a parameter lies among the packed ones. */
gpu_status gpu_kernel_param(gpu_kernel *kernel, gpu_context *context, unsigned int index,
			    size_t *offset, size_t *size);

/* Allow launches in @context this much dynamic shared memory, up to the device's limit. */
gpu_status gpu_kernel_set_max_dynamic_shared(gpu_kernel *kernel, gpu_context *context, size_t size);

/* Prefer that this percentage of the SM's cache be shared memory; -1 lets libgpu choose. */
gpu_status gpu_kernel_set_carveout(gpu_kernel *kernel, gpu_context *context, int percent);

/* How many such blocks one SM runs at a time; 0 if the block cannot be launched. */
gpu_status gpu_kernel_occupancy(gpu_kernel *kernel, gpu_context *context,
				unsigned int block_threads, size_t dynamic_shared,
				unsigned int *blocks);

enum gpu_shape_flags {
	/* All blocks run at once, and can wait for each other with cooperative groups. */
	GPU_LAUNCH_COOPERATIVE = 1 << 0,
};

/* A y or z of 0 means 1. */
typedef struct gpu_shape {
	uint32_t grid[3], block[3];
	uint32_t dynamic_shared;
	uint16_t cluster[3]; /* in blocks; all zeros for the kernel's own, which may be none */
	uint16_t flags;
} gpu_shape;

/* Give launches in @context that name no cluster this one; and allow clusters of 9 to 16 blocks. */
gpu_status gpu_kernel_set_cluster(gpu_kernel *kernel, gpu_context *context,
				  const uint32_t cluster[3], bool large);

/* How many clusters of this shape the device can surely run at a time; 0 if it has none. */
gpu_status gpu_kernel_cluster_occupancy(gpu_kernel *kernel, gpu_context *context,
					const gpu_shape *shape, unsigned int *clusters);

/* Launch a kernel. @args points to each of its arguments, which are copied before this returns. */
gpu_status gpu_launch(gpu_stream *stream, gpu_kernel *kernel, const gpu_shape *shape,
		      void *const *args);

/* The same, with the arguments laid out as gpu_kernel_param() says. */
gpu_status gpu_launch_packed(gpu_stream *stream, gpu_kernel *kernel, const gpu_shape *shape,
			     const void *params, size_t size);

typedef enum gpu_element {
	GPU_ELEMENT_U8,
	GPU_ELEMENT_U16,
	GPU_ELEMENT_U32,
	GPU_ELEMENT_S32,
	GPU_ELEMENT_U64,
	GPU_ELEMENT_S64,
	GPU_ELEMENT_F16,
	GPU_ELEMENT_F32,
	GPU_ELEMENT_F64,
	GPU_ELEMENT_BF16,
	GPU_ELEMENT_F32_FTZ,
	GPU_ELEMENT_TF32,
	GPU_ELEMENT_TF32_FTZ,
} gpu_element;

#define GPU_TENSOR_MAX_RANK 5

/* An array, and the boxes of it that PTX's cp.async.bulk.tensor moves in tile mode. */
typedef struct gpu_tensor {
	void *base;
	gpu_element element;
	uint32_t rank;
	uint64_t size[GPU_TENSOR_MAX_RANK]; /* in elements, innermost first */
	uint64_t stride[GPU_TENSOR_MAX_RANK - 1]; /* in bytes, of all but the innermost */
	uint32_t box[GPU_TENSOR_MAX_RANK], step[GPU_TENSOR_MAX_RANK]; /* in elements */
	uint32_t interleave; /* 0, 16 or 32 bytes */
	uint32_t swizzle; /* 0, 32, 64 or 128 bytes */
	bool pads_with_nan; /* what lies outside the array reads as NaN, and not as zero */
} gpu_tensor;

typedef struct __attribute__((aligned(64))) gpu_tensor_map {
	void *base; /* may be changed to another array of the same layout */
	uint32_t opaque[30];
} gpu_tensor_map;

/* Make the map that such kernels take. Only a real GPU can run them. */
gpu_status gpu_tensor_encode(const gpu_tensor *tensor, gpu_tensor_map *map);

/* Streams */

enum gpu_stream_flags {
	/* Its work waits for the default stream's earlier work, and the other way round. */
	GPU_STREAM_JOINS_DEFAULT = 1 << 0,
};

/*
 * Flags for a priority from 0, the default, to GPU_PRIORITY_MAX, and the priority that flags hold.
 * When an SM has room, a waiting block of the highest priority gets it. None is stopped for that.
 */
#define GPU_PRIORITY_MAX 5
#define GPU_STREAM_PRIORITY(priority) ((unsigned int)(priority) << 8)
#define GPU_STREAM_PRIORITY_OF(flags) ((unsigned int)(flags) >> 8)

typedef struct gpu_stream_info {
	gpu_context *context;
	unsigned int flags;
	uint64_t id; /* unique in the process */
} gpu_stream_info;

/* Create a stream. Streams run independently of each other. */
gpu_status gpu_stream_create(gpu_context *context, unsigned int flags, gpu_stream **stream);

/* Destroy a stream. Returns at once: its work still runs. */
gpu_status gpu_stream_destroy(gpu_stream *stream);

/* Give a priority to the stream's later launches, and to any that the GPU does not have yet. */
gpu_status gpu_stream_set_priority(gpu_stream *stream, unsigned int priority);

/* Describe a stream. */
gpu_status gpu_stream_describe(gpu_stream *stream, gpu_stream_info *info);

/* Wait for the stream's work. For the default stream, that includes the streams that join it. */
gpu_status gpu_stream_wait(gpu_stream *stream);

/* GPU_OK if gpu_stream_wait() would not wait, and GPU_NOT_READY if it would. */
gpu_status gpu_stream_query(gpu_stream *stream);

/* Make the stream's later work wait for @event as last recorded, in any context, if it was. */
gpu_status gpu_stream_after(gpu_stream *stream, gpu_event *event);

/*
 * Call @function on another thread, after the stream's earlier work and before its later work.
 * It is called exactly once, with GPU_OK or the context's fault. It must not wait for the GPU.
 */
gpu_status gpu_stream_call(gpu_stream *stream, void (*function)(gpu_status status, void *data),
			   void *data);

/* Events */

enum gpu_event_flags {
	GPU_EVENT_TIMED = 1 << 0,
	GPU_EVENT_NO_SPIN = 1 << 1, /* gpu_event_wait() sleeps from the start */
	GPU_EVENT_SHARED = 1 << 2, /* with other processes, and not timed: see <gpu/memory.h> */
};

/* Create an event. Until it is recorded, it counts as finished. */
gpu_status gpu_event_create(gpu_context *context, unsigned int flags, gpu_event **event);

/* Destroy an event. Returns at once, and streams that wait for it still do. */
gpu_status gpu_event_destroy(gpu_event *event);

/* Make @event stand for the work given so far to @stream, which is of the same context. */
gpu_status gpu_event_record(gpu_event *event, gpu_stream *stream);

/* Wait for the work that the event stands for. */
gpu_status gpu_event_wait(gpu_event *event);

/* GPU_OK if that work has finished, and GPU_NOT_READY if not. */
gpu_status gpu_event_query(gpu_event *event);

/*
 * The device's time between two events. GPU_NOT_READY if one has not finished, and
 * GPU_ERROR_INVALID_HANDLE if one is not timed, was never recorded, or was dropped by a fault.
 */
gpu_status gpu_event_elapsed(gpu_event *start, gpu_event *end, int64_t *nanoseconds);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
