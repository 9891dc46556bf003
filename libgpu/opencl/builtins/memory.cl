// SPDX-License-Identifier: MIT
/* Fences, barriers, address spaces, and the copies that libclc lacks. */
#include "builtins.h"

#define FENCE(order, scope)                                                      \
	do {                                                                     \
		if (scope == memory_scope_all_devices)                           \
			__asm__ volatile("fence." order ".sys;" : : : "memory"); \
		else if (scope == memory_scope_device)                           \
			__asm__ volatile("fence." order ".gpu;" : : : "memory"); \
		else                                                             \
			__asm__ volatile("fence." order ".cta;" : : : "memory"); \
	} while (0)

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order,
				    memory_scope scope)
{
	/* Nobody outside the group sees its local memory. */
	if (flags == CLK_LOCAL_MEM_FENCE)
		scope = memory_scope_work_group;
	if (order == memory_order_seq_cst)
		FENCE("sc", scope);
	else if (order != memory_order_relaxed)
		FENCE("acq_rel", scope);
}

/* Programs from before OpenCL 2.0 pass data between groups with these. */
#define DEFINE_FENCE(name, order)                                          \
	BUILTIN void name(cl_mem_fence_flags flags)                        \
	{                                                                  \
		atomic_work_item_fence(flags, order, memory_scope_device); \
	}
DEFINE_FENCE(mem_fence, memory_order_acq_rel)
DEFINE_FENCE(read_mem_fence, memory_order_acquire)
DEFINE_FENCE(write_mem_fence, memory_order_release)

/* The instructions order memory among the threads that meet there. A wider scope takes fences. */
#define DEFINE_BARRIER(name, instruction)                                                      \
	COLLECTIVE BUILTIN void name(cl_mem_fence_flags flags, memory_scope scope)             \
	{                                                                                      \
		bool wide = scope == memory_scope_device || scope == memory_scope_all_devices; \
                                                                                               \
		if (wide)                                                                      \
			atomic_work_item_fence(flags, memory_order_release, scope);            \
		instruction;                                                                   \
		if (wide)                                                                      \
			atomic_work_item_fence(flags, memory_order_acquire, scope);            \
	}                                                                                      \
	COLLECTIVE BUILTIN void name(cl_mem_fence_flags flags)                                 \
	{                                                                                      \
		name(flags, memory_scope_work_group);                                          \
	}
DEFINE_BARRIER(work_group_barrier, __syncthreads())
DEFINE_BARRIER(sub_group_barrier, __nvvm_bar_warp_sync(~0u))

/* clang turns to_global() and its kin into calls of these. */
#define DEFINE_TO_SPACE(space, ptx)                                                         \
	__attribute__((always_inline)) space void *__to_##space(void *p)                    \
	{                                                                                   \
		return p && __nvvm_isspacep_##ptx((private void *)p) ? (space void *)p : 0; \
	}
DEFINE_TO_SPACE(global, global)
DEFINE_TO_SPACE(local, shared)
DEFINE_TO_SPACE(private, local)

BUILTIN cl_mem_fence_flags get_fence(const void *p)
{
	return __nvvm_isspacep_shared((private const void *)p) ? CLK_LOCAL_MEM_FENCE :
								 CLK_GLOBAL_MEM_FENCE;
}

BUILTIN cl_mem_fence_flags get_fence(void *p)
{
	return get_fence((const void *)p);
}

/* A vector of three is copied as one of four. */
#define DEFINE_COPY(T, to_space, from_space)                                                       \
	BUILTIN event_t async_work_group_copy(to_space T##3 * to, const from_space T##3 * from,    \
					      size_t count, event_t event)                         \
	{                                                                                          \
		return async_work_group_strided_copy(to, from, count, 1, event);                   \
	}                                                                                          \
	BUILTIN event_t async_work_group_strided_copy(to_space T##3 * to,                          \
						      const from_space T##3 * from, size_t count,  \
						      size_t stride, event_t event)                \
	{                                                                                          \
		return async_work_group_strided_copy(                                              \
			(to_space T##4 *)to, (const from_space T##4 *)from, count, stride, event); \
	}
#define DEFINE_COPIES(T, ...)                                      \
	DEFINE_COPY(T, local, global)                              \
	DEFINE_COPY(T, global, local)                              \
	BUILTIN void prefetch(const global T##3 * p, size_t count) \
	{                                                          \
		prefetch((const global T##4 *)p, count);           \
	}
EACH_TYPE(DEFINE_COPIES)
