// SPDX-License-Identifier: MIT
/* The compiler replaces these answers when a build option says otherwise. */
#include "builtins.h"

/* -cl-denorms-are-zero */
__attribute__((always_inline)) bool __heddle_flushes_denormals(void)
{
	return false;
}

/* -cl-fast-relaxed-math and -cl-unsafe-math-optimizations */
__attribute__((always_inline)) bool __heddle_relaxes_math(void)
{
	return false;
}

/* -cl-fp32-correctly-rounded-divide-sqrt */
__attribute__((always_inline)) bool __heddle_rounds_roots(void)
{
	return false;
}
