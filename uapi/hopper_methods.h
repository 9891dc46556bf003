/* SPDX-License-Identifier: MIT */
/*
 * Hopper's command stream: the methods that Heddle uses, and their fields. A channel's ring holds
 * GPFIFO entries, each of which names a run of 32-bit words: method headers and their data.
 *
 * The tables are the only definition. They give HOPPER_<name> constants here, and a decoder can
 * expand them into strings.
 */
#ifndef UAPI_HOPPER_METHODS_H
#define UAPI_HOPPER_METHODS_H

#include <linux/types.h>

#define HOPPER_CHANNEL_CLASS 0xc86f
#define HOPPER_COMPUTE_CLASS 0xcbc0
#define HOPPER_COPY_CLASS 0xc8b5

/* Rings, pushbuffers, QMDs and the host unit's semaphores lie below this address. */
#define HOPPER_LOW_LIMIT (1ull << 40)

/* A field is its highest and lowest bit. In a structure, bits count from the first word. */
#define HOPPER_FIELD(high, low) ((high) << 16 | (low))
#define HOPPER_FIELD_LOW(field) ((field) & 0xffff)
#define HOPPER_FIELD_BITS(field) (((field) >> 16) - HOPPER_FIELD_LOW(field) + 1)
#define HOPPER_FIELD_MAX(field) (~0ull >> (64 - HOPPER_FIELD_BITS(field)))
#define HOPPER_PUT(name, value) ((__u64)(value) << HOPPER_FIELD_LOW(HOPPER_##name))
#define HOPPER_GET(name, word) \
	((__u64)(word) >> HOPPER_FIELD_LOW(HOPPER_##name) & HOPPER_FIELD_MAX(HOPPER_##name))

/* The same in a structure, where no field crosses a multiple of 64 bits. */
static inline __u64 hopper_get(const __u64 *bits, __u32 field)
{
	__u32 low = HOPPER_FIELD_LOW(field);

	return bits[low / 64] >> low % 64 & HOPPER_FIELD_MAX(field);
}

static inline void hopper_set(__u64 *bits, __u32 field, __u64 value)
{
	__u32 low = HOPPER_FIELD_LOW(field);
	__u64 mask = HOPPER_FIELD_MAX(field) << low % 64;

	bits[low / 64] = (bits[low / 64] & ~mask) | (value << low % 64 & mask);
}

/* A method is its subchannel and byte offset. Offsets below 0x100 go to the host unit. */
#define HOPPER_METHOD(subchannel, offset) ((subchannel) << 16 | (offset))
#define HOPPER_METHOD_SUBCHANNEL(method) ((method) >> 16)
#define HOPPER_METHOD_OFFSET(method) ((method) & 0xffff)
#define HOPPER_HOST_METHOD_LIMIT 0x100

enum hopper_subchannel {
	HOPPER_SUBCHANNEL_HOST = 0,
	HOPPER_SUBCHANNEL_COMPUTE = 1,
	HOPPER_SUBCHANNEL_COPY = 4,
};

/*
 * METHOD(unit, name, offset), then its FIELD(name, high, low) and their VALUE(name, value).
 * A method with no fields takes a plain number.
 */
/* clang-format off */
#define HOPPER_FRAMING(FIELD, VALUE)						\
	FIELD(ENTRY_ADDRESS, 39, 0)						\
	FIELD(ENTRY_WORDS, 62, 42)						\
	FIELD(HEADER_OFFSET_WORDS, 11, 0)					\
	FIELD(HEADER_SUBCHANNEL, 15, 13)					\
	FIELD(HEADER_COUNT, 28, 16)						\
	FIELD(HEADER_MODE, 31, 29)						\
		VALUE(MODE_INCREMENT, 1)					\
		VALUE(MODE_REPEAT, 3)						\
		VALUE(MODE_IMMEDIATE, 4)	/* the count is the data */	\
		VALUE(MODE_INCREMENT_ONCE, 5)

#define HOPPER_METHODS(METHOD, FIELD, VALUE)					\
	METHOD(HOST, NOP, 0x008)						\
	METHOD(HOST, NON_STALL_INTERRUPT, 0x020)				\
	METHOD(HOST, SEM_ADDRESS_LOW, 0x05c)					\
	METHOD(HOST, SEM_ADDRESS_HIGH, 0x060)					\
	METHOD(HOST, SEM_PAYLOAD_LOW, 0x064)					\
	METHOD(HOST, SEM_PAYLOAD_HIGH, 0x068)					\
	METHOD(HOST, SEM_EXECUTE, 0x06c)					\
		FIELD(SEM_OPERATION, 2, 0)					\
			VALUE(SEM_RELEASE, 1)					\
			VALUE(SEM_ACQUIRE_GEQ, 2)				\
		FIELD(SEM_ACQUIRE_SWITCH_GROUP, 12, 12)				\
		FIELD(SEM_RELEASE_WFI, 20, 20)					\
		FIELD(SEM_PAYLOAD_64, 24, 24)					\
		FIELD(SEM_TIMESTAMP, 25, 25)					\
	METHOD(COMPUTE, COMPUTE_SET_OBJECT, 0x000)				\
	METHOD(COMPUTE, WAIT_FOR_IDLE, 0x110)					\
	METHOD(COMPUTE, UPLOAD_LINE_LENGTH, 0x180)				\
	METHOD(COMPUTE, UPLOAD_LINE_COUNT, 0x184)				\
	METHOD(COMPUTE, UPLOAD_ADDRESS_HIGH, 0x188)				\
	METHOD(COMPUTE, UPLOAD_ADDRESS_LOW, 0x18c)				\
	METHOD(COMPUTE, UPLOAD_LAUNCH, 0x1b0)					\
		FIELD(UPLOAD_PITCH_LAYOUT, 0, 0)				\
		FIELD(UPLOAD_COMPLETION, 5, 4)					\
			VALUE(UPLOAD_FLUSH, 1)					\
		FIELD(UPLOAD_NO_SYSMEMBAR, 6, 6)				\
	METHOD(COMPUTE, UPLOAD_DATA, 0x1b4)					\
	METHOD(COMPUTE, INVALIDATE_TEXTURE_HEADERS, 0x244)			\
	METHOD(COMPUTE, SHARED_WINDOW_HIGH, 0x2a0)				\
	METHOD(COMPUTE, SHARED_WINDOW_LOW, 0x2a4)				\
	METHOD(COMPUTE, PCAS_ADDRESS_SHIFTED8, 0x2b4)				\
	METHOD(COMPUTE, PCAS_SIGNAL, 0x2c0)					\
		FIELD(PCAS_ACTION, 3, 0)					\
			VALUE(PCAS_FETCH_AND_SCHEDULE, 10)			\
	METHOD(COMPUTE, LOCAL_TPC_SIZE_HIGH, 0x2e4)				\
	METHOD(COMPUTE, LOCAL_TPC_SIZE_LOW, 0x2e8)				\
	METHOD(COMPUTE, LOCAL_MAX_SM_COUNT, 0x2ec)				\
	METHOD(COMPUTE, INLINE_QMD_ADDRESS_HIGH, 0x318)				\
		FIELD(INLINE_QMD_ADDRESS_SHIFTED40, 8, 0)			\
		FIELD(INLINE_QMD_384_BYTES, 30, 30)				\
	METHOD(COMPUTE, INLINE_QMD_ADDRESS_SHIFTED8, 0x31c)			\
	METHOD(COMPUTE, INLINE_QMD_DATA, 0x320)	/* the last word launches */	\
	METHOD(COMPUTE, LOCAL_ADDRESS_HIGH, 0x790)				\
	METHOD(COMPUTE, LOCAL_ADDRESS_LOW, 0x794)				\
	METHOD(COMPUTE, TEXTURE_HEADER_VERSION, 0x7ac)				\
	METHOD(COMPUTE, LOCAL_WINDOW_HIGH, 0x7b0)				\
	METHOD(COMPUTE, LOCAL_WINDOW_LOW, 0x7b4)				\
	METHOD(COMPUTE, INVALIDATE_SAMPLERS, 0x1424)				\
	METHOD(COMPUTE, SAMPLER_POOL_HIGH, 0x155c)				\
	METHOD(COMPUTE, SAMPLER_POOL_LOW, 0x1560)				\
	METHOD(COMPUTE, SAMPLER_POOL_LAST, 0x1564)				\
	METHOD(COMPUTE, TEXTURE_POOL_HIGH, 0x1574)				\
	METHOD(COMPUTE, TEXTURE_POOL_LOW, 0x1578)				\
	METHOD(COMPUTE, TEXTURE_POOL_LAST, 0x157c)				\
	METHOD(COMPUTE, INVALIDATE_CACHES, 0x1698)				\
		FIELD(INVALIDATE_INSTRUCTIONS, 0, 0)				\
		FIELD(INVALIDATE_DATA, 4, 4)					\
		FIELD(INVALIDATE_CONSTANTS, 12, 12)				\
	/* The software GPU's own, at offsets that Hopper leaves spare. */	\
	METHOD(COMPUTE, COMPILE_ADDRESS_HIGH, 0x1a30)				\
	METHOD(COMPUTE, COMPILE_ADDRESS_LOW, 0x1a34)	/* compiles */		\
	METHOD(COPY, COPY_SET_OBJECT, 0x000)					\
	METHOD(COPY, COPY_SEM_ADDRESS_HIGH, 0x240)				\
	METHOD(COPY, COPY_SEM_ADDRESS_LOW, 0x244)				\
	METHOD(COPY, COPY_SEM_PAYLOAD_LOW, 0x248)				\
	METHOD(COPY, COPY_SEM_PAYLOAD_HIGH, 0x24c)				\
	METHOD(COPY, COPY_LAUNCH, 0x300)					\
		FIELD(COPY_TRANSFER, 1, 0)					\
			VALUE(COPY_NOTHING, 0)					\
			VALUE(COPY_PIPELINED, 1)				\
			VALUE(COPY_IN_ORDER, 2)					\
		FIELD(COPY_FLUSH, 2, 2)						\
		FIELD(COPY_SEMAPHORE, 4, 3)					\
			VALUE(COPY_RELEASE, 1)					\
			VALUE(COPY_RELEASE_TIMESTAMP, 2)			\
		FIELD(COPY_SOURCE_PITCH_LAYOUT, 7, 7)				\
		FIELD(COPY_TARGET_PITCH_LAYOUT, 8, 8)				\
		FIELD(COPY_MULTI_LINE, 9, 9)					\
		FIELD(COPY_REMAP, 10, 10)					\
		FIELD(COPY_PAYLOAD_64, 27, 27)					\
	METHOD(COPY, COPY_SOURCE_HIGH, 0x400)					\
	METHOD(COPY, COPY_SOURCE_LOW, 0x404)					\
	METHOD(COPY, COPY_TARGET_HIGH, 0x408)					\
	METHOD(COPY, COPY_TARGET_LOW, 0x40c)					\
	METHOD(COPY, COPY_SOURCE_PITCH, 0x410)					\
	METHOD(COPY, COPY_TARGET_PITCH, 0x414)					\
	METHOD(COPY, COPY_LINE_LENGTH, 0x418)	/* in elements, when remapping */ \
	METHOD(COPY, COPY_LINE_COUNT, 0x41c)					\
	METHOD(COPY, COPY_REMAP_CONSTANT_A, 0x700)				\
	METHOD(COPY, COPY_REMAP_CONSTANT_B, 0x704)				\
	METHOD(COPY, COPY_REMAP_COMPONENTS, 0x708)				\
		FIELD(REMAP_X, 2, 0)						\
		FIELD(REMAP_Y, 6, 4)						\
		FIELD(REMAP_Z, 10, 8)						\
		FIELD(REMAP_W, 14, 12)						\
			VALUE(REMAP_CONSTANT_A, 4)				\
			VALUE(REMAP_CONSTANT_B, 5)				\
		FIELD(REMAP_COMPONENT_SIZE_MINUS_1, 17, 16)			\
		FIELD(REMAP_TARGET_COMPONENTS_MINUS_1, 25, 24)			\
	/* For an end without a pitch layout: see hopper_texture.h. */		\
	METHOD(COPY, COPY_TARGET_BLOCK, 0x70c)					\
		FIELD(TARGET_BLOCK_HEIGHT_LOG2, 7, 4)				\
		FIELD(TARGET_BLOCK_DEPTH_LOG2, 11, 8)				\
		FIELD(TARGET_GOB_HEIGHT, 15, 12)				\
			VALUE(GOB_OF_8_ROWS, 1)					\
	METHOD(COPY, COPY_TARGET_WIDTH, 0x710)					\
	METHOD(COPY, COPY_TARGET_ROWS, 0x714)					\
	METHOD(COPY, COPY_TARGET_PLANES, 0x718)					\
	METHOD(COPY, COPY_TARGET_PLANE, 0x71c)					\
	METHOD(COPY, COPY_SOURCE_BLOCK, 0x728)					\
		FIELD(SOURCE_BLOCK_HEIGHT_LOG2, 7, 4)				\
		FIELD(SOURCE_BLOCK_DEPTH_LOG2, 11, 8)				\
		FIELD(SOURCE_GOB_HEIGHT, 15, 12)				\
	METHOD(COPY, COPY_SOURCE_WIDTH, 0x72c)					\
	METHOD(COPY, COPY_SOURCE_ROWS, 0x730)					\
	METHOD(COPY, COPY_SOURCE_PLANES, 0x734)					\
	METHOD(COPY, COPY_SOURCE_PLANE, 0x738)					\
	METHOD(COPY, COPY_SOURCE_X, 0x744)					\
	METHOD(COPY, COPY_SOURCE_Y, 0x748)					\
	METHOD(COPY, COPY_TARGET_X, 0x74c)					\
	METHOD(COPY, COPY_TARGET_Y, 0x750)
/* clang-format on */

#define HOPPER_DEFINE_METHOD(unit, name, offset) \
	HOPPER_##name = HOPPER_METHOD(HOPPER_SUBCHANNEL_##unit, offset),
#define HOPPER_DEFINE_FIELD(name, high, low) HOPPER_##name = HOPPER_FIELD(high, low),
#define HOPPER_DEFINE_VALUE(name, value) HOPPER_##name = (value),

enum {
	HOPPER_FRAMING(HOPPER_DEFINE_FIELD, HOPPER_DEFINE_VALUE)
};

enum {
	HOPPER_METHODS(HOPPER_DEFINE_METHOD, HOPPER_DEFINE_FIELD, HOPPER_DEFINE_VALUE)
};

/* What a release with a timestamp writes, at a multiple of 16. Other releases write the value. */
struct hopper_semaphore {
	__u64 value;
	__u64 nanoseconds;
};

#endif
