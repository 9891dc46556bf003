// SPDX-License-Identifier: MIT
/*
 * C11 atomics, and the 64-bit ones of OpenCL 1. Each is a relaxed operation between the fences that
 * its order asks for. Orders and scopes are constants at nearly every call, so the choices fold.
 *
 * LLVM's own atomics have the device's scope, and it finds their address space. Only the scope of
 * all devices needs assembly. A volatile load or store is a relaxed one of that widest scope.
 */
#include "builtins.h"

#define RELAXED memory_order_relaxed
#define SEQ_CST memory_order_seq_cst

HELPER void before(memory_order order, memory_scope scope)
{
	if (order != memory_order_acquire)
		atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, scope);
}

HELPER void after(memory_order order, memory_scope scope)
{
	if (order != RELAXED && order != memory_order_release)
		atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, scope);
}

/* @system is the instruction for all devices, and @operand what it takes. */
#define DEFINE_UPDATE(T, name, builtin, system, operand)                                       \
	HELPER T name(volatile atomic_##T *p, T value, memory_order order, memory_scope scope) \
	{                                                                                      \
		T old;                                                                         \
                                                                                               \
		before(order, scope);                                                          \
		if (scope == memory_scope_all_devices)                                         \
			__asm__ volatile("atom.relaxed.sys." system " %0, [%1], %2;"           \
					 : "=" REGISTER_##T(old)                               \
					 : "l"(p), REGISTER_##T(operand)                       \
					 : "memory");                                          \
		else                                                                           \
			old = builtin((volatile T *)p, value, __ATOMIC_RELAXED);               \
		after(order, scope);                                                           \
		return old;                                                                    \
	}

#define DEFINE_INTEGER(T, bits)                                                                   \
	DEFINE_UPDATE(T, fetch_add, __atomic_fetch_add, "add.u" #bits, value)                     \
	DEFINE_UPDATE(T, fetch_sub, __atomic_fetch_sub, "add.u" #bits, (T)(-(ulong)value))        \
	DEFINE_UPDATE(T, fetch_and, __atomic_fetch_and, "and.b" #bits, value)                     \
	DEFINE_UPDATE(T, fetch_or, __atomic_fetch_or, "or.b" #bits, value)                        \
	DEFINE_UPDATE(T, fetch_xor, __atomic_fetch_xor, "xor.b" #bits, value)                     \
	DEFINE_UPDATE(T, fetch_min, __atomic_fetch_min, "min." PTX_##T, value)                    \
	DEFINE_UPDATE(T, fetch_max, __atomic_fetch_max, "max." PTX_##T, value)                    \
	DEFINE_UPDATE(T, exchange, __atomic_exchange_n, "exch.b" #bits, value)                    \
	HELPER T swap(volatile T *p, T expected, T value, memory_scope scope)                     \
	{                                                                                         \
		if (scope == memory_scope_all_devices)                                            \
			__asm__ volatile("atom.relaxed.sys.cas.b" #bits " %0, [%1], %0, %2;"      \
					 : "+" REGISTER_##T(expected)                             \
					 : "l"(p), REGISTER_##T(value)                            \
					 : "memory");                                             \
		else                                                                              \
			__atomic_compare_exchange_n(p, &expected, value, false, __ATOMIC_RELAXED, \
						    __ATOMIC_RELAXED);                            \
		return expected;                                                                  \
	}
DEFINE_INTEGER(int, 32)
DEFINE_INTEGER(uint, 32)
DEFINE_INTEGER(long, 64)
DEFINE_INTEGER(ulong, 64)

#define DEFINE_REAL(T, Bits)                                                                       \
	HELPER T exchange(volatile atomic_##T *p, T value, memory_order order, memory_scope scope) \
	{                                                                                          \
		return as_##T(                                                                     \
			exchange((volatile atomic_##Bits *)p, as_##Bits(value), order, scope));    \
	}
DEFINE_REAL(float, uint)
DEFINE_REAL(double, ulong)

#define LIST(...) __VA_ARGS__

/* The three forms of a function: with an order and a scope, with an order, and with neither. */
#define DEFINE_FORMS(R, name, f, parameters, arguments)                         \
	BUILTIN R atomic_##name##_explicit(LIST parameters, memory_order order, \
					   memory_scope scope)                  \
	{                                                                       \
		return f(LIST arguments, order, scope);                         \
	}                                                                       \
	BUILTIN R atomic_##name##_explicit(LIST parameters, memory_order order) \
	{                                                                       \
		return f(LIST arguments, order, memory_scope_device);           \
	}                                                                       \
	BUILTIN R atomic_##name(LIST parameters)                                \
	{                                                                       \
		return f(LIST arguments, SEQ_CST, memory_scope_device);         \
	}

#define DEFINE_FETCH(T, Operand, name) \
	DEFINE_FORMS(T, name, name, (volatile atomic_##T * p, Operand value), (p, value))
#define DEFINE_FETCHES(T, Operand)          \
	DEFINE_FETCH(T, Operand, fetch_add) \
	DEFINE_FETCH(T, Operand, fetch_sub) \
	DEFINE_FETCH(T, Operand, fetch_and) \
	DEFINE_FETCH(T, Operand, fetch_or)  \
	DEFINE_FETCH(T, Operand, fetch_xor) \
	DEFINE_FETCH(T, Operand, fetch_min) \
	DEFINE_FETCH(T, Operand, fetch_max)
#define DEFINE_OWN_FETCHES(T, ...) DEFINE_FETCHES(T, T)
EACH_WIDE_INTEGER(DEFINE_OWN_FETCHES)
/* atomic_intptr_t and atomic_uintptr_t also take operands of the other sign. */
DEFINE_FETCHES(long, ulong)
DEFINE_FETCHES(ulong, long)

#define DEFINE_COMPARE(name, T)                                                       \
	BUILTIN bool name##_explicit(volatile atomic_##T *p, T *expected, T value,    \
				     memory_order success, memory_order failure,      \
				     memory_scope scope)                              \
	{                                                                             \
		return compare_exchange(p, expected, value, success, failure, scope); \
	}                                                                             \
	BUILTIN bool name##_explicit(volatile atomic_##T *p, T *expected, T value,    \
				     memory_order success, memory_order failure)      \
	{                                                                             \
		return compare_exchange(p, expected, value, success, failure,         \
					memory_scope_device);                         \
	}                                                                             \
	BUILTIN bool name(volatile atomic_##T *p, T *expected, T value)               \
	{                                                                             \
		return compare_exchange(p, expected, value, SEQ_CST, SEQ_CST,         \
					memory_scope_device);                         \
	}

#define DEFINE_OBJECT(T, Bits)                                                                     \
	HELPER T load(volatile atomic_##T *p, memory_order order, memory_scope scope)              \
	{                                                                                          \
		T value;                                                                           \
                                                                                                   \
		before(order, scope);                                                              \
		value = *(volatile T *)p;                                                          \
		after(order, scope);                                                               \
		return value;                                                                      \
	}                                                                                          \
	HELPER void store(volatile atomic_##T *p, T value, memory_order order, memory_scope scope) \
	{                                                                                          \
		before(order, scope);                                                              \
		*(volatile T *)p = value;                                                          \
	}                                                                                          \
	HELPER bool compare_exchange(volatile atomic_##T *p, T *expected, T value,                 \
				     memory_order success, memory_order failure,                   \
				     memory_scope scope)                                           \
	{                                                                                          \
		Bits wanted = as_##Bits(*expected), old;                                           \
                                                                                                   \
		before(success, scope);                                                            \
		old = swap((volatile Bits *)p, wanted, as_##Bits(value), scope);                   \
		after(failure == RELAXED ? success : failure, scope);                              \
		if (old != wanted)                                                                 \
			*expected = as_##T(old);                                                   \
		return old == wanted;                                                              \
	}                                                                                          \
	BUILTIN void atomic_init(volatile atomic_##T *p, T value)                                  \
	{                                                                                          \
		store(p, value, RELAXED, memory_scope_device);                                     \
	}                                                                                          \
	DEFINE_FORMS(T, load, load, (volatile atomic_##T * p), (p))                                \
	DEFINE_FORMS(void, store, store, (volatile atomic_##T * p, T value), (p, value))           \
	DEFINE_FETCH(T, T, exchange)                                                               \
	DEFINE_COMPARE(atomic_compare_exchange_strong, T)                                          \
	DEFINE_COMPARE(atomic_compare_exchange_weak, T)
DEFINE_OBJECT(int, int)
DEFINE_OBJECT(uint, uint)
DEFINE_OBJECT(long, long)
DEFINE_OBJECT(ulong, ulong)
DEFINE_OBJECT(float, uint)
DEFINE_OBJECT(double, ulong)

DEFINE_FORMS(bool, flag_test_and_set, exchange, (volatile atomic_flag * p), (p, 1))
DEFINE_FORMS(void, flag_clear, store, (volatile atomic_flag * p), (p, 0))

#define DEFINE_ATOM(space, T, name, f, parameters, operand)                                      \
	BUILTIN T atom_##name parameters                                                         \
	{                                                                                        \
		return f((volatile space atomic_##T *)p, operand, RELAXED, memory_scope_device); \
	}
#define DEFINE_BINARY_ATOM(space, T, name, f) \
	DEFINE_ATOM(space, T, name, f, (volatile space T * p, T value), value)
#define DEFINE_ATOMS(space, T)                                           \
	DEFINE_BINARY_ATOM(space, T, add, fetch_add)                     \
	DEFINE_BINARY_ATOM(space, T, sub, fetch_sub)                     \
	DEFINE_BINARY_ATOM(space, T, and, fetch_and)                     \
	DEFINE_BINARY_ATOM(space, T, or, fetch_or)                       \
	DEFINE_BINARY_ATOM(space, T, xor, fetch_xor)                     \
	DEFINE_BINARY_ATOM(space, T, min, fetch_min)                     \
	DEFINE_BINARY_ATOM(space, T, max, fetch_max)                     \
	DEFINE_BINARY_ATOM(space, T, xchg, exchange)                     \
	DEFINE_ATOM(space, T, inc, fetch_add, (volatile space T * p), 1) \
	DEFINE_ATOM(space, T, dec, fetch_sub, (volatile space T * p), 1) \
	BUILTIN T atom_cmpxchg(volatile space T *p, T expected, T value) \
	{                                                                \
		return swap(p, expected, value, memory_scope_device);    \
	}
DEFINE_ATOMS(global, long)
DEFINE_ATOMS(global, ulong)
DEFINE_ATOMS(local, long)
DEFINE_ATOMS(local, ulong)
