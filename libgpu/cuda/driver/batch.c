// SPDX-License-Identifier: MIT
/* Copies that come in lists. Each becomes an ordinary copy. */
#include <stdckdint.h>

#include "libgpu/cuda/driver/array.h"
#include "libgpu/cuda/driver/memory.h"

bool batch_runs_are_valid(const size_t *firsts, size_t runs, size_t count)
{
	if (!firsts || !runs || firsts[0] || firsts[runs - 1] >= count)
		return false;
	for (size_t i = 1; i < runs; i++)
		if (firsts[i] <= firsts[i - 1])
			return false;
	return true;
}

static CUresult check_manner(CUmemcpySrcAccessOrder order, unsigned int flags)
{
	return order && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY &&
			       !(flags & ~CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE) ?
		       CUDA_SUCCESS :
		       CUDA_ERROR_INVALID_VALUE;
}

/* A copy has read pageable memory when it returns. Any other source needs a wait for that. */
static bool is_read_late(CUmemcpySrcAccessOrder order, CUdeviceptr from)
{
	gpu_memory_info info;

	return order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL &&
	       !gpu_memory_describe((void *)from, &info);
}

static CUresult begin(CUstream handle, const void *list, size_t count, size_t *failed)
{
	*failed = SIZE_MAX;
	TRY(check_initialized());
	return handle == CU_STREAM_LEGACY || !list || !count ? CUDA_ERROR_INVALID_VALUE :
							       CUDA_SUCCESS;
}

static CUresult end(CUstream handle, bool wait, size_t *failed)
{
	*failed = SIZE_MAX;
	return wait ? cuStreamSynchronize(handle) : CUDA_SUCCESS;
}

static CUresult copy_all(CUstream handle, const CUdeviceptr *to, const CUdeviceptr *from,
			 const size_t *sizes, size_t count, const CUmemcpyAttributes *manners,
			 const size_t *firsts, size_t runs, size_t *failed)
{
	bool wait = false;

	TRY(begin(handle, sizes, count, failed));
	if (!to || !from || !manners || !batch_runs_are_valid(firsts, runs, count))
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t run = 0; run < runs; run++)
		TRY(check_manner(manners[run].srcAccessOrder, manners[run].flags));
	for (size_t i = 0, run = 0; i < count; i++) {
		run += run + 1 < runs && i == firsts[run + 1];
		*failed = i;
		TRY(heddle_copy(handle, (void *)to[i], (void *)from[i], sizes[i], COPY_ASYNC));
		wait = wait || is_read_late(manners[run].srcAccessOrder, from[i]);
	}
	return end(handle, wait, failed);
}

#define LIST_PARAMS                                                      \
	CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, \
		CUmemcpyAttributes *manners, size_t *firsts, size_t runs

DRIVER_TWINS(cuMemcpyBatchAsync, _ptsz, (LIST_PARAMS, size_t *failed, CUstream stream),
	     copy_all(or_default(stream), to, from, sizes, count, manners, firsts, runs,
		      failed ?: &(size_t){}))
DRIVER_TWINS(cuMemcpyBatchAsync_v2, _ptsz, (LIST_PARAMS, CUstream stream),
	     copy_all(or_default(stream), to, from, sizes, count, manners, firsts, runs,
		      &(size_t){}))

/* Two arrays must agree. Between pointers, an element is a byte. */
static CUresult find_element(const CUmemcpy3DOperand *side, size_t *size)
{
	gpu_array_info info;

	if (side->type == CU_MEMCPY_OPERAND_TYPE_POINTER)
		return CUDA_SUCCESS;
	if (side->type != CU_MEMCPY_OPERAND_TYPE_ARRAY)
		return CUDA_ERROR_INVALID_VALUE;
	TRY(array_describe(side->op.array.array, false, &info));
	if (*size && *size != gpu_format_size(info.format))
		return CUDA_ERROR_INVALID_VALUE;
	*size = gpu_format_size(info.format);
	return CUDA_SUCCESS;
}

static CUresult box_of(const CUmemcpy3DOperand *side, CUextent3D extent, size_t element,
		       gpu_box *box)
{
	CUoffset3D at = side->op.array.offset;
	size_t length = side->op.ptr.rowLength ?: extent.width;
	size_t height = side->op.ptr.layerHeight ?: extent.height;
	size_t row, plane, x;

	if (side->type == CU_MEMCPY_OPERAND_TYPE_ARRAY)
		return ckd_mul(&x, at.x, element) ?
			       CUDA_ERROR_INVALID_VALUE :
			       array_box(side->op.array.array, x, at.y, at.z, box);
	if (length < extent.width || height < extent.height || ckd_mul(&row, length, element) ||
	    ckd_mul(&plane, row, height))
		return CUDA_ERROR_INVALID_VALUE;
	*box = (gpu_box){ (void *)side->op.ptr.ptr, row, plane };
	return CUDA_SUCCESS;
}

static CUresult copy_one_box(CUstream handle, const CUDA_MEMCPY3D_BATCH_OP *op)
{
	gpu_extent extent = { 0, op->extent.height, op->extent.depth };
	size_t element = 0;
	gpu_box to, from;

	TRY(check_manner(op->srcAccessOrder, op->flags));
	TRY(find_element(&op->src, &element) ?: find_element(&op->dst, &element));
	element = element ?: 1;
	if (ckd_mul(&extent.width, op->extent.width, element) || !extent.width || !extent.rows ||
	    !extent.planes)
		return CUDA_ERROR_INVALID_VALUE;
	TRY(box_of(&op->dst, op->extent, element, &to));
	TRY(box_of(&op->src, op->extent, element, &from));
	return copy_in_stream(handle, &to, &from, extent, COPY_ASYNC);
}

static CUresult copy_all_boxes(CUstream handle, const CUDA_MEMCPY3D_BATCH_OP *ops, size_t count,
			       unsigned long long flags, size_t *failed)
{
	bool wait = false;

	TRY(begin(handle, ops, count, failed));
	if (flags)
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < count; i++) {
		*failed = i;
		TRY(copy_one_box(handle, &ops[i]));
		wait = wait || (ops[i].src.type == CU_MEMCPY_OPERAND_TYPE_POINTER &&
				is_read_late(ops[i].srcAccessOrder, ops[i].src.op.ptr.ptr));
	}
	return end(handle, wait, failed);
}

DRIVER_TWINS(cuMemcpy3DBatchAsync, _ptsz,
	     (size_t count, CUDA_MEMCPY3D_BATCH_OP *ops, size_t *failed, unsigned long long flags,
	      CUstream stream),
	     copy_all_boxes(or_default(stream), ops, count, flags, failed ?: &(size_t){}))
DRIVER_TWINS(cuMemcpy3DBatchAsync_v2, _ptsz,
	     (size_t count, CUDA_MEMCPY3D_BATCH_OP *ops, unsigned long long flags, CUstream stream),
	     copy_all_boxes(or_default(stream), ops, count, flags, &(size_t){}))
