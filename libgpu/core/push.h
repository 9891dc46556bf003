/* SPDX-License-Identifier: MIT */
/* The pushbuffer builder. Room is reserved first, so a failed check here is libgpu's own bug. */
#ifndef LIBGPU_CORE_PUSH_H
#define LIBGPU_CORE_PUSH_H

#include <assert.h>
#include <string.h>

#include "libgpu/util/util.h"
#include "uapi/hopper_methods.h"

struct push {
	u32 *start, *at, *end;
};

static inline size_t push_room(const struct push *push)
{
	return (push->end - push->at) * sizeof(u32);
}

static inline u32 push_field(u32 field, u64 value)
{
	assert(value <= HOPPER_FIELD_MAX(field));
	return value << HOPPER_FIELD_LOW(field);
}

#define FIELD(name, value) push_field(HOPPER_##name, value)
#define HIGH(value) ((u32)((u64)(value) >> 32))
#define LOW(value) ((u32)(value))

/* @data is readable up to the next whole word. */
static inline void push_method(struct push *push, u32 mode, u32 method, const void *data,
			       size_t size)
{
	size_t words = div_round_up(size, sizeof(u32));

	assert(push_room(push) > words * sizeof(u32));
	*push->at++ = FIELD(HEADER_MODE, mode) | FIELD(HEADER_COUNT, words) |
		      FIELD(HEADER_SUBCHANNEL, HOPPER_METHOD_SUBCHANNEL(method)) |
		      FIELD(HEADER_OFFSET_WORDS, HOPPER_METHOD_OFFSET(method) / sizeof(u32));
	memcpy(push->at, data, words * sizeof(u32));
	push->at += words;
}

/* A method, and with more than one word the methods that follow it. */
#define PUSH(push, method, ...)                                                                    \
	do {                                                                                       \
		const u32 words_[] = { __VA_ARGS__ };                                              \
		push_method(push, HOPPER_MODE_INCREMENT, HOPPER_##method, words_, sizeof(words_)); \
	} while (0)

#endif
