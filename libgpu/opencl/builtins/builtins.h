/* SPDX-License-Identifier: MIT */
/*
 * What the builtins share. A function defined here replaces libclc's of the same signature. libclc
 * has its own functions inlined into each other, so a scalar's vector forms must be replaced too.
 *
 * Generic and private pointers have one address space and one mangling, so a generic overload
 * serves both. The compiler makes `constant` mean `const global`.
 */
#ifndef LIBGPU_OPENCL_BUILTINS_H
#define LIBGPU_OPENCL_BUILTINS_H

#include <opencl-c.h>

#define BUILTIN __attribute__((overloadable, always_inline))
#define HELPER static inline BUILTIN
/* For whatever reaches a barrier or a warp instruction. Nothing else here is convergent. */
#define COLLECTIVE __attribute__((convergent))

#define WARP_SIZE 32

/* The build options that builtins depend on. */
__attribute__((const)) bool __heddle_flushes_denormals(void);
__attribute__((const)) bool __heddle_relaxes_math(void);
__attribute__((const)) bool __heddle_rounds_roots(void);

/* Each of these applies X to one member of a family, followed by the other arguments. */
#define EACH_VECTOR(X, ...) \
	X(2, __VA_ARGS__) X(3, __VA_ARGS__) X(4, __VA_ARGS__) X(8, __VA_ARGS__) X(16, __VA_ARGS__)
#define EACH_WIDTH(X, ...) X(, __VA_ARGS__) EACH_VECTOR(X, __VA_ARGS__)
#define EACH_SPACE(X, ...) X(global, __VA_ARGS__) X(local, __VA_ARGS__) X(generic, __VA_ARGS__)
#define EACH_REAL(X, ...) X(float, __VA_ARGS__) X(double, __VA_ARGS__)
#define EACH_NARROW_INTEGER(X, ...) \
	X(char, __VA_ARGS__) X(uchar, __VA_ARGS__) X(short, __VA_ARGS__) X(ushort, __VA_ARGS__)
#define EACH_WIDE_INTEGER(X, ...) \
	X(int, __VA_ARGS__) X(uint, __VA_ARGS__) X(long, __VA_ARGS__) X(ulong, __VA_ARGS__)
#define EACH_INTEGER(X, ...) EACH_NARROW_INTEGER(X, __VA_ARGS__) EACH_WIDE_INTEGER(X, __VA_ARGS__)
#define EACH_TYPE(X, ...) EACH_INTEGER(X, __VA_ARGS__) EACH_REAL(X, __VA_ARGS__)

/* A type's name in PTX, and the constraint for its register. */
#define PTX_char "s8"
#define PTX_uchar "u8"
#define PTX_short "s16"
#define PTX_ushort "u16"
#define PTX_int "s32"
#define PTX_uint "u32"
#define PTX_long "s64"
#define PTX_ulong "u64"
#define PTX_float "f32"
#define PTX_double "f64"
#define REGISTER_char "h"
#define REGISTER_uchar "h"
#define REGISTER_short "h"
#define REGISTER_ushort "h"
#define REGISTER_int "r"
#define REGISTER_uint "r"
#define REGISTER_long "l"
#define REGISTER_ulong "l"
#define REGISTER_float "f"
#define REGISTER_double "d"

/* A list with X applied to the selector of each element. */
#define ELEMENTS(X, f) X(, f)
#define ELEMENTS2(X, f) X(.s0, f), X(.s1, f)
#define ELEMENTS3(X, f) ELEMENTS2(X, f), X(.s2, f)
#define ELEMENTS4(X, f) ELEMENTS3(X, f), X(.s3, f)
#define ELEMENTS8(X, f) ELEMENTS4(X, f), X(.s4, f), X(.s5, f), X(.s6, f), X(.s7, f)
#define ELEMENTS16(X, f)                                                                   \
	ELEMENTS8(X, f), X(.s8, f), X(.s9, f), X(.sa, f), X(.sb, f), X(.sc, f), X(.sd, f), \
		X(.se, f), X(.sf, f)
#define CALL_X(element, f) f(x element)
#define CALL_XY(element, f) f(x element, y element)
#define CALL_XYZ(element, f) f(x element, y element, z element)

/* Define name() of width n, which applies the scalar f() to each element. */
#define MAP_X(n, R, name, f, X)                        \
	BUILTIN R##n name(X##n x)                      \
	{                                              \
		return (R##n)(ELEMENTS##n(CALL_X, f)); \
	}
#define MAP_XY(n, R, name, f, X, Y)                     \
	BUILTIN R##n name(X##n x, Y##n y)               \
	{                                               \
		return (R##n)(ELEMENTS##n(CALL_XY, f)); \
	}
#define MAP_XYZ(n, T, name, f)                           \
	BUILTIN T##n name(T##n x, T##n y, T##n z)        \
	{                                                \
		return (T##n)(ELEMENTS##n(CALL_XYZ, f)); \
	}

/* Begin the definition of a scalar function, and define its vector forms. */
#define UNARY(T, name) EACH_VECTOR(MAP_X, T, name, name, T) BUILTIN T name(T x)
#define BINARY(T, name) EACH_VECTOR(MAP_XY, T, name, name, T, T) BUILTIN T name(T x, T y)
#define TERNARY(T, name) EACH_VECTOR(MAP_XYZ, T, name, name) BUILTIN T name(T x, T y, T z)

#endif
