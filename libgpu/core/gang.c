// SPDX-License-Identifier: MIT
/*
 * A cooperative grid is an ordinary one that fits on the device, with a word of memory for its
 * barrier. That word is in the launch's own bank 0, so it starts as zero and needs no allocation.
 */
#include "libgpu/core/gang.h"

#include <string.h>

static u64 volume(const u32 size[3])
{
	return (u64)size[0] * size[1] * size[2];
}

static u32 cluster_blocks(const gpu_shape *shape)
{
	return min_u64((u64)shape->cluster[0] * shape->cluster[1] * shape->cluster[2], UINT32_MAX);
}

u32 gang_max_cluster_blocks(const gpu_context *context, const struct loaded_kernel *kernel)
{
	u32 limit = kernel->large_clusters ? HOPPER_MAX_CLUSTER : HOPPER_PORTABLE_CLUSTER;

	if (!context->device->info.has_clusters)
		return 1;
	return min_u64(limit, kernel->facts->max_cluster_blocks ?: limit);
}

static gpu_status choose_cluster(const gpu_context *context, const struct loaded_kernel *kernel,
				 gpu_shape *shape)
{
	const char *name = kernel->facts->name;
	bool given = shape->cluster[0] | shape->cluster[1] | shape->cluster[2];

	if (!given && !kernel->cluster[0])
		return kernel->facts->needs_cluster ?
			       diag(GPU_ERROR_INVALID_CLUSTER, "%s needs a cluster's size", name) :
			       GPU_OK;
	for (int i = 0; i < 3; i++) {
		u32 own = kernel->cluster[i];

		if (!given)
			shape->cluster[i] = min_u64(own, UINT16_MAX);
		if (i && !shape->cluster[i])
			shape->cluster[i] = 1;
		if (!shape->cluster[i] || (own && own != shape->cluster[i]))
			return diag(GPU_ERROR_INVALID_CLUSTER, "%s cannot have that cluster", name);
	}
	if (!context->device->info.has_clusters && cluster_blocks(shape) > 1)
		return diag(GPU_ERROR_NOT_SUPPORTED, "%s runs in clusters, which the device lacks",
			    name);
	if (cluster_blocks(shape) > gang_max_cluster_blocks(context, kernel))
		return diag(GPU_ERROR_INVALID_CLUSTER, "%s allows %u blocks in a cluster", name,
			    gang_max_cluster_blocks(context, kernel));
	return GPU_OK;
}

/*
 * A cluster lies within one group of SMs, and the groups differ in size from card to card. So this
 * is a floor: each group may have SMs left over, though never an odd number for an even cluster.
 */
static u32 resident_blocks(const gpu_context *context, const struct loaded_kernel *kernel,
			   const gpu_shape *shape)
{
	u32 size = cluster_blocks(shape) ?: 1, sms = context->device->info.sm_count;
	u32 blocks = kernel_occupancy(kernel, volume(shape->block), shape->dynamic_shared);
	u32 left_over = HOPPER_MAX_GPCS * (size - (size % 2 ? 1 : 2));

	if (shape->cluster[0])
		blocks = min_u64(blocks, HOPPER_SM_CLUSTER_BLOCKS);
	return blocks * div_round_up(sms > left_over ? sms - left_over : 1, size) * size;
}

gpu_status gang_check(const gpu_context *context, const struct loaded_kernel *kernel,
		      gpu_shape *shape)
{
	gpu_status status = choose_cluster(context, kernel, shape);
	u32 limit;

	if (status)
		return status;
	if (shape->flags & ~GPU_LAUNCH_COOPERATIVE)
		return diag(GPU_ERROR_INVALID_VALUE, "a launch has no flags %#x", shape->flags);
	for (int i = 0; shape->cluster[0] && i < 3; i++)
		if (shape->grid[i] % shape->cluster[i])
			return diag(GPU_ERROR_INVALID_CLUSTER, "the grid is not of whole clusters");
	/* There, each block is a cluster anyway. */
	if (!context->device->info.has_clusters)
		memset(shape->cluster, 0, sizeof(shape->cluster));
	if (!(shape->flags & GPU_LAUNCH_COOPERATIVE))
		return GPU_OK;
	limit = resident_blocks(context, kernel, shape);
	if (!context->device->info.runs_machine_code)
		limit = min_u64(limit, HEDDLE_CODE_MAX_RESIDENT);
	if (volume(shape->grid) > limit)
		return diag(GPU_ERROR_TOO_MANY_BLOCKS, "only %u such blocks of %s run at a time",
			    limit, kernel->facts->name);
	return GPU_OK;
}

/* A float that is not below 1 / @size, so that a multiple of @size times it is never short. */
static u32 reciprocal(u32 size)
{
	float value = 1.0f / (float)size;
	u32 bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits + ((double)value * size < 1);
}

void gang_describe(const struct launch *launch, u64 address, struct hopper_qmd *qmd,
		   struct hopper_bank0 *bank)
{
	u64 workspace = address + offsetof(struct hopper_bank0, workspace);
	const gpu_shape *shape = &launch->shape;
	struct hopper_cluster *cluster = &bank->cluster;

	if (shape->flags & GPU_LAUNCH_COOPERATIVE) {
		bank->workspace_high = workspace >> 32;
		bank->workspace_low = workspace;
	}
	bank->cluster_blocks = cluster_blocks(shape) ?: 1;
	cluster->shared_size = kernel_block_shared(launch->kernel, shape->dynamic_shared);
	cluster->is_explicit = shape->cluster[0] > 0;
	for (int i = 0; i < 3; i++) {
		cluster->size[i] = shape->cluster[i] ?: 1;
		cluster->reciprocal[i] = reciprocal(cluster->size[i]);
		cluster->count[i] = shape->grid[i] / cluster->size[i];
	}
	if (!cluster->is_explicit)
		return;
	QMD_SET(qmd, TYPE, HOPPER_QMD_GRID_OF_CLUSTERS);
	QMD_SET(qmd, GRID_X, cluster->count[0]);
	QMD_SET(qmd, GRID_Y, cluster->count[1]);
	QMD_SET(qmd, GRID_Z, cluster->count[2]);
	QMD_SET(qmd, CLUSTER_X, cluster->size[0]);
	QMD_SET(qmd, CLUSTER_Y, cluster->size[1]);
	QMD_SET(qmd, CLUSTER_Z, cluster->size[2]);
}

/* Two such grids at once could each get part of the device and wait for ever, so they take turns.
 */
struct command *gang_record_cooperative(gpu_stream *stream, size_t data_size)
{
	struct ticket *last = &stream->context->cooperative;
	struct command *command;

	if (last->stream != stream && stream_record_wait(stream, *last))
		return NULL;
	command = stream_record(stream, COMMAND_LAUNCH, BACKEND_COMPUTE, data_size);
	if (command)
		*last = stream_ticket(stream);
	return command;
}

gpu_status gpu_kernel_set_cluster(gpu_kernel *kernel, gpu_context *context,
				  const uint32_t cluster[3], bool large)
{
	struct loaded_kernel *loaded;
	gpu_status status =
		cluster ? kernel_enter(kernel, context, &loaded) : status_null("cluster");
	const u32 *required;

	if (status)
		return status;
	required = loaded->facts->required_cluster;
	if (required[0] && memcmp(cluster, required, sizeof(loaded->cluster)) != 0) {
		status = diag(GPU_ERROR_INVALID_VALUE, "%s was compiled for one size of cluster",
			      loaded->facts->name);
	} else {
		memcpy(loaded->cluster, cluster, sizeof(loaded->cluster));
		loaded->large_clusters = large;
		loaded->minds_clusters |= cluster[0] > 0;
	}
	context_unlock(context);
	return status;
}

gpu_status gpu_kernel_cluster_occupancy(gpu_kernel *kernel, gpu_context *context,
					const gpu_shape *given, unsigned int *clusters)
{
	struct loaded_kernel *loaded;
	gpu_status status = given && clusters ? kernel_enter(kernel, context, &loaded) :
						status_null(given ? "clusters" : "shape");
	gpu_shape shape;

	if (status)
		return status;
	shape = *given;
	for (int i = 1; i < 3; i++)
		shape.block[i] = shape.block[i] ?: 1;
	status = choose_cluster(context, loaded, &shape);
	if (!status)
		*clusters = shape.cluster[0] ? resident_blocks(context, loaded, &shape) /
						       (cluster_blocks(&shape) ?: 1) :
					       0;
	context_unlock(context);
	return status;
}
