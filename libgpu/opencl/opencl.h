/* SPDX-License-Identifier: MIT */
/*
 * The OpenCL driver's objects. It is a client of libgpu: a cl_context has a gpu_context for each of
 * its devices, a queue is a stream, and an event is a native one. See enqueue.c for commands.
 *
 * Any cl function that is defined in this folder enters the dispatch table by itself.
 *
 * Lock order: a context's, a queue's, a memory object's. Users' callbacks run with none held.
 */
#ifndef LIBGPU_OPENCL_OPENCL_H
#define LIBGPU_OPENCL_OPENCL_H

#include <gpu/graph.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "libgpu/util/workers.h"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_1_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#pragma GCC visibility push(default)
#include <CL/cl_icd.h>
#pragma GCC visibility pop

enum {
	MAX_DEVICES = 64, /* a set of them is a u64 */
	BUFFER_ALIGNMENT = 128, /* of long16 */
};

/* Objects */

enum object_type {
	OBJECT_PLATFORM = 0x48656400,
	OBJECT_DEVICE,
	OBJECT_CONTEXT,
	OBJECT_QUEUE,
	OBJECT_EVENT,
	OBJECT_MEM,
	OBJECT_SAMPLER,
	OBJECT_PROGRAM,
	OBJECT_KERNEL,
};

/* The first member of whatever a handle points to. */
struct object {
	const cl_icd_dispatch *dispatch;
	enum object_type type;
	_Atomic u64 counts; /* the user's references in the high half, the driver's in the low */
	void (*destroy)(struct object *object); /* frees it, when both have reached zero */
};

extern const cl_icd_dispatch dispatch_table;

/* The user gets one reference. */
void object_init(struct object *object, enum object_type type, void (*destroy)(struct object *));

static inline bool object_is(const void *handle, enum object_type type)
{
	return handle && ((const struct object *)handle)->type == type;
}

/* The driver's own references. Both take any handle, or NULL. */
void *object_get(void *handle);
void object_put(void *handle);

/* The whole of clRetain*() and clRelease*(). @invalid is the error for a bad handle. */
cl_int object_retain(void *handle, enum object_type type, cl_int invalid);
cl_int object_release(void *handle, enum object_type type, cl_int invalid);
cl_uint object_references(const void *handle);

/* A stack of destructor callbacks, which is NULL at first. */
struct destructor;
cl_int destructor_add(struct destructor *_Atomic *stack, void *function, void *data);
void destructors_run(struct destructor *stack, void *handle);

/* For calls that return an object: `return created(object, error, errcode_ret)`. */
static inline void *created(void *object, cl_int error, cl_int *errcode_ret)
{
	if (errcode_ret)
		*errcode_ret = error;
	return error ? NULL : object;
}

/* The same for a new object, which is released if there is an error. */
void *object_created(void *handle, cl_int error, cl_int *errcode_ret);

/* A copy for free(). NULL if @data is, or if there is no memory. */
static inline void *duplicate(const void *data, size_t size)
{
	void *copy = data ? malloc(size) : NULL;

	return copy ? memcpy(copy, data, size) : NULL;
}

/* Queries */

/* The last three arguments of every clGet*Info(). */
struct query {
	size_t room;
	void *value;
	size_t *size;
};

static inline cl_int answer(struct query query, const void *data, size_t size)
{
	if (query.value && query.room < size)
		return CL_INVALID_VALUE;
	if (query.value && data)
		memcpy(query.value, data, size);
	if (query.size)
		*query.size = size;
	return CL_SUCCESS;
}

cl_int answer_string(struct query query, const char *text);
#define ANSWER(query, type, value) answer(query, &(type){ value }, sizeof(type))
/* Answers with the names alone, between spaces. */
cl_int answer_names(struct query query, const cl_name_version *names, size_t count);

/* Platform and devices */

struct _cl_platform_id {
	struct object object;
};

extern struct _cl_platform_id the_platform;

#define VENDOR "Heddle"
#define OPENCL_VERSION "OpenCL 3.0 " VENDOR " " DRIVER_VERSION

struct _cl_device_id {
	struct object object;
	unsigned int index; /* libgpu's */
	/* Set by device_open(), so for any device of a context. */
	const gpu_device_info *info;
	bool unified; /* its memory is the host's, so buffers are mapped with no copy */
};

cl_int device_open(cl_device_id device);

static inline u64 device_max_allocation(cl_device_id device)
{
	return device->info->memory_size / 4;
}

/* The devices of a @type, as clGetDeviceIDs() chooses them. */
cl_int devices_of_type(cl_device_type type, cl_device_id devices[MAX_DEVICES], cl_uint *count);

/* Contexts */

/* A device as one context has it. Objects keep what they have on each in the same order. */
struct member {
	cl_device_id device;
	gpu_context *gpu;
	/* For profiling: a timed event, and the host's time of it. */
	gpu_event *epoch;
	_Atomic u64 epoch_ns;
};

struct _cl_context {
	struct object object;
	cl_context_properties *properties;
	size_t properties_size;
	void (*notify)(const char *message, const void *info, size_t size, void *data);
	void *notify_data;
	struct destructor *_Atomic destructors;
	atomic_bool fault_told;

	pthread_mutex_t lock;
	pthread_cond_t changed; /* a user event has been set, or a held command has gone */
	struct list held;
	u64 passes; /* over that list */

	cl_uint member_count;
	struct member members[];
};

/* The place of @device, which may be anything, among the members; or -1. */
int context_find(cl_context context, cl_device_id device);

/*
 * The code for libgpu's last error, or CL_SUCCESS for GPU_OK. The context's callback hears the
 * cause, so hold no lock. @context may be NULL.
 */
cl_int context_error(cl_context context, gpu_status status);

bool context_can_allocate(cl_context context, size_t size);

/* Wait for what the context's streams have been given. Held commands do not count. */
void context_drain(cl_context context);

/* Queues and commands */

#define QUEUE_FLAGS                                                             \
	((cl_command_queue_properties)(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | \
				       CL_QUEUE_PROFILING_ENABLE))

struct _cl_command_queue {
	struct object object;
	cl_context context;
	unsigned int member;
	gpu_stream *stream;
	cl_command_queue_properties flags;
	cl_queue_properties *properties;
	size_t properties_size;

	pthread_mutex_t lock;
	_Atomic u64 issued; /* commands so far */
	_Atomic u64 finished; /* what that was before some clFinish() that succeeded */
	bool host_hazard; /* unfinished work may write host memory that libgpu does not know */
	_Atomic cl_event spare_events; /* any thread adds, but taking needs the lock */

	/* These change under both the context's lock and the queue's. */
	atomic_uint held, held_barriers;

	/* Under the context's lock. */
	u64 stalled_pass, barred_pass; /* the last that left a command, and a barrier, held */
	struct list watched; /* see callback.c */
	struct job watcher;
	bool has_watcher;
};

static inline struct member *queue_member(cl_command_queue queue)
{
	return &queue->context->members[queue->member];
}

enum access {
	ACCESS_READ = 1 << 0,
	ACCESS_WRITE = 1 << 1, /* alone, it says that all of the range is overwritten */
};

struct use {
	cl_mem mem; /* may be NULL */
	size_t offset, size;
	enum access access;
};

/*
 * The first member of a struct on the caller's stack. If the command has to wait for a user event,
 * enqueue() keeps a copy of that struct, of @uses and of @data, and holds the objects.
 */
struct command {
	cl_command_type type;
	size_t size; /* of the whole struct */
	/* Give the work to queue->stream, under the queue's lock. NULL for no work. */
	gpu_status (*issue)(struct command *command, cl_command_queue queue);
	/* If not NULL, called exactly once with no lock, whether or not the work was issued. */
	void (*cleanup)(struct command *command);
	bool blocking;
	bool may_wait; /* set by enqueue(): this thread is going to wait for the work anyway */

	struct use *uses; /* these ranges are on the queue's device when issue() is called */
	unsigned int use_count;
	void *data;
	size_t data_size;
	void *keeps; /* any other object that issue() needs */
};

/* The last three arguments of every clEnqueue*(). */
struct events {
	cl_uint count;
	const cl_event *list;
	cl_event *result;
};

cl_int events_check(cl_context context, struct events events);

/* The caller has checked @queue and the command. This checks @events. */
cl_int enqueue(cl_command_queue queue, struct command *command, struct events events);

/* For issue(): a copy between any kinds of memory that reads and writes them in stream order. */
gpu_status issue_copy(struct command *command, cl_command_queue queue, gpu_box to, gpu_box from,
		      gpu_extent extent);

/* For issue(): repeat a pattern whose size is a power of two. */
gpu_status issue_fill(cl_command_queue queue, char *to, size_t size, const void *pattern,
		      size_t pattern_size);
bool pattern_is_valid(const void *pattern, size_t pattern_size, size_t offset, size_t size);

/* Memory objects */

#define MIGRATION_FLAGS                                        \
	((cl_mem_migration_flags)(CL_MIGRATE_MEM_OBJECT_HOST | \
				  CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED))

struct mapping;

/* What is not a buffer does these itself. */
struct mem_ops {
	void (*destroy)(cl_mem mem); /* its own part only */
	/* Under the queue's lock: bring its contents to the queue's device. */
	gpu_status (*acquire)(cl_command_queue queue, const struct use *use);
	/* What a kernel on that device is given for it, once it has been acquired. */
	u64 (*argument)(cl_command_queue queue, const struct use *use);
	cl_int (*unmap)(cl_command_queue queue, const struct mapping *mapping,
			struct events events);
};

struct _cl_mem {
	struct object object;
	cl_context context;
	cl_mem_object_type type;
	cl_mem_flags flags;
	size_t size;
	void *host_pointer; /* for CL_MEM_USE_HOST_PTR */
	cl_mem parent; /* held */
	size_t offset; /* in the parent */
	bool has_properties; /* an empty list, since none is defined */
	struct destructor *_Atomic destructors;
	const struct mem_ops *ops; /* NULL for a buffer */
	atomic_bool needs_drain; /* an image's: as in struct storage */

	pthread_mutex_t lock;
	atomic_uint map_count;
	struct list mappings;
	struct storage *storage; /* a buffer's, which its sub-buffers share: see storage.c */
};

static inline bool mem_is_buffer(cl_mem mem)
{
	return object_is(mem, OBJECT_MEM) && mem->type == CL_MEM_OBJECT_BUFFER;
}

/* The checks that begin a command on a buffer. */
cl_int buffer_check(cl_command_queue queue, cl_mem buffer);

/* The checks of flags and host pointer that buffers and images share. */
cl_int mem_check_flags(cl_mem_flags flags, const void *host_pointer);
/* Check @flags for something that is made from @parent, and add those that it inherits. */
cl_int mem_inherit_flags(cl_mem parent, cl_mem_flags *flags);
/* CL_INVALID_OPERATION if the object's flags forbid the host this access. */
cl_int mem_check_host_access(cl_mem mem, enum access access);
/* What a map with @flags does; or 0 if they are invalid. */
enum access map_access(cl_map_flags flags);

/* @size bytes of zeros that begin with a memory object, or NULL. It holds @parent, if any. */
cl_mem mem_new(size_t size, cl_context context, cl_mem_object_type type, cl_mem_flags flags,
	       cl_mem parent);

/* Bring a buffer's range to the queue's device, as enqueue() does for each use. */
gpu_status buffer_acquire(cl_command_queue queue, const struct use *use);
/* Where a buffer is on that device, once any of it has been acquired. */
char *buffer_address_on(cl_mem buffer, unsigned int member);

static inline char *buffer_address(cl_mem buffer, cl_command_queue queue)
{
	return buffer_address_on(buffer, queue->member);
}

#endif
