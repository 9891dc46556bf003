// SPDX-License-Identifier: MIT
#include <cuda_runtime_api.h>
#include <string.h>

#include "selftests/cuda/support.h"

TEST(boxes_are_copied_and_filled)
{
	static unsigned char in[3][4][10], out[5][6][20], flat[6][20];
	struct cudaExtent whole = { 20, 6, 5 };
	struct cudaMemcpy3DParms copy = { .srcPtr = { in, 10, 10, 4 },
					  .srcPos = { 1, 1, 1 },
					  .dstPos = { 5, 2, 3 },
					  .extent = { 8, 3, 2 },
					  .kind = cudaMemcpyHostToDevice };
	struct cudaPitchedPtr device;

	fill_random(in, sizeof(in), 1);
	OK(cudaMalloc3D(&device, whole));
	OK(cudaMemset3D(device, 7, whole));
	OK(cudaMemset2D(device.ptr, device.pitch, 9, 2, 3));
	copy.dstPtr = device;
	OK(cudaMemcpy3D(&copy));
	copy = (struct cudaMemcpy3DParms){ .srcPtr = device,
					   .dstPtr = { out, 20, 20, 6 },
					   .extent = whole,
					   .kind = cudaMemcpyDefault };
	OK(cudaMemcpy3D(&copy));
	for (int at = 0; at < 5 * 6 * 20; at++) {
		int x = at % 20, y = at / 20 % 6, z = at / 120;

		if (z >= 3 && y >= 2 && y < 5 && x >= 5 && x < 13)
			CHECK_EQ(out[z][y][x], in[z - 2][y - 1][x - 4]);
		else
			CHECK_EQ(out[z][y][x], !z && y < 3 && x < 2 ? 9 : 7);
	}
	OK(cudaMemcpy2D(flat, 20, device.ptr, device.pitch, 20, 6, cudaMemcpyDeviceToHost));
	CHECK(!memcmp(flat, out[0], sizeof(flat)));
	EXPECT(cudaMemcpy2D(flat, 19, device.ptr, device.pitch, 20, 6, cudaMemcpyDeviceToHost),
	       cudaErrorInvalidPitchValue);
}
