/* SPDX-License-Identifier: MIT */
/*
 * Work as data. A stream records commands in a queue in ordinary memory, and batch.c encodes them.
 * The n-th command of a stream has finished when its timeline reaches n.
 */
#ifndef LIBGPU_CORE_COMMAND_H
#define LIBGPU_CORE_COMMAND_H

#include <gpu/gpu.h>

#include "libgpu/backend/backend.h"

/* A point on a stream's timeline. It stays valid for the life of the context. */
struct ticket {
	gpu_stream *stream;
	u64 value;
};

/* Holds a stream until another context opens it. */
struct gate {
	gpu_stream *stream;
	bool open;
};

enum command_type {
	COMMAND_LAUNCH,
	COMMAND_COPY,
	COMMAND_UPLOAD, /* a copy from the command's own data */
	COMMAND_FILL,
	COMMAND_TIMESTAMP,
	COMMAND_COMPILE,
	COMMAND_WAIT,
	COMMAND_NOTHING, /* what a wait or a gate becomes once it is over */
	COMMAND_GATE,
	COMMAND_CALL,
};

#define ANY_ENGINE BACKEND_ENGINES
#define COMMAND_MAX_DATA (33 * KiB)

/* Repeats a copy or a fill. */
struct rows {
	u32 count, to_pitch, from_pitch;
};

struct command {
	u32 size; /* with its data */
	u8 type, engine;
	bool awaited; /* someone holds its ticket, so it must not be merged with what follows */
	bool cpu_can_do; /* a small copy that is quicker on the CPU, if the stream is idle */
	u32 caller; /* while tracing, the API call that recorded it */
	struct rows rows;
	union {
		/* The data is bank 0 from LAUNCH_DATA_OFFSET on. */
		struct launch {
			const struct loaded_kernel *kernel;
			const struct replay *replay; /* kernels that run first, or NULL */
			gpu_shape shape;
			u8 carveout_min, carveout_target;
		} launch;
		struct copy {
			u64 to, from;
			void *cpu_to;
			const void *cpu_from;
			u32 size;
			bool to_vram, from_vram;
			bool cpu_only; /* an end is pageable: it waits for an idle stream */
			bool pipelined; /* it may start before the copy before it has ended */
			bool tiled; /* an end is an array, which the data describes */
		} copy;
		struct fill {
			u64 to, pattern;
			u32 width, count; /* a width of 16 has the pattern twice */
		} fill;
		u64 address; /* for a timestamp or a code object */
		struct ticket wait;
		struct gate *gate;
		struct call {
			void (*function)(gpu_status status, void *data);
			void *data;
			bool users;
		} call;
	};
	alignas(8) u8 data[];
};

/* A growing FIFO of commands. All zeros is an empty one. */
struct queue {
	char *bytes;
	size_t head, newest, tail, capacity;
};

bool queue_make_room(struct queue *queue, size_t size);
void queue_free(struct queue *queue);

/* Only the size is set. NULL if the process is out of memory. */
static inline struct command *queue_push(struct queue *queue, size_t data_size)
{
	size_t size = sizeof(struct command) + align_up(data_size, 8);
	struct command *command;

	if (size > queue->capacity - queue->tail && !queue_make_room(queue, size))
		return NULL;
	command = (struct command *)(queue->bytes + queue->tail);
	command->size = size;
	queue->newest = queue->tail;
	queue->tail += size;
	return command;
}

/* These three give NULL if there is none. */
static inline struct command *queue_oldest(const struct queue *queue)
{
	return queue->head == queue->tail ? NULL : (struct command *)(queue->bytes + queue->head);
}

static inline struct command *queue_newest(const struct queue *queue)
{
	return queue->head == queue->tail ? NULL : (struct command *)(queue->bytes + queue->newest);
}

static inline struct command *queue_next(const struct queue *queue, const struct command *command)
{
	char *next = (char *)command + command->size;

	return next == queue->bytes + queue->tail ? NULL : (struct command *)next;
}

static inline void queue_pop(struct queue *queue)
{
	queue->head += queue_oldest(queue)->size;
	if (queue->head == queue->tail)
		queue->head = queue->tail = 0;
}

#endif
