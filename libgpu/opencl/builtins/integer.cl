// SPDX-License-Identifier: MIT
#include "builtins.h"

#define DEFINE_MISSING(T, Unsigned)                                     \
	UNARY(T, ctz)                                                   \
	{                                                               \
		return __builtin_ctzg((Unsigned)x, 8 * (int)sizeof(T)); \
	}                                                               \
	TERNARY(T, mad_hi)                                              \
	{                                                               \
		return (ulong)mul_hi(x, y) + z;                         \
	}
#define DEFINE_BOTH_SIGNS(T) DEFINE_MISSING(T, u##T) DEFINE_MISSING(u##T, u##T)
DEFINE_BOTH_SIGNS(char)
DEFINE_BOTH_SIGNS(short)
DEFINE_BOTH_SIGNS(int)
DEFINE_BOTH_SIGNS(long)

/* Beyond 24 bits the result is the implementation's choice, and the card has no faster multiply. */
#define DEFINE_24(T)                          \
	BINARY(T, mul24)                      \
	{                                     \
		return (uint)x * (uint)y;     \
	}                                     \
	TERNARY(T, mad24)                     \
	{                                     \
		return (uint)x * (uint)y + z; \
	}
DEFINE_24(int)
DEFINE_24(uint)

BINARY(long, mul_hi)
{
	return (__int128)x * y >> 64;
}

BINARY(ulong, mul_hi)
{
	return (unsigned __int128)x * y >> 64;
}

/* libclc's sub_sat() takes 0 less the least number for an underflow. Its rotate() tests for 0. */
#define DEFINE_WIDE(T, bits)                                \
	BINARY(T, sub_sat)                                  \
	{                                                   \
		return __builtin_elementwise_sub_sat(x, y); \
	}                                                   \
	BINARY(T, rotate)                                   \
	{                                                   \
		return __builtin_rotateleft##bits(x, y);    \
	}
DEFINE_WIDE(int, 32)
DEFINE_WIDE(uint, 32)
DEFINE_WIDE(long, 64)
DEFINE_WIDE(ulong, 64)
