// SPDX-License-Identifier: MIT
/* Copies that come in lists, or that name their devices. */
#include <cuda_runtime_api.h>
#include <string.h>

#include "selftests/cuda/support.h"

TEST(a_list_of_copies_reads_its_sources_when_it_says)
{
	struct cudaMemcpyAttributes manners[] = {
		{ .srcAccessOrder = cudaMemcpySrcAccessOrderStream },
		{ .srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall },
	};
	size_t sizes[] = { 4, 4, 8 }, firsts[] = { 0, 1 };
	int *device, *pinned, local[] = { 3, 4 }, result[4], late = 0;
	cudaStream_t stream;

	OK(cudaStreamCreate(&stream));
	OK(cudaMalloc((void **)&device, sizeof(result)));
	OK(cudaMallocHost((void **)&pinned, 2 * sizeof(int)));
	void *to[] = { device, device + 1, device + 2 };
	const void *from[] = { pinned, pinned + 1, local };

	pinned[0] = 1;
	pinned[1] = 2;
	EXPECT(cudaMemcpyBatchAsync(to, from, sizes, 3, manners, firsts + 1, 1, stream),
	       cudaErrorInvalidValue);
	EXPECT(cudaMemcpyBatchAsync(to, from, sizes, 3, manners, firsts, 2, NULL),
	       cudaErrorInvalidValue);
	OK(cudaLaunchHostFunc(stream, set_after_delay, &late));
	OK(cudaMemcpyBatchAsync(to, from, sizes, 3, manners, firsts, 2, stream));
	pinned[1] = local[0] = local[1] = 0;
	OK(cudaMemcpy(result, device, sizeof(result), cudaMemcpyDefault));
	for (int i = 0; i < 4; i++)
		EXPECT(result[i], i + 1);
}

TEST(a_box_goes_through_an_array_and_a_peer)
{
	const struct cudaChannelFormatDesc format = { 32, 0, 0, 0, cudaChannelFormatKindSigned };
	struct cudaMemcpy3DBatchOp op = { .extent = { 3, 2, 1 },
					  .srcAccessOrder = cudaMemcpySrcAccessOrderStream };
	int in[2][5], out[2][3];
	cudaStream_t stream;
	cudaArray_t array;
	void *device;

	fill_random(in, sizeof(in), 1);
	OK(cudaStreamCreate(&stream));
	OK(cudaMalloc(&device, sizeof(out)));
	OK(cudaMallocArray(&array, &format, 8, 8, 0));
	op.src = (struct cudaMemcpy3DOperand){ cudaMemcpyOperandTypePointer,
					       .op.ptr = { .ptr = in, .rowLength = 5 } };
	op.dst = (struct cudaMemcpy3DOperand){ cudaMemcpyOperandTypeArray,
					       .op.array = { array, { 2, 1, 0 } } };
	OK(cudaMemcpy3DBatchAsync(1, &op, 0, stream));
	OK(cudaMemcpy3DPeerAsync(
		&(struct cudaMemcpy3DPeerParms){ .srcArray = array,
						 .srcPos = { 2, 1, 0 },
						 .dstPtr = { device, sizeof(out[0]), 3, 2 },
						 .extent = op.extent },
		stream));
	OK(cudaMemcpy(out, device, sizeof(out), cudaMemcpyDefault));
	CHECK(!memcmp(out[0], in[0], sizeof(out[0])) && !memcmp(out[1], in[1], sizeof(out[1])));
	op.src.op.ptr.rowLength = 2;
	EXPECT(cudaMemcpy3DBatchAsync(1, &op, 0, stream), cudaErrorInvalidValue);
}
