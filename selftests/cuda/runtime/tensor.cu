// SPDX-License-Identifier: MIT
/* Tensor maps, as the hardware reads them. */
#include <cuda.h>
#include <cuda/ptx>
#include <math.h>

#include "selftests/cuda/runtime/patience.cuh"
#include "selftests/cuda/support.h"

namespace ptx = cuda::ptx;

enum {
	WIDTH = 40,
	PITCH = 48,
	HEIGHT = 20,
	DEPTH = 3,
	BOX_WIDTH = 32,
	BOX_HEIGHT = 8,
	BOX = BOX_WIDTH * BOX_HEIGHT * 2,
};

static __device__ void fetch(const CUtensorMap *map, int3 corner, float *out)
{
	__shared__ alignas(1024) float box[BOX];
	__shared__ uint64_t arrived;
	int at[] = { corner.x, corner.y, corner.z };

	ptx::mbarrier_init(&arrived, 1);
	ptx::fence_proxy_async();
	ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
				       &arrived, sizeof(box));
	ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, box, map, at, &arrived);
	spin_until([] { return ptx::mbarrier_try_wait_parity(&arrived, 0); });
	memcpy(out, box, sizeof(box));
}

__global__ void fetch_by_value(const __grid_constant__ CUtensorMap map, int3 corner, float *out)
{
	fetch(&map, corner, out);
}

__global__ void fetch_by_pointer(const CUtensorMap *map, int3 corner, float *out)
{
	fetch(map, corner, out);
}

struct options {
	unsigned int width = BOX_WIDTH, row_step = 1;
	CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
	bool nan = false;
};

static CUresult encode(CUtensorMap *map, float *base, options options)
{
	cuuint64_t size[] = { WIDTH, HEIGHT, DEPTH }, stride[] = { PITCH * 4, PITCH * 4 * HEIGHT };
	cuuint32_t box[] = { options.width, BOX_HEIGHT * options.row_step, 2 };
	cuuint32_t step[] = { 1, options.row_step, 1 };

	return cuTensorMapEncodeTiled(map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 3, base, size, stride,
				      box, step, CU_TENSOR_MAP_INTERLEAVE_NONE, options.swizzle,
				      CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
				      (CUtensorMapFloatOOBfill)options.nan);
}

/* Each element is its index, plus one. */
static float *new_array(size_t count)
{
	float *array;

	OK(cudaMallocHost(&array, count * sizeof(*array)));
	for (size_t i = 0; i < count; i++)
		array[i] = i + 1;
	return array;
}

static void need_tensor_copies(void)
{
	int supported;

	OK(cuDeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, 0));
	if (!supported)
		test_skip("the device has no tensor copies");
}

TEST(impossible_tensor_maps_are_refused)
{
	float *array = new_array(4);
	CUtensorMap map;

	EXPECT(encode(&map, array, {}), CUDA_SUCCESS);
	EXPECT(encode(&map, array + 1, {}), CUDA_ERROR_INVALID_VALUE);
	EXPECT(encode(&map, array, { 3 }), CUDA_ERROR_INVALID_VALUE);
	EXPECT(encode(&map, array, { 260 }), CUDA_ERROR_INVALID_VALUE);
	EXPECT(encode(&map, array, { 32, 9 }), CUDA_ERROR_INVALID_VALUE);
	EXPECT(encode(&map, array, { 32, 1, CU_TENSOR_MAP_SWIZZLE_64B }), CUDA_ERROR_INVALID_VALUE);
}

TEST(a_box_is_stepped_swizzled_and_padded)
{
	float *array = new_array(PITCH * HEIGHT * DEPTH), *out = new_array(BOX);
	CUtensorMap map;

	need_tensor_copies();
	for (options options :
	     { ::options{}, { BOX_WIDTH, 2, CU_TENSOR_MAP_SWIZZLE_128B, true } }) {
		OK(encode(&map, array, options));
		fetch_by_value<<<1, 1>>>(map, make_int3(12, 14, 1), out);
		OK(cudaDeviceSynchronize());
		for (int i = 0; i < BOX; i++) {
			int row = i / BOX_WIDTH, x = 12 + i % BOX_WIDTH, z = 1 + row / BOX_HEIGHT;
			int y = 14 + row % BOX_HEIGHT * options.row_step;
			float got = out[options.swizzle ? i ^ row % 8 * 4 : i];

			if (x < WIDTH && y < HEIGHT)
				CHECK_EQ(got, (z * HEIGHT + y) * PITCH + x + 1);
			else
				CHECK(options.nan ? isnan(got) : got == 0);
		}
	}
}

/* The GPU caches maps by their address. */
TEST(a_launch_sees_its_own_map)
{
	const int launches = 3000, kinds = 7;
	float *array = new_array(PITCH * HEIGHT * DEPTH + 4 * kinds), *outs, got;
	CUtensorMap map, *stored;

	need_tensor_copies();
	OK(cudaMalloc(&outs, launches * BOX * sizeof(*outs)));
	OK(cudaMalloc(&stored, sizeof(*stored)));
	OK(encode(&map, array, {}));
	for (int i = 0; i < launches; i++) {
		OK(cuTensorMapReplaceAddress(&map, array + 4 * (i % kinds)));
		if (i < launches - 200) {
			fetch_by_value<<<1, 1>>>(map, make_int3(0, 0, 0), outs + i * BOX);
			continue;
		}
		OK(cudaMemcpy(stored, &map, sizeof(map), cudaMemcpyDefault));
		fetch_by_pointer<<<1, 1>>>(stored, make_int3(0, 0, 0), outs + i * BOX);
	}
	for (int i = 0; i < launches; i++) {
		OK(cudaMemcpy(&got, outs + i * BOX, sizeof(got), cudaMemcpyDefault));
		if (got != 4 * (i % kinds) + 1)
			FAIL("launch %d read %g", i, got);
	}
}
