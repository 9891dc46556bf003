/* SPDX-License-Identifier: MIT */
/* Types and arithmetic that all of Heddle's user space shares. */
#ifndef LIBGPU_UTIL_UTIL_H
#define LIBGPU_UTIL_UTIL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define KiB (UINT64_C(1) << 10)
#define MiB (UINT64_C(1) << 20)
#define GiB (UINT64_C(1) << 30)

#define CACHE_LINE 64

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#define __printf(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define __unused __attribute__((unused))

static inline u64 min_u64(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 max_u64(u64 a, u64 b)
{
	return a > b ? a : b;
}

static inline u64 div_round_up(u64 value, u64 divisor)
{
	return (value + divisor - 1) / divisor;
}

/* Alignments are powers of two. */
static inline u64 align_down(u64 value, u64 alignment)
{
	return value & -alignment;
}

static inline u64 align_up(u64 value, u64 alignment)
{
	return align_down(value + alignment - 1, alignment);
}

/* Whether @size bytes at @offset lie within @total, for any values at all. */
static inline bool range_fits(u64 offset, u64 size, u64 total)
{
	return offset <= total && size <= total - offset;
}

/* For sorted sets of ranges: those that overlap are equal. */
static inline int range_compare(u64 a, u64 a_size, u64 b, u64 b_size)
{
	return (a >= b + b_size) - (b >= a + a_size);
}

static inline bool has_prefix(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static inline u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static inline struct timespec to_timespec(u64 nanoseconds)
{
	return (struct timespec){ (s64)(nanoseconds / 1000000000),
				  (s64)(nanoseconds % 1000000000) };
}

static inline void cpu_relax(void)
{
	__builtin_ia32_pause();
}

/* Order earlier stores, write-combined ones too, before later ones, as a device sees them. */
static inline void device_write_barrier(void)
{
	__asm__ volatile("sfence" ::: "memory");
}

/*
 * memmove(). On AMD's Zen 3, glibc 2.36 takes 15 times as long if the target lies just above the
 * source within a page, as a large malloc() does above an aligned buffer. Short copies are spared.
 */
static inline void copy_bytes(void *to, const void *from, size_t size)
{
	const size_t piece = 2 * KiB, distance = (uintptr_t)to - (uintptr_t)from;
	size_t done = 0;

	if ((distance - 1) % (4 * KiB) < 31 && distance >= size)
		for (; size - done > piece; done += piece)
			__builtin_memmove((char *)to + done, (const char *)from + done, piece);
	__builtin_memmove((char *)to + done, (const char *)from + done, size - done);
}

/*
 * Copy an aligned word of 4 or 8 bytes with one store, or return false. memcpy() and memset() may
 * store it twice, and so set a flag again that its reader has just cleared.
 */
static inline bool store_word(void *to, const void *from, size_t size)
{
	u64 value = 0;

	if ((size != sizeof(u32) && size != sizeof(u64)) || (uintptr_t)to & (size - 1))
		return false;
	if (size == sizeof(u32)) {
		__builtin_memcpy(&value, from, sizeof(u32));
		__atomic_store_n((u32 *)to, value, __ATOMIC_RELEASE);
	} else {
		__builtin_memcpy(&value, from, sizeof(u64));
		__atomic_store_n((u64 *)to, value, __ATOMIC_RELEASE);
	}
	return true;
}

#endif
