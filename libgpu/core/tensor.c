// SPDX-License-Identifier: MIT
/* Tensor maps. Each field is where ptxas puts it for tensormap.replace, and the rest is zero. */
#include <string.h>

#include "libgpu/core/status.h"

enum {
	ALIGN = 16,
	MAX_BOX = 256,
	MAX_STEP = 8,
	STRIDE_BITS = 40,
};

struct tensor_map {
	u64 base;
	u32 : 4, last_dimension : 3, element : 4, interleave : 2, swizzle : 2, pads_with_nan : 1,
		is_tf32 : 1;
	u32 stride_low[GPU_TENSOR_MAX_RANK - 1]; /* in units of ALIGN */
	u32 stride_high; /* 4 bits of each */
	u32 last_index[GPU_TENSOR_MAX_RANK];
	u16 steps; /* 3 bits for each, less one */
	u8 unused;
	u8 last_in_box[GPU_TENSOR_MAX_RANK];
};

static const struct {
	u8 size, code;
} elements[] = {
	[GPU_ELEMENT_U8] = { 1, 0 },	   [GPU_ELEMENT_U16] = { 2, 1 },
	[GPU_ELEMENT_U32] = { 4, 2 },	   [GPU_ELEMENT_S32] = { 4, 3 },
	[GPU_ELEMENT_U64] = { 8, 4 },	   [GPU_ELEMENT_S64] = { 8, 5 },
	[GPU_ELEMENT_F16] = { 2, 6 },	   [GPU_ELEMENT_F32] = { 4, 7 },
	[GPU_ELEMENT_F64] = { 8, 9 },	   [GPU_ELEMENT_BF16] = { 2, 10 },
	[GPU_ELEMENT_F32_FTZ] = { 4, 8 },  [GPU_ELEMENT_TF32] = { 4, 7 },
	[GPU_ELEMENT_TF32_FTZ] = { 4, 8 },
};

/* What is wrong with it, or NULL. */
static const char *find_flaw(const gpu_tensor *tensor)
{
	u32 interleave = tensor->interleave, swizzle = tensor->swizzle, align = interleave ?: ALIGN;
	u64 row;

	if (tensor->element >= ARRAY_SIZE(elements) ||
	    (tensor->pads_with_nan && tensor->element < GPU_ELEMENT_F16))
		return "type of element";
	if ((interleave && interleave != 16 && interleave != 32) ||
	    (swizzle && swizzle != 32 && swizzle != 64 && swizzle != 128) ||
	    (interleave == 32 && swizzle != 32))
		return "interleave and swizzle";
	if (tensor->rank < (interleave ? 3 : 1) || tensor->rank > GPU_TENSOR_MAX_RANK)
		return "rank";
	if ((u64)tensor->base % align)
		return "address";
	for (u32 i = 0; i < tensor->rank; i++) {
		if (tensor->size[i] - 1 > UINT32_MAX)
			return "size";
		if (tensor->box[i] - 1 >= MAX_BOX || tensor->step[i] - 1 >= MAX_STEP)
			return "box or step";
		if (i && (tensor->stride[i - 1] % align || tensor->stride[i - 1] >> STRIDE_BITS))
			return "stride";
	}
	row = tensor->box[0] * elements[tensor->element].size;
	return !interleave && (row % ALIGN || (swizzle && row > swizzle)) ? "width of box" : NULL;
}

gpu_status gpu_tensor_encode(const gpu_tensor *tensor, gpu_tensor_map *result)
{
	struct tensor_map *map = (struct tensor_map *)result;
	const char *flaw;

	if (!tensor || !result)
		return status_null(tensor ? "map" : "tensor");
	flaw = find_flaw(tensor);
	if (flaw)
		return diag(GPU_ERROR_INVALID_VALUE, "a tensor map cannot have that %s", flaw);
	memset(result, 0, sizeof(*result));
	map->base = (u64)tensor->base;
	map->last_dimension = tensor->rank - 1;
	map->element = elements[tensor->element].code;
	map->is_tf32 = tensor->element >= GPU_ELEMENT_TF32;
	map->interleave = tensor->interleave / 16;
	map->swizzle = __builtin_ffs(tensor->swizzle / 32);
	map->pads_with_nan = tensor->pads_with_nan;
	for (u32 i = 0; i < tensor->rank; i++) {
		map->last_index[i] = tensor->size[i] - 1;
		map->last_in_box[i] = tensor->box[i] - 1;
		map->steps |= (tensor->step[i] - 1) << 3 * i;
	}
	for (u32 i = 0; i + 1 < tensor->rank; i++) {
		map->stride_low[i] = tensor->stride[i] / ALIGN;
		map->stride_high |= tensor->stride[i] / ALIGN >> 32 << 4 * i;
	}
	return GPU_OK;
}
