/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_CORE_COPY_H
#define LIBGPU_CORE_COPY_H

#include "libgpu/core/command.h"
#include "libgpu/core/memory.h"

enum backend_engine copy_engine_for(gpu_context *context, struct place to, struct place from,
				    size_t size);

/* Record a copy between places that the stream's GPU can reach. The caller has entered it. */
gpu_status copy_record(gpu_stream *stream, struct place to, struct place from, size_t size,
		       bool pipelined);

/*
 * Record a small copy for the CPU to do, so that pageable memory is used in stream order too.
 * GPU_NOT_READY, with no message, if the CPU cannot reach it. The caller has entered the stream.
 */
gpu_status copy_record_for_cpu(gpu_stream *stream, struct place to, struct place from, size_t size);

/*
 * Whether this thread should do such a copy or fill at once. All earlier work is then done, and the
 * caller must not wait: another thread may since have given the stream, or one it joins, more.
 */
bool host_is_quicker(gpu_stream *stream, struct place to, struct place from, size_t size);

/* Copy between any places. One with no buffer is finished with when this returns. */
gpu_status copy_places(gpu_stream *stream, struct place to, struct place from, size_t size);

/* The same from a host call, so that both ends are used in stream order. */
gpu_status copy_later(gpu_stream *stream, struct place to, struct place from, size_t size);

/* The same on a stream of its own, which it waits for. */
gpu_status copy_now(gpu_context *context, struct place to, struct place from, size_t size);

/* From fill.c: repeat the 8 bytes of @pattern at a GPU address. */
gpu_status fill_by_engine(gpu_stream *stream, u64 to, u64 size, u64 pattern);

/* From fill.c: the same in each row of a place that the GPU reaches, in the quickest way. */
gpu_status fill_rows(gpu_stream *stream, struct place to, u64 size, u64 pattern, struct rows rows);
u64 fill_pattern(u64 value, unsigned int width);

/* From fill.c: check a fill's arguments. @to is set unless @size is 0. */
gpu_status fill_locate(void *pointer, unsigned int width, size_t count, struct place *to,
		       u64 *size);

static inline bool box_is_empty(gpu_extent extent)
{
	return !extent.width || !extent.rows || !extent.planes;
}

static inline size_t box_bytes(gpu_extent extent)
{
	return extent.width * extent.rows * extent.planes;
}

/* From box.c: where a box that is not empty lies, once it is known to be within its allocation. */
gpu_status box_locate(const gpu_box *box, gpu_extent extent, struct place *place);
gpu_status box_locate_fill(const gpu_box *box, unsigned int width, gpu_extent extent,
			   struct place *place);

/* Do a command that is cpu_can_do. An upload's source is @data. */
void copy_on_cpu(const struct copy *copy, const void *data);

#endif
