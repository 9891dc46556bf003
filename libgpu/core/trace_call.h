/* SPDX-License-Identifier: MIT */
/*
 * The wrappers through which API calls are traced and logged. The build renames each exported
 * function F to F.body, and trace_calls.sh writes a WRAP() that takes its place. So no entry point
 * has a hook, none can lack one, and a call that nobody watches pays for one test and a jump.
 *
 * Only a thread's outermost call is watched: what it makes of the layers below is not the
 * program's doing.
 */
#ifndef LIBGPU_CORE_TRACE_CALL_H
#define LIBGPU_CORE_TRACE_CALL_H

#include <stdatomic.h>

#include "libgpu/util/util.h"

enum {
	CALLS_TRACED = 1 << 0,
	CALLS_LOGGED = 1 << 1,
};

struct call_site {
	const char *name;
	_Atomic u32 trace_name;
};

enum value_kind {
	VALUE_UNSIGNED,
	VALUE_SIGNED,
	VALUE_POINTER,
	VALUE_STRING,
	VALUE_REAL,
	VALUE_WORDS,
};

struct call_value {
	const char *name;
	const void *at;
	size_t size;
	enum value_kind kind;
};

/* The front ends are libraries of their own. */
#pragma GCC visibility push(default)
extern u8 heddle_calls_watched;
/* False inside another call. Otherwise heddle_call_end() must follow. */
bool heddle_call_begin(struct call_site *site);
void heddle_call_end(s32 result);
/* The first value is the result, and the others are the arguments. */
void heddle_call_log(const struct call_site *site, const struct call_value *values, size_t count);
#pragma GCC visibility pop

#define SAME_CLASS(value, model) (__builtin_classify_type(value) == __builtin_classify_type(model))
/* clang-format off */
#define VALUE_KIND(value)							\
	_Generic(value,								\
		 const char *: VALUE_STRING,					\
		 int: VALUE_SIGNED,						\
		 long: VALUE_SIGNED,						\
		 default: SAME_CLASS(value, 0) ? VALUE_UNSIGNED :		\
			  SAME_CLASS(value, NULL) ? VALUE_POINTER :		\
			  SAME_CLASS(value, 0.0) ? VALUE_REAL : VALUE_WORDS)
#define CALL_VALUE(value) { #value, &(value), sizeof(value), VALUE_KIND(value) }
/* clang-format on */

/* 0 for a result that is no status. */
static inline s32 call_status(const struct call_value *result)
{
	return result->size == sizeof(s32) ? *(const s32 *)result->at : 0;
}

/* The last arguments are a CALL_VALUE() for each parameter. */
#define WRAP(type, name, params, args, ...)                                                    \
	__asm__(".hidden " #name ".body");                                                     \
	__attribute__((visibility("hidden"))) type body_##name params __asm__(#name ".body");  \
	__attribute__((visibility("default"))) type wrap_##name params __asm__(#name);         \
	static __attribute__((noinline)) type watch_##name params                              \
	{                                                                                      \
		static struct call_site site_ = { #name, 0 };                                  \
		bool outermost_ = heddle_call_begin(&site_);                                   \
		type result_ = body_##name args;                                               \
                                                                                               \
		if (outermost_)                                                                \
			heddle_call_end(call_status(&(struct call_value)CALL_VALUE(result_))); \
		if (outermost_ && heddle_calls_watched & CALLS_LOGGED) {                       \
			struct call_value values_[] = { CALL_VALUE(result_), __VA_ARGS__ };    \
			heddle_call_log(&site_, values_, ARRAY_SIZE(values_));                 \
		}                                                                              \
		return result_;                                                                \
	}                                                                                      \
	type wrap_##name params                                                                \
	{                                                                                      \
		if (__builtin_expect(heddle_calls_watched, 0))                                 \
			return watch_##name args;                                              \
		return body_##name args;                                                       \
	}

#endif
