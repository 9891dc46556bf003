/* SPDX-License-Identifier: MIT */
/*
 * Floating-point formats and rounding. Every format is computed on as float or double: a "number"
 * is such a value, and "bits" are a value in its own format, as integers.
 */
#ifndef FIRMWARE_CPU_PTX_ISA_NUMBER_H
#define FIRMWARE_CPU_PTX_ISA_NUMBER_H

#include "firmware/cpu/ptx/isa/isa.h"

#define ROUNDINGS "rn rz rm rp"

enum rounding {
	ROUND_NEAREST,
	ROUND_ZERO,
	ROUND_DOWN,
	ROUND_UP,
	/* To the neighbour whose last bit is 1. A later rounding to fewer bits is then right. */
	ROUND_ODD,
};

/* The type of one half of a packed type, or else the type itself. */
enum ptx_type number_format(enum ptx_type type);
double number_least_normal(enum ptx_type format);
double number_greatest(enum ptx_type format);

/* The number that a value of @format is. A NaN keeps its payload, unless it is of 8 bits. */
ir_value number_widen(struct ptx_lower *l, ir_value value, enum ptx_type format);
/* An operand as a number, with a lane for each half if it is packed. */
ir_value number_get(struct ptx_lower *l, u32 operand, enum ptx_type type, bool ftz);
/* The same for an operand of the CPU's arithmetic, which in a flushing kernel sees to .ftz. */
ir_value number_get_for_cpu(struct ptx_lower *l, u32 operand, enum ptx_type type, bool ftz);

/* Round a number to @format. A float's NaN becomes the card's, with all bits set but the sign. */
ir_value number_narrow(struct ptx_lower *l, ir_value a, enum ptx_type format, enum rounding mode);
/* One of ISA_ADD to ISA_SQRT, correctly rounded. */
ir_value number_compute(struct ptx_lower *l, enum isa_operation operation, ir_value *operands,
			enum rounding mode);

/* The address of a value for the MXCSR register. */
ir_value number_control_word(struct ptx_lower *l, bool flushing, enum rounding mode);

/* Make @a a zero of the same sign where @gauge is smaller than @limit. */
ir_value number_flush_below(struct ptx_lower *l, ir_value a, ir_value gauge, double limit);
/* The same where @a is subnormal in @format. */
ir_value number_flush(struct ptx_lower *l, ir_value a, enum ptx_type format);
/* Limit to [0, 1]. A NaN becomes 0. */
ir_value number_saturate(struct ptx_lower *l, ir_value a);
/* Make what is negative 0. A NaN stays. */
ir_value number_relu(struct ptx_lower *l, ir_value a);

#endif
