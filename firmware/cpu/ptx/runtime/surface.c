// SPDX-License-Identifier: MIT
/* suld, sust and sured, for one lane. */
#include "firmware/cpu/ptx/runtime/view.h"

static u64 combine(enum surface_reduction reduction, u64 a, u64 b, u64 sign)
{
	switch (reduction) {
	case SURFACE_ADD:
		return a + b;
	case SURFACE_MIN:
		return (a ^ sign) < (b ^ sign) ? a : b;
	case SURFACE_MAX:
		return (a ^ sign) > (b ^ sign) ? a : b;
	case SURFACE_AND:
		return a & b;
	default:
		return a | b;
	}
}

#define REDUCE(type, pointer, reduction, value, is_signed)                                        \
	do {                                                                                      \
		type old_ = __atomic_load_n((type *)(pointer), __ATOMIC_RELAXED);                 \
		u64 sign_ = (u64)(is_signed) << (8 * sizeof(type) - 1);                           \
                                                                                                  \
		while (!__atomic_compare_exchange_n((type *)(pointer), &old_,                     \
						    combine(reduction, old_, value, sign_), true, \
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED))          \
			;                                                                         \
	} while (0)

static void reduce(const struct view *view, union texture_op op, struct lanes lane, void *pointer)
{
	bool is_signed = op.formatted ? view->format.type == GPU_CHANNEL_SINT : op.is_signed;
	u64 value = *lane_word(lane, ROW_DATA);

	if (op.count == 1)
		REDUCE(u32, pointer, op.detail, value, is_signed);
	else
		REDUCE(u64, pointer, op.detail, (u64)*lane_word(lane, ROW_DATA + 1) << 32 | value,
		       is_signed);
}

static void store_formatted(const struct view *view, union texture_op op, struct lanes lane,
			    void *pointer)
{
	union texel texel = { 0 };

	for (u32 i = 0; i < op.count; i++)
		texel.bits[i] = *lane_word(lane, ROW_DATA + i);
	texel_pack(view->format, &texel, pointer);
}

/* With no @pointer, a load gives zeros. */
static void move(union texture_op op, struct lanes lane, u8 *pointer)
{
	for (u32 i = 0; i < op.count; i++) {
		u32 *word = lane_word(lane, ROW_DATA + i);

		if (!pointer)
			*word = 0;
		else if (op.action == SURFACE_LOAD)
			*word = op.size == 4 ? ((u32 *)pointer)[i] :
				op.size == 2 ? ((u16 *)pointer)[i] :
					       pointer[i];
		else if (op.size == 4)
			((u32 *)pointer)[i] = *word;
		else if (op.size == 2)
			((u16 *)pointer)[i] = *word;
		else
			pointer[i] = *word;
	}
}

bool surface_access(const struct view *view, union texture_op op, struct lanes lane)
{
	const struct level *level = &view->levels[0];
	bool converts = op.formatted && op.action == SURFACE_STORE;
	u32 size = converts ? view->element : op.size * op.count, shift = __builtin_ctz(size);
	s64 limits[3] = { (s64)level->size[0] * view->element >> shift, level->size[1],
			  level->size[2] };
	s64 at[3] = { 0, 0, op.layered ? *lane_word(lane, ROW_LAYER) : 0 };
	bool within = true;
	void *pointer;

	for (u32 axis = 0; axis < op.axes; axis++)
		at[axis] = (s32)*lane_word(lane, ROW_COORDINATES + axis);
	if (!op.formatted && at[0] & (size - 1))
		return false;
	at[0] >>= op.formatted ? 0 : shift;
	for (u32 axis = 0; axis < 3; axis++) {
		if (op.bounds == SURFACE_CLAMP)
			at[axis] = at[axis] >= limits[axis] ? limits[axis] - 1 :
				   at[axis] < 0		    ? 0 :
							      at[axis];
		within &= at[axis] >= 0 && at[axis] < limits[axis];
	}
	pointer = within ? view_pointer(view, level, at[0] << shift, at[1], at[2]) : NULL;
	if (pointer && op.action == SURFACE_REDUCE)
		reduce(view, op, lane, pointer);
	else if (pointer && converts)
		store_formatted(view, op, lane, pointer);
	else
		move(op, lane, pointer);
	return within || op.bounds != SURFACE_TRAP;
}
