// SPDX-License-Identifier: MIT
/* A cluster's barrier and shared memory. */
#include <cooperative_groups.h>

#include "selftests/cuda/support.h"

__global__ void __cluster_dims__(4, 1, 1) ask_neighbour(unsigned int *out)
{
	cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
	__shared__ unsigned int mine[64];

	mine[threadIdx.x] = blockIdx.x * 64 + threadIdx.x;
	cluster.sync();
	out[mine[threadIdx.x]] =
		cluster.map_shared_rank(mine, cluster.block_rank() ^ 3)[threadIdx.x];
	cluster.sync();
}

TEST(blocks_of_a_cluster_read_each_others_shared_memory)
{
	const unsigned int blocks = 4000;
	unsigned int *out;
	int has_clusters;

	OK(cudaDeviceGetAttribute(&has_clusters, cudaDevAttrClusterLaunch, 0));
	if (!has_clusters)
		test_skip("the device has no clusters");
	OK(cudaMallocHost(&out, blocks * 64 * sizeof(*out)));
	ask_neighbour<<<blocks, 64>>>(out);
	OK(cudaDeviceSynchronize());
	for (unsigned int i = 0; i < blocks * 64; i++)
		CHECK_EQ(out[i], i ^ 3 * 64);
}
