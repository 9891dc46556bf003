// SPDX-License-Identifier: MIT
#include <cuda.h>

#include "selftests/cuda/texture/fixture.h"

enum memory {
	PAGEABLE,
	PINNED,
	DEVICE,
	MEMORIES,
};

static void *new_memory(enum memory kind, size_t size, uint64_t seed)
{
	void *random = malloc(size), *memory;

	fill_random(random, size, seed);
	if (kind == PAGEABLE)
		return random;
	OK(kind == PINNED ? cudaMallocHost(&memory, size) : cudaMalloc(&memory, size));
	OK(cudaMemcpy(memory, random, size, cudaMemcpyDefault));
	free(random);
	return memory;
}

static void check_same(const void *memory, const void *want, size_t size)
{
	void *got = malloc(size);

	OK(cudaMemcpy(got, memory, size, cudaMemcpyDefault));
	CHECK(!memcmp(got, want, size));
	free(got);
}

/* An odd part goes from memory to one array and on to another. Then all of that one comes back. */
static void check_part(enum memory kind, struct cudaChannelFormatDesc format,
		       struct cudaExtent size, unsigned int flags)
{
	cudaArray_t first = new_array(format, size, flags, NULL);
	size_t bytes = array_bytes(first), rows = size.height ?: 1, planes = size.depth ?: 1;
	size_t pitch = bytes / rows / planes, element = pitch / size.width;
	char *want = new_memory(PAGEABLE, bytes, 1), *part = new_memory(PAGEABLE, bytes, 2);
	cudaArray_t second = new_array(format, size, flags, want);
	struct cudaPos at = { 3, rows / 3, planes / 3 }, last = { 1, rows / 2, planes / 2 };
	struct cudaExtent extent = { size.width - 4, rows - rows / 2, planes - planes / 2 };
	void *memory = new_memory(kind, bytes, 2);

	OK(cudaMemcpy3D(&(struct cudaMemcpy3DParms){ .srcPtr = { memory, pitch, pitch, rows },
						     .dstArray = first,
						     .dstPos = at,
						     .extent = extent,
						     .kind = cudaMemcpyDefault }));
	OK(cudaMemcpy3D(&(struct cudaMemcpy3DParms){ .srcArray = first,
						     .srcPos = at,
						     .dstArray = second,
						     .dstPos = last,
						     .extent = extent,
						     .kind = cudaMemcpyDeviceToDevice }));
	for (size_t z = 0; z < extent.depth; z++)
		for (size_t y = 0; y < extent.height; y++)
			memcpy(want + ((last.z + z) * rows + last.y + y) * pitch + element,
			       part + (z * rows + y) * pitch, extent.width * element);
	array_read(second, memory);
	check_same(memory, want, bytes);
	OK(cudaFreeArray(first));
	OK(cudaFreeArray(second));
	free(want);
	free(part);
}

TEST(parts_of_arrays_are_copied)
{
	for (enum memory kind = 0; kind < MEMORIES; kind++) {
		check_part(kind, FORMAT(Unsigned, 8, 1), EXTENT(1001, 0, 0), 0);
		check_part(kind, FORMAT(Unsigned, 8, 1), EXTENT(77, 131, 0), 0);
		check_part(kind, FORMAT(Float, 32, 4), EXTENT(333, 270, 0), 0);
		check_part(kind, FORMAT(Float, 32, 4), EXTENT(70001, 3, 0), 0);
		check_part(kind, FORMAT(Signed, 16, 1), EXTENT(45, 19, 37), 0);
		check_part(kind, FORMAT(Float, 32, 2), EXTENT(201, 101, 21), 0);
		check_part(kind, FORMAT(Float, 32, 1), EXTENT(50, 0, 7), cudaArrayLayered);
		check_part(kind, FORMAT(Float, 32, 4), EXTENT(99, 99, 5), cudaArrayLayered);
		check_part(kind, FORMAT(Unsigned, 8, 4), EXTENT(20, 20, 6), cudaArrayCubemap);
	}
}

TEST(rows_are_copied_in_stream_order)
{
	static unsigned char in[9][40], out[9][40];
	cudaArray_t first = new_array(FORMAT(Unsigned, 16, 1), EXTENT(20, 9, 0), 0, out);
	cudaArray_t second = new_array(FORMAT(Unsigned, 16, 1), EXTENT(20, 9, 0), 0, out);
	cudaStream_t stream;

	fill_random(in, sizeof(in), 1);
	OK(cudaStreamCreate(&stream));
	OK(cudaMemcpy2DToArrayAsync(first, 4, 2, in, 40, 30, 6, cudaMemcpyHostToDevice, stream));
	OK(cudaMemcpy2DArrayToArray(second, 2, 1, first, 4, 2, 30, 6, cudaMemcpyDeviceToDevice));
	OK(cudaMemcpy2DFromArrayAsync(out, 40, second, 0, 0, 40, 9, cudaMemcpyDefault, stream));
	OK(cudaStreamSynchronize(stream));
	for (int y = 0; y < 9; y++)
		for (int x = 0; x < 40; x++)
			CHECK_EQ(out[y][x],
				 y >= 1 && y < 7 && x >= 2 && x < 32 ? in[y - 1][x - 2] : 0);
	EXPECT(cudaMemcpy2DToArray(first, 12, 0, in, 40, 30, 1, cudaMemcpyDefault),
	       cudaErrorInvalidValue);
	EXPECT(cudaMemcpy2DToArray(first, 0, 4, in, 40, 30, 6, cudaMemcpyDefault),
	       cudaErrorInvalidValue);
	EXPECT(cudaMemcpy2DToArray(first, 0, 0, in, 28, 30, 6, cudaMemcpyDefault),
	       cudaErrorInvalidPitchValue);
	EXPECT(cudaMemcpy2DToArray(first, 0, 0, in, 40, 30, 6, cudaMemcpyDeviceToHost),
	       cudaErrorInvalidMemcpyDirection);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
TEST(runs_of_bytes_go_on_from_row_to_row)
{
	static unsigned char in[360], out[360], want[360];
	cudaArray_t first = new_array(FORMAT(Unsigned, 32, 1), EXTENT(10, 9, 0), 0, out);
	cudaArray_t second = new_array(FORMAT(Unsigned, 32, 1), EXTENT(15, 6, 0), 0, out);

	fill_random(in, sizeof(in), 1);
	OK(cudaMemcpyToArray(first, 8, 1, in, 200, cudaMemcpyHostToDevice));
	OK(cudaMemcpyArrayToArray(second, 4, 2, first, 8, 1, 200, cudaMemcpyDeviceToDevice));
	OK(cudaMemcpyFromArray(out, second, 0, 0, sizeof(out), cudaMemcpyDeviceToHost));
	memcpy(want + 124, in, 200);
	CHECK(!memcmp(out, want, sizeof(out)));
	EXPECT(cudaMemcpyToArray(first, 4, 0, in, 360, cudaMemcpyDefault), cudaErrorInvalidValue);
}

TEST(the_driver_copies_lines)
{
	CUDA_ARRAY_DESCRIPTOR desc = { 100, 0, CU_AD_FORMAT_SIGNED_INT16, 2 }, back;
	static unsigned char in[400], out[400];
	CUdeviceptr memory = (CUdeviceptr)new_memory(DEVICE, 400, 1);
	CUarray first, second;

	fill_random(in, sizeof(in), 2);
	OK(cuArrayCreate(&first, &desc));
	OK(cuArrayCreate(&second, &desc));
	OK(cuArrayGetDescriptor(&back, first));
	CHECK(!memcmp(&back, &desc, sizeof(desc)));
	OK(cuMemcpyHtoA(first, 0, in, 400));
	OK(cuMemcpyAtoA(second, 8, first, 40, 360));
	OK(cuMemcpyAtoD(memory, second, 8, 360));
	OK(cuMemcpyDtoA(first, 4, memory, 360));
	OK(cuMemcpyAtoH(out, first, 4, 360));
	CHECK(!memcmp(out, in + 40, 360));
	EXPECT(cuMemcpyHtoA(first, 4, in, 400), CUDA_ERROR_INVALID_VALUE);
	OK(cuArrayDestroy(first));
	desc.NumChannels = 3;
	EXPECT(cuArrayCreate(&first, &desc), CUDA_ERROR_INVALID_VALUE);
}

TEST(graphs_copy_arrays)
{
	struct cudaExtent size = { 40, 30, 0 };
	cudaArray_t array = new_array(FORMAT(Signed, 32, 1), size, cudaArraySurfaceLoadStore, NULL);
	int *in = new_memory(PINNED, 4800, 1), *out = new_memory(PINNED, 4800, 2);
	cudaSurfaceObject_t surface = new_surface(array);
	struct cudaMemcpy3DParms params;
	cudaGraphExec_t exec;
	cudaGraphNode_t root;
	cudaStream_t stream;
	cudaGraph_t graph;

	OK(cudaStreamCreate(&stream));
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	OK(cudaMemcpy2DToArrayAsync(array, 0, 0, in, 160, 160, 30, cudaMemcpyHostToDevice, stream));
	increment(surface, PLANE, size, stream);
	OK(cudaMemcpy2DFromArrayAsync(out, 160, array, 0, 0, 160, 30, cudaMemcpyDefault, stream));
	OK(cudaStreamEndCapture(stream, &graph));
	OK(cudaGraphGetRootNodes(graph, &root, &(size_t){ 1 }));
	OK(cudaGraphMemcpyNodeGetParams(root, &params));
	EXPECT(params.dstArray == array && params.srcPtr.ptr == in, true);
	EXPECT(params.extent.width, 40);
	EXPECT(params.kind, cudaMemcpyHostToDevice);
	OK(cudaGraphInstantiate(&exec, graph, 0));
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 1200; i++)
			in[i] = i * round;
		OK(cudaGraphLaunch(exec, stream));
		OK(cudaStreamSynchronize(stream));
		for (int i = 0; i < 1200; i++)
			CHECK_EQ(out[i], i * round + 1);
	}
}

static cudaError_t try_array(struct cudaChannelFormatDesc format, struct cudaExtent size,
			     unsigned int flags)
{
	cudaArray_t array;

	return cudaMalloc3DArray(&array, &format, size, flags) ?: cudaFreeArray(array);
}

TEST(bad_arrays_are_refused)
{
	struct cudaChannelFormatDesc bytes = FORMAT(Unsigned, 8, 1), three = FORMAT(Float, 32, 4);

	three.w = 0;
	EXPECT(try_array(three, EXTENT(8, 8, 0), 0), cudaErrorInvalidChannelDescriptor);
	EXPECT(try_array(FORMAT(Float, 8, 1), EXTENT(8, 8, 0), 0),
	       cudaErrorInvalidChannelDescriptor);
	EXPECT(try_array(bytes, EXTENT(131072, 2, 0), 0), cudaSuccess);
	EXPECT(try_array(bytes, EXTENT(131073, 2, 0), 0), cudaErrorInvalidValue);
	EXPECT(try_array(bytes, EXTENT(2, 65537, 0), 0), cudaErrorInvalidValue);
	EXPECT(try_array(bytes, EXTENT(0, 8, 0), 0), cudaErrorInvalidValue);
	EXPECT(try_array(bytes, EXTENT(8, 0, 8), 0), cudaErrorInvalidValue);
	EXPECT(try_array(bytes, EXTENT(8, 8, 2049), cudaArrayLayered), cudaErrorInvalidValue);
	EXPECT(try_array(bytes, EXTENT(8, 8, 0), cudaArrayLayered), cudaErrorInvalidValue);
	EXPECT(try_array(bytes, EXTENT(8, 9, 6), cudaArrayCubemap), cudaErrorInvalidValue);
	EXPECT(try_array(bytes, EXTENT(8, 8, 12), cudaArrayCubemap), cudaErrorInvalidValue);
	EXPECT(try_array(bytes, EXTENT(8, 8, 8), cudaArrayTextureGather), cudaErrorInvalidValue);
	EXPECT(try_array(bytes, EXTENT(8, 8, 0), 1 << 20), cudaErrorInvalidValue);
	EXPECT(cudaFreeArray(NULL), cudaSuccess);
}

TEST(levels_halve)
{
	struct cudaChannelFormatDesc format = FORMAT(Float, 16, 2), back;
	cudaMipmappedArray_t mipmap;
	struct cudaExtent size;
	cudaArray_t level;
	unsigned int flags;

	OK(cudaMallocMipmappedArray(&mipmap, &format, EXTENT(37, 5, 3), 99, cudaArrayLayered));
	for (unsigned int i = 0; i < 6; i++) {
		OK(cudaGetMipmappedArrayLevel(&level, mipmap, i));
		OK(cudaArrayGetInfo(&back, &size, &flags, level));
		CHECK(!memcmp(&back, &format, sizeof(format)));
		EXPECT(size.width, 37 >> i);
		EXPECT(size.height, 5 >> i ?: 1);
		EXPECT(size.depth, 3);
		EXPECT(flags, cudaArrayLayered);
	}
	EXPECT(cudaGetMipmappedArrayLevel(&level, mipmap, 6), cudaErrorInvalidValue);
	OK(cudaFreeMipmappedArray(mipmap));
}
