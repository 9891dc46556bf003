// SPDX-License-Identifier: MIT
/*
 * Sub-group and work-group functions. A sub-group is a warp. The last of a work-group may be short:
 * its absent lanes count as exited, so the mask of all lanes serves it too.
 *
 * A work-group scans each warp, lets its first warp scan the warps' totals, and adds those in. The
 * totals and their scan have a half of the scratch memory each. So a barrier always lies between
 * one call's reading of a half and the next call's writing, and none is needed at the end.
 */
#include "builtins.h"

#define ALL_LANES 0xffffffff

/* Two words for each warp. */
__attribute__((const)) local ulong *__heddle_group_scratch(void);

HELPER uint group_size(void)
{
	return get_local_size(0) * get_local_size(1) * get_local_size(2);
}

HELPER uint enqueued_group_size(void)
{
	return get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2);
}

#define DEFINE_QUERY(name, value) \
	BUILTIN uint name(void)   \
	{                         \
		return value;     \
	}
DEFINE_QUERY(get_sub_group_id, (uint)get_local_linear_id() / WARP_SIZE)
DEFINE_QUERY(get_sub_group_local_id, __nvvm_read_ptx_sreg_laneid())
DEFINE_QUERY(get_sub_group_size,
	     min(group_size() - get_sub_group_id() * WARP_SIZE, (uint)WARP_SIZE))
DEFINE_QUERY(get_max_sub_group_size, min(enqueued_group_size(), (uint)WARP_SIZE))
DEFINE_QUERY(get_num_sub_groups, (group_size() + WARP_SIZE - 1) / WARP_SIZE)
DEFINE_QUERY(get_enqueued_num_sub_groups, (enqueued_group_size() + WARP_SIZE - 1) / WARP_SIZE)

#define DEFINE_VOTE(name, value)                   \
	COLLECTIVE BUILTIN int name(int predicate) \
	{                                          \
		return value;                      \
	}
DEFINE_VOTE(sub_group_all, __nvvm_vote_all_sync(ALL_LANES, predicate))
DEFINE_VOTE(sub_group_any, __nvvm_vote_any_sync(ALL_LANES, predicate))
DEFINE_VOTE(work_group_all, __nvvm_bar0_and(predicate))
DEFINE_VOTE(work_group_any, __nvvm_bar0_or(predicate))

#define SHUFFLE_4(T, mode, x, lane, limit) \
	as_##T(__nvvm_shfl_sync_##mode##_i32(ALL_LANES, as_int(x), lane, limit))
#define SHUFFLE_8(T, mode, x, lane, limit)                              \
	as_##T((int2)(SHUFFLE_4(int, mode, as_int2(x).lo, lane, limit), \
		      SHUFFLE_4(int, mode, as_int2(x).hi, lane, limit)))

#define DEFINE_MOVES(T, size)                                                            \
	COLLECTIVE HELPER T from_below(T x, uint distance)                               \
	{                                                                                \
		return SHUFFLE_##size(T, up, x, distance, 0);                            \
	}                                                                                \
	COLLECTIVE BUILTIN T sub_group_broadcast(T x, uint lane)                         \
	{                                                                                \
		return SHUFFLE_##size(T, idx, x, lane, WARP_SIZE - 1);                   \
	}                                                                                \
	COLLECTIVE BUILTIN T work_group_broadcast(T value, size_t id)                    \
	{                                                                                \
		local T *slot = (local T *)__heddle_group_scratch();                     \
                                                                                         \
		if (get_local_linear_id() == id)                                         \
			*slot = value;                                                   \
		barrier(CLK_LOCAL_MEM_FENCE);                                            \
		value = *slot;                                                           \
		barrier(CLK_LOCAL_MEM_FENCE);                                            \
		return value;                                                            \
	}                                                                                \
	COLLECTIVE BUILTIN T work_group_broadcast(T value, size_t x, size_t y)           \
	{                                                                                \
		return work_group_broadcast(value, x + get_local_size(0) * y);           \
	}                                                                                \
	COLLECTIVE BUILTIN T work_group_broadcast(T value, size_t x, size_t y, size_t z) \
	{                                                                                \
		return work_group_broadcast(value, x, y + get_local_size(1) * z);        \
	}

#define add(x, y) ((x) + (y))

/* The card reduces 32-bit integers in one instruction. */
#define REDUCE_BY_SCAN(op, x) \
	sub_group_broadcast(sub_group_scan_inclusive_##op(x), get_sub_group_size() - 1)
#define REDUCE_SIGNED(op, x) __nvvm_redux_sync_##op(x, ALL_LANES)
#define REDUCE_UNSIGNED(op, x) __nvvm_redux_sync_u##op(x, ALL_LANES)
#define __nvvm_redux_sync_uadd __nvvm_redux_sync_add

#define DEFINE_OPERATION(T, op, identity, REDUCE)                                          \
	COLLECTIVE BUILTIN T sub_group_scan_inclusive_##op(T x)                            \
	{                                                                                  \
		_Pragma("unroll") for (uint step = 1; step < WARP_SIZE; step *= 2)         \
		{                                                                          \
			T other = from_below(x, step);                                     \
                                                                                           \
			x = get_sub_group_local_id() >= step ? op(other, x) : x;           \
		}                                                                          \
		return x;                                                                  \
	}                                                                                  \
	COLLECTIVE BUILTIN T sub_group_scan_exclusive_##op(T x)                            \
	{                                                                                  \
		x = from_below(sub_group_scan_inclusive_##op(x), 1);                       \
		return get_sub_group_local_id() ? x : identity;                            \
	}                                                                                  \
	COLLECTIVE BUILTIN T sub_group_reduce_##op(T x)                                    \
	{                                                                                  \
		return REDUCE(op, x);                                                      \
	}                                                                                  \
	/* What the first @warps warps come to. Each one's last lane gives its @total. */  \
	COLLECTIVE HELPER T warps_##op(T total, uint warps)                                \
	{                                                                                  \
		local T *totals = (local T *)__heddle_group_scratch();                     \
		local T *scan = (local T *)(__heddle_group_scratch() + WARP_SIZE);         \
		uint lane = get_sub_group_local_id();                                      \
                                                                                           \
		if (lane == get_sub_group_size() - 1)                                      \
			totals[get_sub_group_id()] = total;                                \
		barrier(CLK_LOCAL_MEM_FENCE);                                              \
		if (get_sub_group_id() == 0)                                               \
			scan[lane] = sub_group_scan_inclusive_##op(                        \
				lane < get_num_sub_groups() ? totals[lane] : (T)identity); \
		barrier(CLK_LOCAL_MEM_FENCE);                                              \
		return warps ? scan[warps - 1] : identity;                                 \
	}                                                                                  \
	COLLECTIVE BUILTIN T work_group_reduce_##op(T x)                                   \
	{                                                                                  \
		return warps_##op(sub_group_reduce_##op(x), get_num_sub_groups());         \
	}                                                                                  \
	COLLECTIVE BUILTIN T work_group_scan_inclusive_##op(T x)                           \
	{                                                                                  \
		x = sub_group_scan_inclusive_##op(x);                                      \
		return op(warps_##op(x, get_sub_group_id()), x);                           \
	}                                                                                  \
	COLLECTIVE BUILTIN T work_group_scan_exclusive_##op(T x)                           \
	{                                                                                  \
		T below = sub_group_scan_exclusive_##op(x);                                \
                                                                                           \
		return op(warps_##op(op(below, x), get_sub_group_id()), below);            \
	}

#define DEFINE_TYPE(T, size, least, most, REDUCE) \
	DEFINE_MOVES(T, size)                     \
	DEFINE_OPERATION(T, add, 0, REDUCE)       \
	DEFINE_OPERATION(T, min, most, REDUCE)    \
	DEFINE_OPERATION(T, max, least, REDUCE)
DEFINE_TYPE(int, 4, INT_MIN, INT_MAX, REDUCE_SIGNED)
DEFINE_TYPE(uint, 4, 0, UINT_MAX, REDUCE_UNSIGNED)
DEFINE_TYPE(long, 8, LONG_MIN, LONG_MAX, REDUCE_BY_SCAN)
DEFINE_TYPE(ulong, 8, 0, ULONG_MAX, REDUCE_BY_SCAN)
DEFINE_TYPE(float, 4, -INFINITY, INFINITY, REDUCE_BY_SCAN)
DEFINE_TYPE(double, 8, -INFINITY, INFINITY, REDUCE_BY_SCAN)
