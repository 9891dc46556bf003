// SPDX-License-Identifier: MIT
/*
 * A write is a fill. A wait is a host call that polls: a semaphore that nothing submitted is sure
 * to release would stall the other streams of its channel, and could not be cancelled.
 */
#include "libgpu/core/words.h"

#include <stdlib.h>

#include "libgpu/core/copy.h"
#include "libgpu/core/fault.h"
#include "libgpu/core/stream.h"
#include "libgpu/core/wait.h"

struct watch {
	gpu_context *context;
	gpu_word word;
};

static gpu_status locate(const gpu_word *word, struct place *place)
{
	gpu_status status;

	if (word->action > GPU_WORD_ANY_CLEAR || (word->width != 4 && word->width != 8) ||
	    (uintptr_t)word->pointer % word->width)
		return diag(GPU_ERROR_INVALID_VALUE,
			    "a word needs a known action, and 4 or 8 aligned bytes");
	status = memory_locate(word->pointer, word->width, place);
	if (!status && !place->context && !place->buffer)
		return diag(GPU_ERROR_INVALID_VALUE, "%p is not in any allocation", word->pointer);
	return status;
}

gpu_status words_check(const gpu_word *words, size_t count)
{
	gpu_status status = count && !words ? status_null("the list of words") : GPU_OK;
	struct place place;

	for (size_t i = 0; i < count && !status; i++)
		status = locate(&words[i], &place);
	return status;
}

/* Both are moved to the top, where the sign is, and where the bits above a narrow word drop out. */
static bool is_met(const gpu_word *word, u64 found)
{
	unsigned int shift = 64 - 8 * word->width;
	u64 value = word->value << shift;

	found <<= shift;
	switch (word->action) {
	case GPU_WORD_AT_LEAST:
		return (s64)(found - value) >= 0;
	case GPU_WORD_EQUAL:
		return found == value;
	case GPU_WORD_ANY_SET:
		return found & value;
	default:
		return ~(found | value) >> shift;
	}
}

static gpu_status look(const struct watch *watch, u64 *found)
{
	struct place place;
	gpu_status status = locate(&watch->word, &place);

	if (status)
		return status;
	if (!place.cpu)
		return copy_now(place.context ?: watch->context,
				(struct place){ .cpu = (char *)found }, place, watch->word.width);
	*found = watch->word.width == 4 ? *(_Atomic u32 *)place.cpu : *(_Atomic u64 *)place.cpu;
	return GPU_OK;
}

static void poll_word(gpu_status status, void *data)
{
	struct watch *watch = data;
	unsigned int faults = call_faults;
	u64 start = now_ns(), found = 0;
	bool was_healthy = !status;

	workers_note_blocking(true);
	while (!status && !(status = look(watch, &found)) && !is_met(&watch->word, found)) {
		struct timespec time = to_timespec(wait_slice(now_ns() - start));

		nanosleep(&time, NULL);
		status = context_status_since(watch->context, faults);
	}
	workers_note_blocking(false);
	if (status && was_healthy && watch->context->faults == faults)
		fault_raise(watch->context);
	free(watch);
}

static gpu_status store(const struct watch *watch)
{
	struct place place, value = { .cpu = (char *)&watch->word.value };
	gpu_status status = locate(&watch->word, &place);

	if (status || (place.cpu && store_word(place.cpu, value.cpu, watch->word.width)))
		return status;
	return copy_now(place.context ?: watch->context, place, value, watch->word.width);
}

/* A fill of another context's memory would make the caller wait for the stream. */
static void write_word(gpu_status status, void *data)
{
	struct watch *watch = data;

	if (!status && store(watch))
		fault_raise(watch->context);
	free(watch);
}

static gpu_status add(gpu_stream *stream, const gpu_word *word)
{
	bool writes = word->action == GPU_WORD_WRITE;
	struct watch *watch;
	struct place place;

	if (writes && (locate(word, &place) || place.context == stream->context))
		return gpu_fill(stream, word->pointer, word->value, word->width, 1);
	watch = malloc(sizeof(*watch));
	if (!watch)
		return status_no_memory();
	*watch = (struct watch){ stream->context, *word };
	return stream_call_owning(stream, writes ? write_word : poll_word, watch);
}

gpu_status words_add(gpu_stream *stream, const gpu_word *words, size_t count)
{
	gpu_status status = words_check(words, count);

	for (size_t i = 0; i < count && !status; i++)
		status = add(stream, &words[i]);
	return status;
}
