// SPDX-License-Identifier: MIT
/* The little of SPIR-V that the driver reads itself: its framing, and specialisation constants. */
#include "libgpu/opencl/build.h"

enum {
	MAGIC = 0x07230203,
	HEADER_WORDS = 5,
	OP_MEMORY_MODEL = 14,
	OP_TYPE_INT = 21,
	OP_TYPE_FLOAT = 22,
	OP_SPEC_CONSTANT_TRUE = 48,
	OP_SPEC_CONSTANT_FALSE = 49,
	OP_SPEC_CONSTANT = 50,
	OP_DECORATE = 71,
	DECORATION_SPEC_ID = 1,
	ADDRESSING_PHYSICAL_64 = 2,
};

static u32 length_of(const u32 *instruction)
{
	return *instruction >> 16;
}

/* The first instruction from @at on with this opcode, @words or more, and @value at @place. */
static u32 *find(const u32 *at, const u32 *end, u16 opcode, u32 words, u32 place, u32 value)
{
	for (; at < end; at += length_of(at))
		if ((u16)*at == opcode && length_of(at) >= words && at[place] == value)
			return (u32 *)at;
	return NULL;
}

bool spirv_is_whole(const void *module, size_t size)
{
	const u32 *words = module;
	size_t count = size / sizeof(*words), at = HEADER_WORDS;

	if (size % sizeof(*words) || count <= HEADER_WORDS || *words != MAGIC)
		return false;
	while (at < count && length_of(&words[at]))
		at += length_of(&words[at]);
	return at == count && find(words + HEADER_WORDS, words + count, OP_MEMORY_MODEL, 3, 1,
				   ADDRESSING_PHYSICAL_64);
}

static cl_int set_constant(u32 *start, u32 *end, u32 result, const void *value, size_t size)
{
	u32 *truth = find(start, end, OP_SPEC_CONSTANT_TRUE, 3, 2, result) ?:
			     find(start, end, OP_SPEC_CONSTANT_FALSE, 3, 2, result);
	u32 *number = find(start, end, OP_SPEC_CONSTANT, 4, 2, result), *type;

	if (truth && size == 1) {
		*(u16 *)truth = *(const u8 *)value ? OP_SPEC_CONSTANT_TRUE : OP_SPEC_CONSTANT_FALSE;
		return CL_SUCCESS;
	}
	if (!number)
		return truth ? CL_INVALID_VALUE : CL_INVALID_SPEC_ID;
	type = find(start, end, OP_TYPE_INT, 3, 1, number[1]) ?:
		       find(start, end, OP_TYPE_FLOAT, 3, 1, number[1]);
	if (!type || size != type[2] / 8 || size > (length_of(number) - 3) * sizeof(u32))
		return CL_INVALID_VALUE;
	number[3] = 0;
	memcpy(&number[3], value, size);
	return CL_SUCCESS;
}

cl_int spirv_specialise(void *module, size_t size, u32 id, const void *value, size_t value_size)
{
	u32 *start = (u32 *)module + HEADER_WORDS, *end = (u32 *)module + size / sizeof(u32);
	cl_int error = CL_INVALID_SPEC_ID;

	for (u32 *at = start; (at = find(at, end, OP_DECORATE, 4, 3, id)); at += length_of(at))
		if (at[2] == DECORATION_SPEC_ID)
			error = value ? set_constant(start, end, at[1], value, value_size) :
					CL_INVALID_VALUE;
	return error;
}
