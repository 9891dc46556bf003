// SPDX-License-Identifier: MIT
/*
 * The work-item functions: the hardware's registers, and the corrections of ../binary.h.
 *
 * Most kernels keep only 32 bits of an id. Each result is therefore made as two halves, so that
 * the high one is simply dropped and the low one is the 32-bit arithmetic that CUDA has.
 */
#include "libgpu/opencl/builtins/builtins.h"
#include "libgpu/opencl/correction.h"

/* The compiler replaces these. The second gives 0 in a plain launch, and otherwise @value. */
__attribute__((const)) ulong __heddle_correction(uint which);
__attribute__((const)) uint __heddle_unless_plain(uint value);

#define CHOOSE(d, x, y, z, beyond) (d == 0 ? (x) : d == 1 ? (y) : d == 2 ? (z) : (beyond))
#define REGISTER(name, beyond)                                            \
	HELPER uint name(uint d)                                          \
	{                                                                 \
		return CHOOSE(d, __nvvm_read_ptx_sreg_##name##_x(),       \
			      __nvvm_read_ptx_sreg_##name##_y(),          \
			      __nvvm_read_ptx_sreg_##name##_z(), beyond); \
	}

REGISTER(tid, 0)
REGISTER(ntid, 1)
REGISTER(ctaid, 0)
REGISTER(nctaid, 1)

/* a * b + c, and a correction. */
HELPER size_t corrected(uint a, uint b, uint c, uint first, uint d)
{
	ulong by = CHOOSE(d, __heddle_correction(first), __heddle_correction(first + 1),
			  __heddle_correction(first + 2), 0);
	uint low = a * b + c + __heddle_unless_plain(by);
	uint high = __heddle_unless_plain(((ulong)a * b + c + by) >> 32);

	return (ulong)high << 32 | low;
}

BUILTIN uint get_work_dim(void)
{
	return __heddle_correction(CORRECT_DIMENSIONS);
}

BUILTIN size_t get_local_id(uint d)
{
	return tid(d);
}

BUILTIN size_t get_local_size(uint d)
{
	return ntid(d);
}

BUILTIN size_t get_enqueued_local_size(uint d)
{
	return (uint)corrected(0, 0, ntid(d), CORRECT_ENQUEUED_SIZE, d);
}

BUILTIN size_t get_group_id(uint d)
{
	return corrected(0, 0, ctaid(d), CORRECT_GROUP_ID, d);
}

BUILTIN size_t get_num_groups(uint d)
{
	return corrected(0, 0, nctaid(d), CORRECT_GROUPS, d);
}

BUILTIN size_t get_global_id(uint d)
{
	return corrected(ctaid(d), ntid(d), tid(d), CORRECT_GLOBAL_ID, d);
}

BUILTIN size_t get_global_size(uint d)
{
	return corrected(nctaid(d), ntid(d), 0, CORRECT_GLOBAL_SIZE, d);
}

BUILTIN size_t get_global_offset(uint d)
{
	return corrected(0, 0, 0, CORRECT_OFFSET, d);
}

BUILTIN size_t get_local_linear_id(void)
{
	return (tid(2) * ntid(1) + tid(1)) * ntid(0) + tid(0);
}

HELPER size_t place(uint d)
{
	return get_global_id(d) - get_global_offset(d);
}

BUILTIN size_t get_global_linear_id(void)
{
	return (place(2) * get_global_size(1) + place(1)) * get_global_size(0) + place(0);
}
