// SPDX-License-Identifier: MIT
/* All that compiled code may call. LLVM itself may turn code into the C library's functions here.
 */
#include <string.h>

#include "firmware/cpu/ptx/runtime/abi.h"
#include "firmware/cpu/ptx/runtime/matrix.h"
#include "firmware/cpu/ptx/runtime/texture.h"
#include "firmware/cpu/ptx/runtime/watch.h"

#define SYMBOL(name) { #name, name }

const void *ptx_runtime_symbol(const char *name)
{
	static const struct {
		const char *name;
		const void *address;
	} symbols[] = {
		SYMBOL(ptx_rt_fault),
		SYMBOL(ptx_rt_service),
		SYMBOL(ptx_rt_nanoseconds),
		SYMBOL(ptx_rt_add_later),
		SYMBOL(ptx_rt_blocks),
		SYMBOL(ptx_rt_split),
		SYMBOL(ptx_rt_yield),
		SYMBOL(ptx_rt_barrier),
		SYMBOL(ptx_rt_meet),
		SYMBOL(ptx_rt_watch),
		SYMBOL(ptx_rt_texture),
		SYMBOL(ptx_matrix_move),
		SYMBOL(ptx_matrix_move_strided),
		SYMBOL(ptx_matrix_multiply),
		SYMBOL(ptx_matrix_multiply_quads),
		SYMBOL(memcpy),
		SYMBOL(memmove),
		SYMBOL(memset),
	};

	for (u32 i = 0; i < ARRAY_SIZE(symbols); i++)
		if (!strcmp(symbols[i].name, name))
			return symbols[i].address;
	return NULL;
}
