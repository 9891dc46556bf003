/* SPDX-License-Identifier: MIT */
/* A parsed instruction. */
#ifndef FIRMWARE_CPU_PTX_INSN_H
#define FIRMWARE_CPU_PTX_INSN_H

#include "libgpu/util/util.h"

/* TYPE(NAME, spelling, bits, kind), where kind is 'b', 'u', 's', 'f' or 'p'. */
/* clang-format off */
#define PTX_TYPES(TYPE)									\
	TYPE(PRED, pred, 1, 'p')							\
	TYPE(B1, b1, 1, 'b') TYPE(B8, b8, 8, 'b') TYPE(B16, b16, 16, 'b')		\
	TYPE(B32, b32, 32, 'b') TYPE(B64, b64, 64, 'b') TYPE(B128, b128, 128, 'b')	\
	TYPE(U2, u2, 2, 'u') TYPE(U4, u4, 4, 'u') TYPE(U8, u8, 8, 'u')			\
	TYPE(U16, u16, 16, 'u') TYPE(U32, u32, 32, 'u') TYPE(U64, u64, 64, 'u')		\
	TYPE(S2, s2, 2, 's') TYPE(S4, s4, 4, 's') TYPE(S8, s8, 8, 's')			\
	TYPE(S16, s16, 16, 's') TYPE(S32, s32, 32, 's') TYPE(S64, s64, 64, 's')		\
	TYPE(U16X2, u16x2, 32, 'u') TYPE(S16X2, s16x2, 32, 's')				\
	TYPE(F16, f16, 16, 'f') TYPE(F16X2, f16x2, 32, 'f')				\
	TYPE(BF16, bf16, 16, 'f') TYPE(BF16X2, bf16x2, 32, 'f')				\
	TYPE(E4M3, e4m3, 8, 'f') TYPE(E4M3X2, e4m3x2, 16, 'f')				\
	TYPE(E5M2, e5m2, 8, 'f') TYPE(E5M2X2, e5m2x2, 16, 'f')				\
	TYPE(TF32, tf32, 32, 'f') TYPE(F32, f32, 32, 'f') TYPE(F64, f64, 64, 'f')
/* clang-format on */

#define PTX_DEFINE_TYPE(NAME, spelling, bits, kind) PTX_##NAME,

enum ptx_type {
	PTX_NO_TYPE,
	PTX_TYPES(PTX_DEFINE_TYPE) PTX_TYPE_COUNT
};

struct ptx_type_info {
	const char *name;
	u8 bits;
	char kind;
};

extern const struct ptx_type_info ptx_types[PTX_TYPE_COUNT];

enum ptx_atom_kind {
	PTX_SINK, /* "_" */
	PTX_REGISTER,
	PTX_INTEGER,
	PTX_SINGLE, /* 0f...: @bits is a float */
	PTX_DOUBLE, /* 0d... or decimal: @bits is a double */
	PTX_SYMBOL, /* plus the offset in @bits */
	PTX_SPECIAL,
	PTX_LABEL,
};

/* The smallest part of an operand. */
struct ptx_atom {
	u8 kind;
	u8 type; /* a register's, as declared */
	bool negate; /* !p, or -r in a video instruction */
	bool written;
	u32 index; /* for an integer that is a parameter's address, its symbol's plus one */
	u64 bits;
	const char *selector; /* "b0" for the %r1.b0 of a video instruction, or NULL */
};

enum ptx_form {
	PTX_PLAIN,
	PTX_VECTOR, /* {a, b, c, d} */
	PTX_PAIR, /* d|p */
	PTX_ADDRESS, /* [a + offset] */
	PTX_LIST, /* (a, b) */
};

struct ptx_operand {
	u8 form;
	u8 first, count; /* its atoms */
	s64 offset;
};

#define PTX_MAX_TYPES 6
#define PTX_MAX_MODIFIERS 16
#define PTX_MAX_OPERANDS 8
#define PTX_MAX_ATOMS 255

struct ptx_op;
struct origin;

/* "cvt.rn.ftz.f32.f64" has the op "cvt", two modifiers and two types, each in the order written. */
struct ptx_insn {
	const struct ptx_op *op;
	const char *text; /* the opcode as written */
	const char *const *modifiers; /* without their dots */
	const struct ptx_operand *operands;
	struct ptx_atom *atoms;
	const struct origin *origin; /* from the last .loc, or NULL */
	u32 line;
	u32 flags; /* the op's, and those that checking it added */
	u8 types[PTX_MAX_TYPES]; /* PTX_NO_TYPE beyond the last */
	u8 type_count, modifier_count, operand_count, atom_count;
};

#endif
