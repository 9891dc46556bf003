// SPDX-License-Identifier: MIT
/* Tensor maps. The two APIs give the same number to the same type of element. */
#include "libgpu/cuda/driver/driver.h"

static CUresult check_map(const CUtensorMap *map)
{
	return map && (u64)map % alignof(gpu_tensor_map) == 0 ? CUDA_SUCCESS :
								CUDA_ERROR_INVALID_VALUE;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
				void *base, const cuuint64_t *size, const cuuint64_t *stride,
				const cuuint32_t *box, const cuuint32_t *step,
				CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
				CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
	gpu_tensor tensor = { .base = base, .element = (gpu_element)type, .rank = rank };

	TRY(check_map(map));
	if (rank > GPU_TENSOR_MAX_RANK || !size || (!stride && rank > 1) || !box || !step ||
	    interleave > CU_TENSOR_MAP_INTERLEAVE_32B || swizzle > CU_TENSOR_MAP_SWIZZLE_128B ||
	    promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B ||
	    fill > CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA)
		return CUDA_ERROR_INVALID_VALUE;
	for (u32 i = 0; i < rank; i++) {
		tensor.size[i] = size[i];
		tensor.box[i] = box[i];
		tensor.step[i] = step[i];
		if (i)
			tensor.stride[i - 1] = stride[i - 1];
	}
	tensor.interleave = 16 * interleave;
	tensor.swizzle = swizzle ? 16 << swizzle : 0;
	tensor.pads_with_nan = fill;
	return result_of(gpu_tensor_encode(&tensor, (gpu_tensor_map *)map));
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *base)
{
	TRY((u64)base % 16 ? CUDA_ERROR_INVALID_VALUE : check_map(map));
	((gpu_tensor_map *)map)->base = base;
	return CUDA_SUCCESS;
}
