// SPDX-License-Identifier: MIT
/*
 * The functions that machine code expects of the driver. They run inside other modules' kernels,
 * so they may use no constant bank but 0, and only 32 registers, which cost a caller no occupancy.
 * The build sees to both. None takes a lock, since a fault can end a thread anywhere.
 */
#include <cooperative_groups.h>
#include <initializer_list>

#include "libgpu/core/routines_state.h"
#include "uapi/heddle_code.h"

#define RECORD_FUNCTION static __device__ __forceinline__
#define ROUTINE extern "C" __device__ __noinline__

template <typename T> RECORD_FUNCTION T load(const T *from)
{
	return *(const volatile T *)from;
}

/* The console */

enum {
	PAGE = 4096,
	WORD = sizeof(heddle_console_record),
	/* How long a thread whose assertion failed lets the others go on and say so too. */
	SHORTEST_GRACE_MS = 2,
	LONGEST_GRACE_MS = 50,
};

__device__ routines_console heddle_console_state;
#define console heddle_console_state

/* A record is made twice: with no room, to measure it, and then in the ring. */
struct record {
	__u32 start, room, size;
	__u32 word;
};

RECORD_FUNCTION heddle_console *shared_console(void)
{
	return (heddle_console *)console.address;
}

/* @offset may have gone round once. */
template <typename T> RECORD_FUNCTION void ring_store(__u32 offset, T value)
{
	*(volatile T *)(load(&console.ring_address) +
			min(offset, offset - (__u32)console.ring_size)) = value;
}

RECORD_FUNCTION void record_put(struct record *record, __u8 byte)
{
	/* Otherwise the compiler keeps several counters in step with this one. */
	asm volatile("" : "+r"(record->size));
	record->word = record->word >> 8 | byte << 24;
	if (++record->size % sizeof(record->word) == 0 && record->room &&
	    record->size <= record->room)
		ring_store(record->start + (__u32)(WORD - sizeof(record->word)) + record->size,
			   record->word);
}

RECORD_FUNCTION __u8 record_read(__u64 address)
{
	return load((const __u8 *)address);
}

#include "libgpu/util/print_record.h"

/* Promising before claiming lets a record that does not fit leave no hole in the ring. */
RECORD_FUNCTION bool record_claim(struct record *record, __u32 margin)
{
	__u32 room = (min(record->size, HEDDLE_CONSOLE_MAX_TEXT) + WORD - 1) / WORD * WORD;
	__u32 length = WORD + room, page;
	__u64 position;

	if (atomicAdd(&console.promised, length) + length + margin >
	    load(&shared_console()->tail) + console.ring_size) {
		atomicAdd(&console.promised, -(__u64)length);
		atomicAdd(&shared_console()->dropped, 1);
		__threadfence_system();
		return false;
	}
	/* The ring is of whole pages. A 64-bit remainder would be a call, which takes a stack. */
	position = atomicAdd(&console.claimed, length);
	page = (__u32)(position / PAGE) % (__u32)(console.ring_size / PAGE);
	*record = { page * PAGE + (__u32)position % PAGE, room };
	return true;
}

/* The padding counts as content, so it cannot matter if a string changed between the passes. */
RECORD_FUNCTION void record_publish(struct record *record, heddle_console_stream stream)
{
	RECORD_LOOP
	while (record->size < record->room)
		record_put(record, 0);
	__threadfence_system();
	ring_store(record->start, (__u64)record->room << 32 | stream);
	__threadfence_system();
	*(volatile __u64 *)&shared_console()->news =
		atomicAdd(&console.written, WORD + record->room) + 1;
	/* The end of a grid need not order its writes to the host. */
	__threadfence_system();
}

ROUTINE int heddle_vprintf(__u64 format, __u64 arguments)
{
	struct record record = {};
	int count;

	if (!format || !record_read(format))
		return format ? 0 : -1;
	count = record_printf(&record, format, arguments);
	if (record_claim(&record, HEDDLE_CONSOLE_PRINTF_MARGIN)) {
		record_printf(&record, format, arguments);
		record_publish(&record, HEDDLE_CONSOLE_PRINTF);
	}
	return count;
}

/*
 * Many kernels have assertions, so this must need no stack: local memory takes much VRAM. It ends
 * by a bad address, since a fault of the MMU needs no trap handler to be reported.
 */
ROUTINE __attribute__((noreturn)) void heddle___assertfail(__u64 condition, __u64 file, __u32 line,
							   __u64 function)
{
	struct record record = {};

	record_assertion(&record, condition, file, line, function);
	record.size += sizeof(blockIdx) + sizeof(threadIdx);
	if (record_claim(&record, HEDDLE_CONSOLE_ERROR_MARGIN)) {
		record_assertion(&record, condition, file, line, function);
		for (__u32 index :
		     { blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z })
			record_number(&record, index, sizeof(index));
		record_publish(&record, HEDDLE_CONSOLE_ASSERT);
	}
	RECORD_LOOP
	for (int ms = 0; ms < LONGEST_GRACE_MS; ms++) {
		if (ms >= SHORTEST_GRACE_MS && load(&console.written) == load(&console.claimed))
			break;
		__nanosleep(1000000);
	}
	asm volatile("st.volatile.global.u32 [%0], 0; fence.sc.sys; exit;" ::"l"(0ull) : "memory");
	__builtin_unreachable();
}

/* The heap. An allocation is a run of units, of which the first is this. */

struct header {
	__u32 units, check;
};

enum {
	MAX_DRAWS = 16,
	/* An allocation above this fraction of the heap takes the first place that fits. */
	LARGE_FRACTION = 64,
};

__device__ routines_heap heddle_heap_state;
#define heap heddle_heap_state

RECORD_FUNCTION __u32 *word_of(__u32 unit)
{
	return (__u32 *)heap.bitmap + unit / HEAP_WORD_UNITS;
}

RECORD_FUNCTION __u32 next_word(__u32 unit)
{
	return (unit | (HEAP_WORD_UNITS - 1)) + 1;
}

/* The bits of the units from @at to @end that are in the word of @at. */
RECORD_FUNCTION __u32 mask_of(__u32 at, __u32 end)
{
	return ~0u >> (HEAP_WORD_UNITS - min(end - at, HEAP_WORD_UNITS)) << at % HEAP_WORD_UNITS;
}

RECORD_FUNCTION void release(__u32 at, __u32 end)
{
	for (; at < end; at = next_word(at))
		atomicAnd(word_of(at), ~mask_of(at, end));
}

RECORD_FUNCTION bool claim(__u32 start, __u32 units)
{
	__u32 end = start + units;

	if (units > heap.units - start)
		return false;
	for (__u32 at = start; at < end; at = next_word(at)) {
		__u32 mask = mask_of(at, end), old = atomicOr(word_of(at), mask);

		if (old & mask) {
			atomicAnd(word_of(at), ~mask | old);
			release(start, at);
			return false;
		}
	}
	return true;
}

/* The first free run from @start on, or heap.units. */
RECORD_FUNCTION __u32 find(__u32 start, __u32 units)
{
	for (__u32 at = start; units <= heap.units - start;) {
		__u32 busy;

		if (at >= start + units)
			return start;
		busy = load(word_of(at)) & mask_of(at, start + units);
		at = next_word(at);
		if (busy)
			at = start = at - __clz(busy);
	}
	return heap.units;
}

/*
 * Thousands of threads may be here at once, so each must try a different place. The count of units
 * in use is one, and keeps the heap compact. Failing that, threads draw places from a cursor, and
 * one that draws badly moves the cursor on to free space. A search of everything comes last.
 */
RECORD_FUNCTION __u32 place(__u32 units, __u32 used)
{
	__u32 start = used;

	for (int draws = 0; units < heap.units / LARGE_FRACTION && draws < MAX_DRAWS; draws++) {
		if (claim(start, units))
			return start;
		if (draws)
			atomicMax(&heap.cursor, find(start, units));
		start = atomicAdd(&heap.cursor, units);
		if (start >= heap.units) {
			if (load(&heap.cursor) >= heap.units)
				atomicExch(&heap.cursor, 0);
			start = (__u32)atomicAdd(&heap.cursor, units) % heap.units;
		}
	}
	start = 0;
	do
		start = find(start, units);
	while (start < heap.units && !claim(start, units));
	return start;
}

RECORD_FUNCTION header *header_at(__u32 unit)
{
	return (header *)(heap.address + (__u64)unit * HEAP_UNIT);
}

RECORD_FUNCTION __u32 check_of(__u32 start, __u32 units)
{
	return (start * 0x9e3779b1 + units) | 1u << 31;
}

ROUTINE void *heddle_malloc(__u64 size)
{
	__u32 units = (size + HEAP_UNIT - 1) / HEAP_UNIT + 1, start = heap.units;
	__u64 used;

	if (size >= (__u64)heap.units * HEAP_UNIT)
		return NULL;
	used = atomicAdd(&heap.used, units);
	if (used + units <= heap.units)
		start = place(units, used);
	if (start == heap.units) {
		atomicAdd(&heap.used, -(__u64)units);
		return NULL;
	}
	/* The last owner's writes come before the new one's. */
	__threadfence();
	*header_at(start) = { units, check_of(start, units) };
	return header_at(start + 1);
}

ROUTINE void heddle_free(__u64 address)
{
	__u64 start = (address - heap.address) / HEAP_UNIT - 1;
	__u32 units;

	if (!address)
		return;
	if (start >= heap.units || address % HEAP_UNIT)
		__trap();
	units = load(&header_at(start)->units);
	if (atomicExch(&header_at(start)->check, 0) != check_of(start, units))
		__trap();
	__threadfence();
	release(start, start + units);
	atomicAdd(&heap.used, -(__u64)units);
}

/* A handle is the address of a graph's condition. */
ROUTINE void heddle_cudaGraphSetConditional(__u64 handle, __u32 value)
{
	*(volatile __u32 *)handle = value;
}

/* The only scope is the launch's grid, so a handle need not say which it is. */
ROUTINE __u64 heddle_cudaCGGetIntrinsicHandle(__u32 scope)
{
	asm volatile(""); /* or its caller would drop it */
	return scope;
}

ROUTINE __u32 heddle_cudaCGSynchronize(__u64, __u32)
{
	cooperative_groups::this_grid().sync();
	return cudaSuccess;
}

/* These are never launched. They make the linker keep each routine, and tell its stack's size. */
#define CALLER(name, ...)                                \
	extern "C" __global__ void calls_##name(__u64 x) \
	{                                                \
		heddle_##name(__VA_ARGS__);              \
	}

CALLER(vprintf, x, x)
CALLER(__assertfail, x, x, x, x)
CALLER(malloc, x)
CALLER(free, x)
CALLER(cudaGraphSetConditional, x, x)
CALLER(cudaCGGetIntrinsicHandle, x)
CALLER(cudaCGSynchronize, x, x)
