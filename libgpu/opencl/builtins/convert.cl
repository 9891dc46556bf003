// SPDX-License-Identifier: MIT
/*
 * Conversions that round in a given direction or saturate, and half storage. Each is one cvt.
 * libclc rounds in software, and saturates wrongly at the limits and for NaN.
 */
#include "builtins.h"

/* X(the suffix of OpenCL C, that of PTX) */
#define EACH_DIRECTION(X) X(_rtz, rz) X(_rtp, rp) X(_rtn, rm)
#define EACH_ROUNDING(X) X(_rte, rn) EACH_DIRECTION(X)

#define CVT(modifiers, To, From, x)                                \
	({                                                         \
		To converted;                                      \
                                                                   \
		__asm__("cvt." modifiers "." PTX_##From " %0, %1;" \
			: "=" REGISTER_##To(converted)             \
			: REGISTER_##From(x));                     \
		converted;                                         \
	})

/* The instruction saturates, but turns NaN into the least number unless all is 32 bits or less. */
#define DEFINE_TO_INTEGER(To, Register, mode)                                           \
	HELPER To to_##To##_##mode(float x)                                             \
	{                                                                               \
		Register r = __heddle_flushes_denormals() ?                             \
				     CVT(#mode "i.ftz." PTX_##To, Register, float, x) : \
				     CVT(#mode "i." PTX_##To, Register, float, x);      \
                                                                                        \
		return sizeof(To) == 8 && isnan(x) ? 0 : r;                             \
	}                                                                               \
	HELPER To to_##To##_##mode(double x)                                            \
	{                                                                               \
		Register r = CVT(#mode "i." PTX_##To, Register, double, x);             \
                                                                                        \
		return isnan(x) ? 0 : r;                                                \
	}
#define DEFINE_TO_NARROW(To, mode) DEFINE_TO_INTEGER(To, int, mode)
#define DEFINE_TO_WIDE(To, mode) DEFINE_TO_INTEGER(To, To, mode)

#define DEFINE_CONVERT(n, To, From, suffix, mode) \
	MAP_X(n, To, convert_##To##n##suffix, to_##To##_##mode, From)
#define DEFINE_FROM(From, To, suffix, mode) EACH_WIDTH(DEFINE_CONVERT, To, From, suffix, mode)
#define DEFINE_FROM_REALS(To, suffix, mode) EACH_REAL(DEFINE_FROM, To, suffix, mode)

#define DEFINE_INTEGERS(suffix, mode)                 \
	EACH_NARROW_INTEGER(DEFINE_TO_NARROW, mode)   \
	EACH_WIDE_INTEGER(DEFINE_TO_WIDE, mode)       \
	EACH_INTEGER(DEFINE_FROM_REALS, suffix, mode) \
	EACH_INTEGER(DEFINE_FROM_REALS, _sat##suffix, mode)
EACH_ROUNDING(DEFINE_INTEGERS)
EACH_INTEGER(DEFINE_FROM_REALS, _sat, rz)

#define DEFINE_EXACT(From, To, mode)       \
	HELPER To to_##To##_##mode(From x) \
	{                                  \
		return x;                  \
	}
#define DEFINE_ROUNDED(From, To, mode)                       \
	HELPER To to_##To##_##mode(From x)                   \
	{                                                    \
		return CVT(#mode "." PTX_##To, To, From, x); \
	}

/* Narrow integers are promoted to int. */
#define DEFINE_REALS(suffix, mode)                      \
	EACH_WIDE_INTEGER(DEFINE_ROUNDED, float, mode)  \
	DEFINE_EXACT(float, float, mode)                \
	DEFINE_ROUNDED(double, float, mode)             \
	EACH_WIDE_INTEGER(DEFINE_ROUNDED, double, mode) \
	EACH_REAL(DEFINE_EXACT, double, mode)           \
	EACH_TYPE(DEFINE_FROM, float, suffix, mode)     \
	EACH_TYPE(DEFINE_FROM, double, suffix, mode)
EACH_DIRECTION(DEFINE_REALS)

#define DEFINE_TO_HALF(From, mode)                         \
	HELPER ushort to_half_##mode(From x)               \
	{                                                  \
		return CVT(#mode ".f16", ushort, From, x); \
	}

/* An aligned vector of three takes the room of four, and a store leaves the fourth alone. */
#define DEFINE_STORE_VECTOR(n, space, From, suffix, mode)                             \
	BUILTIN void vstore_half##n##suffix(From##n x, size_t offset, space half *p)  \
	{                                                                             \
		vstore##n((ushort##n)(ELEMENTS##n(CALL_X, to_half_##mode)), offset,   \
			  (space ushort *)p);                                         \
	}                                                                             \
	BUILTIN void vstorea_half##n##suffix(From##n x, size_t offset, space half *p) \
	{                                                                             \
		space ushort##n *to = (space ushort##n *)p + offset;                  \
                                                                                      \
		if (n == 3)                                                           \
			vstore_half##n##suffix(x, 0, (space half *)to);               \
		else                                                                  \
			*to = (ushort##n)(ELEMENTS##n(CALL_X, to_half_##mode));       \
	}
#define DEFINE_STORE(space, From, suffix, mode)                                \
	BUILTIN void vstore_half##suffix(From x, size_t offset, space half *p) \
	{                                                                      \
		((space ushort *)p)[offset] = to_half_##mode(x);               \
	}                                                                      \
	EACH_VECTOR(DEFINE_STORE_VECTOR, space, From, suffix, mode)
#define DEFINE_STORES_FROM(From, suffix, mode) EACH_SPACE(DEFINE_STORE, From, suffix, mode)
#define DEFINE_STORES(suffix, mode) \
	EACH_REAL(DEFINE_TO_HALF, mode) EACH_REAL(DEFINE_STORES_FROM, suffix, mode)
EACH_ROUNDING(DEFINE_STORES)
EACH_REAL(DEFINE_STORES_FROM, , rn)

HELPER float from_half(ushort x)
{
	return vload_half(0, (const half *)&x);
}

/* libclc loads one element at a time. */
#define DEFINE_LOAD(n, space)                                               \
	BUILTIN float##n vloada_half##n(size_t offset, const space half *p) \
	{                                                                   \
		ushort##n x = ((const space ushort##n *)p)[offset];         \
                                                                            \
		return (float##n)(ELEMENTS##n(CALL_X, from_half));          \
	}
#define DEFINE_LOADS(space, ...) EACH_VECTOR(DEFINE_LOAD, space)
EACH_SPACE(DEFINE_LOADS)
