// SPDX-License-Identifier: MIT
/* Cooperative launches, clusters, and the other attributes of a launch. */
#include <cooperative_groups.h>

#include "selftests/cuda/runtime/patience.cuh"
#include "selftests/cuda/support.h"

namespace cg = cooperative_groups;

enum {
	ROUNDS = 5
};

/* A grid's own barrier would wait for ever for a block that cannot start. */
static __device__ void await_all(unsigned int *arrived)
{
	if (!threadIdx.x) {
		atomicAdd(arrived, 1);
		spin_until([=] { return *(volatile unsigned int *)arrived == gridDim.x; });
	}
	__syncthreads();
}

/* In each round, every block takes its neighbour's number and adds one. */
__global__ void pass_round(unsigned int *numbers, unsigned int *arrived)
{
	cg::grid_group grid = cg::this_grid();

	await_all(arrived);
	for (int round = 0; round < ROUNDS; round++) {
		unsigned int next = numbers[(blockIdx.x + 1) % gridDim.x];

		grid.sync();
		if (threadIdx.x == round)
			numbers[blockIdx.x] = next + 1;
		grid.sync();
	}
}

static unsigned int *counting(size_t count)
{
	unsigned int *numbers;

	OK(cudaMallocHost(&numbers, count * sizeof(*numbers)));
	for (size_t i = 0; i < count; i++)
		numbers[i] = i;
	return numbers;
}

static unsigned int *new_zero(void)
{
	unsigned int *word;

	OK(cudaMalloc(&word, sizeof(*word)));
	OK(cudaMemset(word, 0, sizeof(*word)));
	OK(cudaDeviceSynchronize());
	return word;
}

static int attribute(cudaDeviceAttr which)
{
	int value;

	OK(cudaDeviceGetAttribute(&value, which, 0));
	return value;
}

static unsigned int most_blocks(int threads)
{
	int blocks;

	OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, pass_round, threads, 0));
	return blocks * attribute(cudaDevAttrMultiProcessorCount);
}

static void check_passed(const unsigned int *numbers, unsigned int blocks)
{
	for (unsigned int i = 0; i < blocks; i++)
		CHECK_EQ(numbers[i], (i + ROUNDS) % blocks + ROUNDS);
}

struct config {
	cudaLaunchAttribute attribute;
	cudaLaunchConfig_t launch;

	config(dim3 grid, dim3 block, cudaLaunchAttributeID id, cudaStream_t stream = 0)
	    : attribute{ id, {}, {} }, launch{ grid, block, 0, stream, &attribute, 1 }
	{
	}
};

TEST(a_cooperative_grid_fills_the_device_and_no_more)
{
	unsigned int blocks = most_blocks(256), *numbers = counting(blocks), *arrived = new_zero();
	void *args[] = { &numbers, &arrived };

	CHECK(attribute(cudaDevAttrCooperativeLaunch));
	EXPECT(cudaLaunchCooperativeKernel((void *)pass_round, blocks + 1, 256, args),
	       cudaErrorCooperativeLaunchTooLarge);
	OK(cudaLaunchCooperativeKernel((void *)pass_round, blocks, 256, args));
	OK(cudaDeviceSynchronize());
	check_passed(numbers, blocks);
}

TEST(cooperative_grids_on_several_streams_all_finish)
{
	unsigned int blocks = most_blocks(512), *numbers[3], *arrived[3];

	for (int i = 0; i < 3; i++) {
		numbers[i] = counting(blocks);
		arrived[i] = new_zero();
	}
	for (int i = 0; i < 3; i++) {
		config config(blocks, 512, cudaLaunchAttributeCooperative);

		OK(cudaStreamCreateWithFlags(&config.launch.stream, cudaStreamNonBlocking));
		config.attribute.val.cooperative = 1;
		OK(cudaLaunchKernelEx(&config.launch, pass_round, numbers[i], arrived[i]));
	}
	OK(cudaDeviceSynchronize());
	for (int i = 0; i < 3; i++)
		check_passed(numbers[i], blocks);
}

TEST(a_graph_keeps_a_launch_cooperative)
{
	unsigned int *numbers = counting(2), *arrived = new_zero();
	void *args[] = { &numbers, &arrived };
	cudaGraphExec_t exec;
	cudaStream_t stream;
	cudaGraph_t graph;

	OK(cudaStreamCreate(&stream));
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	OK(cudaLaunchCooperativeKernel((void *)pass_round, 2, 32, args, 0, stream));
	OK(cudaStreamEndCapture(stream, &graph));
	OK(cudaGraphInstantiate(&exec, graph));
	OK(cudaGraphLaunch(exec, stream));
	OK(cudaStreamSynchronize(stream));
	check_passed(numbers, 2);
}

__global__ void depend(unsigned int *value)
{
	cudaTriggerProgrammaticLaunchCompletion();
	cudaGridDependencySynchronize();
	*value = *value * 3 + 1;
}

TEST(dependent_launches_see_earlier_results)
{
	config config(1, 1, cudaLaunchAttributeProgrammaticStreamSerialization);
	unsigned int *value = counting(1);

	config.attribute.val.programmaticStreamSerializationAllowed = 1;
	for (int i = 0; i < 4; i++)
		OK(cudaLaunchKernelEx(&config.launch, depend, value));
	OK(cudaDeviceSynchronize());
	CHECK_EQ(*value, 40);
	config.attribute.id = (cudaLaunchAttributeID)999;
	EXPECT(cudaLaunchKernelEx(&config.launch, depend, value), cudaErrorInvalidValue);
}

/* Counts the blocks whose cluster is as @size says. */
static __device__ void check_place(dim3 size, unsigned int *right)
{
	dim3 id = __clusterIdx(), count = __clusterGridDimInClusters();
	dim3 within = __clusterRelativeBlockIdx(), seen = __clusterDim();

#define AXIS(a)                                                                       \
	(seen.a == size.a && id.a == blockIdx.a / size.a && blockIdx.a < gridDim.a && \
	 within.a == blockIdx.a % size.a && count.a == gridDim.a / size.a)
	atomicAdd(right, !threadIdx.x && AXIS(x) && AXIS(y) && AXIS(z) &&
				 __clusterSizeInBlocks() == size.x * size.y * size.z &&
				 __clusterRelativeBlockRank() ==
					 (within.z * size.y + within.y) * size.x + within.x);
}

__global__ void any_cluster(dim3 size, unsigned int *right)
{
	check_place(size, right);
}

__global__ void __cluster_dims__(2, 3, 1) own_cluster(unsigned int *right)
{
	check_place(dim3(2, 3, 1), right);
}

static unsigned int take(unsigned int *word)
{
	unsigned int value;

	OK(cudaMemcpy(&value, word, sizeof(value), cudaMemcpyDefault));
	OK(cudaMemset(word, 0, sizeof(value)));
	return value;
}

TEST(a_block_is_its_own_cluster_by_default)
{
	unsigned int *right = new_zero();

	any_cluster<<<dim3(5, 3, 2), 32>>>(dim3(1), right);
	CHECK_EQ(take(right), 30);
	if (attribute(cudaDevAttrClusterLaunch))
		return;
	own_cluster<<<dim3(2, 3), 32>>>(right);
	EXPECT(cudaGetLastError(), cudaErrorNotSupported);
}

static void set_cluster(config *config, dim3 size)
{
	if (!attribute(cudaDevAttrClusterLaunch))
		test_skip("the device has no clusters");
	config->attribute.val.clusterDim = { size.x, size.y, size.z };
}

TEST(blocks_know_their_clusters)
{
	config config(dim3(2100, 6, 4), 32, cudaLaunchAttributeClusterDimension);
	unsigned int *right = new_zero();
	cudaFuncAttributes attributes;

	for (dim3 size : { dim3(2, 1, 1), dim3(1), dim3(7), dim3(1, 3, 2), dim3(2, 2, 2) }) {
		set_cluster(&config, size);
		OK(cudaLaunchKernelEx(&config.launch, any_cluster, size, right));
		EXPECT(take(right), 2100 * 6 * 4);
	}
	own_cluster<<<dim3(4, 9, 2), 32>>>(right);
	EXPECT(take(right), 72);
	OK(cudaFuncGetAttributes(&attributes, own_cluster));
	EXPECT(attributes.requiredClusterHeight, 3);
	EXPECT(attributes.clusterDimMustBeSet, 1);
	EXPECT(cudaFuncSetAttribute(own_cluster, cudaFuncAttributeRequiredClusterWidth, 4),
	       cudaErrorInvalidValue);
	EXPECT(cudaLaunchKernelEx(&config.launch, own_cluster, right), cudaErrorInvalidClusterSize);
	own_cluster<<<dim3(4, 8), 32>>>(right);
	EXPECT(cudaGetLastError(), cudaErrorInvalidClusterSize);

	set_cluster(&config, dim3(4, 1, 4));
	EXPECT(cudaLaunchKernelEx(&config.launch, any_cluster, dim3(4, 1, 4), right),
	       cudaErrorInvalidClusterSize);
	OK(cudaFuncSetAttribute(any_cluster, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
	OK(cudaLaunchKernelEx(&config.launch, any_cluster, dim3(4, 1, 4), right));
	EXPECT(take(right), 2100 * 6 * 4);
}

TEST(cluster_occupancy_is_within_the_devices)
{
	config config(1680, 256, cudaLaunchAttributeClusterDimension);
	int clusters, size, blocks;

	set_cluster(&config, dim3(4));
	OK(cudaOccupancyMaxActiveClusters(&clusters, any_cluster, &config.launch));
	OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, any_cluster, 256, 0));
	blocks *= attribute(cudaDevAttrMultiProcessorCount);
	CHECK(clusters * 4 <= blocks && clusters * 4 > blocks * 3 / 4);
	config.launch.numAttrs = 0;
	OK(cudaOccupancyMaxPotentialClusterSize(&size, any_cluster, &config.launch));
	EXPECT(size, 8);
}
