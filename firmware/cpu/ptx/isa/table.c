// SPDX-License-Identifier: MIT
#include "firmware/cpu/ptx/isa/isa.h"

/* What makes a number from .f32 numbers need not care which NaN it reads or writes. */
#define NUMERIC (PTX_OP_ANY_NAN | PTX_OP_LOOSE_NAN)

/* For the names that integers and floating-point numbers share. */
static void by_type(struct ptx_lower *l)
{
	static void (*const functions[][2])(struct ptx_lower *l) = {
		[ISA_ADD] = { isa_int_add, isa_float_arithmetic },
		[ISA_SUB] = { isa_int_add, isa_float_arithmetic },
		[ISA_MUL] = { isa_int_multiply, isa_float_arithmetic },
		[ISA_MAD] = { isa_int_multiply, isa_float_arithmetic },
		[ISA_DIV] = { isa_int_divide, isa_float_arithmetic },
		[ISA_MIN] = { isa_int_min_max, isa_float_min_max },
		[ISA_MAX] = { isa_int_min_max, isa_float_min_max },
		[ISA_ABS] = { isa_int_sign, isa_float_sign },
		[ISA_NEG] = { isa_int_sign, isa_float_sign },
	};

	functions[isa_operation(l)][type_in(l->insn->types[0], FLOAT_TYPES)](l);
}

/* clang-format off */
#define VIDEO(name, operation)				\
	{ name, isa_video, 0, operation },		\
	{ name "2", isa_video2, 0, operation },		\
	{ name "4", isa_video4, 0, operation }

const struct ptx_op ptx_value_ops[] = {
	{ "add",	by_type,		NUMERIC,	ISA_ADD },
	{ "sub",	by_type,		NUMERIC,	ISA_SUB },
	{ "mul",	by_type,		NUMERIC,	ISA_MUL },
	{ "mad",	by_type,		NUMERIC,	ISA_MAD },
	{ "div",	by_type,		NUMERIC,	ISA_DIV },
	{ "min",	by_type,		NUMERIC,	ISA_MIN },
	{ "max",	by_type,		NUMERIC,	ISA_MAX },
	{ "abs",	by_type,		NUMERIC,	ISA_ABS },
	{ "neg",	by_type,		NUMERIC,	ISA_NEG },

	{ "addc",	isa_int_add,		PTX_OP_CARRY,	ISA_ADD },
	{ "subc",	isa_int_add,		PTX_OP_CARRY,	ISA_SUB },
	{ "madc",	isa_int_multiply,	PTX_OP_CARRY,	ISA_MAD },
	{ "mul24",	isa_multiply24,		0,		ISA_MUL },
	{ "mad24",	isa_multiply24,		0,		ISA_MAD },
	{ "rem",	isa_int_divide,		0,		ISA_REM },
	{ "sad",	isa_sad,		0,		0 },
	{ "dp2a",	isa_dot_product,	0,		2 },
	{ "dp4a",	isa_dot_product,	0,		4 },

	{ "fma",	isa_float_arithmetic,	NUMERIC,	ISA_MAD },
	{ "rcp",	isa_float_arithmetic,	NUMERIC,	ISA_RCP },
	{ "sqrt",	isa_float_arithmetic,	NUMERIC,	ISA_SQRT },
	{ "copysign",	isa_copysign,		0,		0 },
	{ "rsqrt",	isa_approximate,	NUMERIC,	ISA_RSQRT },
	{ "sin",	isa_approximate,	NUMERIC,	ISA_SIN },
	{ "cos",	isa_approximate,	NUMERIC,	ISA_COS },
	{ "lg2",	isa_approximate,	NUMERIC,	ISA_LG2 },
	{ "ex2",	isa_approximate,	NUMERIC,	ISA_EX2 },
	{ "tanh",	isa_approximate,	NUMERIC,	ISA_TANH },
	{ "cvt",	isa_cvt,		0,		0 },

	{ "setp",	isa_setp,		PTX_OP_ANY_NAN,	0 },
	{ "set",	isa_set_value,		PTX_OP_ANY_NAN,	0 },
	{ "testp",	isa_testp,		PTX_OP_ANY_NAN,	0 },
	{ "selp",	isa_selp,		0,		0 },
	{ "slct",	isa_slct,		0,		0 },

	{ "and",	isa_logic,		0,		ISA_AND },
	{ "or",		isa_logic,		0,		ISA_OR },
	{ "xor",	isa_logic,		0,		ISA_XOR },
	{ "not",	isa_not,		0,		0 },
	{ "cnot",	isa_cnot,		0,		0 },
	{ "lop3",	isa_lop3,		0,		0 },
	{ "shl",	isa_shift,		0,		ISA_SHL },
	{ "shr",	isa_shift,		0,		ISA_SHR },
	{ "shf",	isa_shf,		0,		0 },
	{ "popc",	isa_popc,		0,		0 },
	{ "clz",	isa_clz,		0,		0 },
	{ "brev",	isa_brev,		0,		0 },
	{ "bfind",	isa_bfind,		0,		0 },
	{ "fns",	isa_fns,		0,		0 },
	{ "bfe",	isa_bfe,		0,		0 },
	{ "bfi",	isa_bfi,		0,		0 },
	{ "szext",	isa_szext,		0,		0 },
	{ "bmsk",	isa_bmsk,		0,		0 },
	{ "prmt",	isa_prmt,		0,		0 },

	VIDEO("vadd", ISA_ADD),
	VIDEO("vsub", ISA_SUB),
	VIDEO("vabsdiff", ISA_ABSDIFF),
	VIDEO("vmin", ISA_MIN),
	VIDEO("vmax", ISA_MAX),
	VIDEO("vset", ISA_SET),
	{ "vavrg2",	isa_video2,		0,		ISA_AVERAGE },
	{ "vavrg4",	isa_video4,		0,		ISA_AVERAGE },
	{ "vshl",	isa_video,		0,		ISA_SHL },
	{ "vshr",	isa_video,		0,		ISA_SHR },
	{ "vmad",	isa_vmad,		0,		0 },
	{ 0 },
};
/* clang-format on */
