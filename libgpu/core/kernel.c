// SPDX-License-Identifier: MIT
#include "libgpu/core/kernel.h"

#include "libgpu/core/gang.h"
#include "libgpu/core/module.h"

enum {
	SASS_VERSION = 0x90,
	QMD_VERSION = 4,
	MAX_REGISTERS = 255,
	MAX_BARRIERS = 16,
	SM_BARRIERS = 2 * HOPPER_SM_BLOCKS,
	MAX_BLOCK_SHARED = HOPPER_SM_SHARED - HOPPER_SHARED_RESERVED,
};

/* The smallest split of the SM's cache with this much shared memory, in bytes. */
static u32 carveout_for(u64 bytes)
{
	static const u8 sizes[] = { HOPPER_CARVEOUTS_KIB };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		if (sizes[i] * KiB >= bytes)
			return sizes[i] * KiB;
	return HOPPER_SM_SHARED;
}

static u8 carveout_field(u32 bytes)
{
	return bytes / (4 * KiB) + 1;
}

static void prepare_qmd(struct loaded_kernel *kernel)
{
	const struct program_kernel *facts = kernel->facts;
	struct hopper_qmd *qmd = &kernel->qmd;

	QMD_SET(qmd, MAJOR_VERSION, QMD_VERSION);
	QMD_SET(qmd, SASS_VERSION, SASS_VERSION);
	QMD_SET(qmd, TYPE, HOPPER_QMD_GRID_OF_BLOCKS);
	QMD_SET(qmd, NO_CALL_LIMIT, 1);
	QMD_SET(qmd, SAMPLER_BY_HEADER, facts->uses_textures);
	QMD_SET(qmd, INVALIDATE_TEXTURE_DATA, 1);
	QMD_SET(qmd, INVALIDATE_DATA, 1);
	/* That cache also holds tensor maps, which may have changed in place. */
	QMD_SET(qmd, INVALIDATE_CONSTANTS, facts->uses_tensor_maps);
	QMD_SET(qmd, MEMBAR, HOPPER_QMD_MEMBAR_DEVICE);
	QMD_SET(qmd, CARVEOUT_MAX, carveout_field(HOPPER_SM_SHARED));
	QMD_SET(qmd, REGISTERS, facts->registers);
	QMD_SET(qmd, BARRIERS, facts->barriers);
	QMD_SET(qmd, PROGRAM_ADDRESS, facts->address);
	QMD_SET(qmd, PREFETCH_ADDRESS_SHIFTED8, facts->address >> 8);
	QMD_SET(qmd, PREFETCH_SIZE_SHIFTED8,
		min_u64(facts->code_size >> 8,
			HOPPER_FIELD_MAX(HOPPER_QMD_PREFETCH_SIZE_SHIFTED8)));

	for (int bank = 0; bank < HOPPER_BANKS; bank++) {
		u32 size = bank ? facts->banks[bank].size : LAUNCH_DATA_OFFSET + kernel->data_size;

		QMD_SET_AT(qmd, BANK_VALID, bank, size > 0);
		QMD_SET_AT(qmd, BANK_ADDRESS_SHIFTED6, bank, facts->banks[bank].address >> 6);
		QMD_SET_AT(qmd, BANK_SIZE_SHIFTED4, bank, div_round_up(size, 16));
		/* Slots are reused, and copies and kernels can write __constant__ variables. */
		QMD_SET_AT(qmd, BANK_INVALIDATE, bank,
			   size && (bank == 0 || bank == HOPPER_USER_BANK));
	}
	QMD_SET(qmd, BANK_PREFETCH, 1);
}

static u32 warps_by_registers(const struct program_kernel *facts)
{
	u32 per_warp =
		align_up((facts->registers ?: 1) * HOPPER_WARP_SIZE, HOPPER_WARP_REGISTER_UNIT);

	return HOPPER_SM_REGISTERS / HOPPER_SM_PARTITIONS / per_warp * HOPPER_SM_PARTITIONS;
}

gpu_status kernel_init(struct loaded_kernel *kernel, const struct program_kernel *facts)
{
	if (facts->registers > MAX_REGISTERS || facts->barriers > MAX_BARRIERS ||
	    facts->shared_size > MAX_BLOCK_SHARED || facts->params_size > HOPPER_MAX_PARAMS)
		return diag(GPU_ERROR_INVALID_IMAGE, "%s needs more than the device has",
			    facts->name);
	kernel->facts = facts;
	kernel->data_size = align_up(LAUNCH_PARAMS_OFFSET + facts->params_size, HOPPER_BANK_ALIGN);
	kernel->register_threads =
		min_u64(warps_by_registers(facts) * HOPPER_WARP_SIZE, HOPPER_MAX_BLOCK_THREADS);
	kernel->max_dynamic_shared = HOPPER_SHARED_DEFAULT_LIMIT -
				     min_u64(facts->shared_size, HOPPER_SHARED_DEFAULT_LIMIT);
	kernel->carveout = -1;
	memcpy(kernel->cluster, facts->required_cluster, sizeof(kernel->cluster));
	kernel->minds_clusters = facts->reads_cluster || facts->needs_cluster || kernel->cluster[0];
	prepare_qmd(kernel);
	if (tracing)
		trace_kernel(kernel);
	return GPU_OK;
}

/* The most shared memory that the kernel lets an SM have, given that one block must fit. */
static u32 sm_shared(const struct loaded_kernel *kernel, u32 block_shared)
{
	if (kernel->carveout < 0)
		return HOPPER_SM_SHARED;
	return carveout_for(max_u64(kernel->carveout * HOPPER_SM_SHARED / 100, block_shared));
}

static u32 occupancy(const struct loaded_kernel *kernel, u32 threads, u32 block_shared)
{
	u32 warps = min_u64(HOPPER_SM_WARPS, warps_by_registers(kernel->facts));
	u32 blocks = min_u64(HOPPER_SM_BLOCKS, warps / div_round_up(threads, HOPPER_WARP_SIZE));

	blocks = min_u64(blocks, SM_BARRIERS / (kernel->facts->barriers ?: 1));
	return min_u64(blocks, sm_shared(kernel, block_shared) / block_shared);
}

/* By default, just enough for as many blocks as can run, which leaves the rest to the L1 cache. */
void kernel_choose_carveout(struct loaded_kernel *kernel, u32 threads, u32 dynamic_shared)
{
	u32 shared = kernel_block_shared(kernel, dynamic_shared);

	kernel->carveout_min = carveout_field(carveout_for(shared));
	kernel->carveout_target = carveout_field(
		kernel->carveout < 0 ? carveout_for(occupancy(kernel, threads, shared) * shared) :
				       sm_shared(kernel, shared));
	kernel->last_threads = threads;
	kernel->last_shared = dynamic_shared;
}

u32 kernel_occupancy(const struct loaded_kernel *kernel, u64 threads, u64 dynamic_shared)
{
	if (!threads || threads > kernel->register_threads ||
	    dynamic_shared > kernel->max_dynamic_shared)
		return 0;
	return occupancy(kernel, threads, kernel_block_shared(kernel, dynamic_shared));
}

_Atomic u64 kernels_version;

static gpu_status enter(gpu_kernel *kernel, gpu_context *context, struct loaded_kernel **loaded)
{
	gpu_status status = context_enter(context);

	if (status)
		return status;
	status = module_get_kernel(context, kernel, loaded);
	if (status)
		context_unlock(context);
	return status;
}

gpu_status kernel_enter(gpu_kernel *kernel, gpu_context *context, struct loaded_kernel **loaded)
{
	gpu_status status = enter(kernel, context, loaded);

	kernels_version++;
	return status;
}

/*
 * Programs ask for one attribute at a time, often before every launch. So each thread keeps a copy
 * of the last kernel that it asked about, and takes no lock while that is good.
 */
static gpu_status peek(gpu_kernel *kernel, gpu_context *context,
		       const struct loaded_kernel **result)
{
	static thread_local struct {
		gpu_kernel *kernel;
		gpu_context *context;
		u64 version;
		struct loaded_kernel copy;
	} last;
	struct loaded_kernel *loaded;
	gpu_status status;

	*result = &last.copy;
	if (last.copy.facts && last.kernel == kernel && last.context == context &&
	    last.version == kernels_version)
		return handle_check(&context_pool, context) ?: context_status(context);
	status = enter(kernel, context, &loaded);
	if (status)
		return status;
	last = (typeof(last)){ kernel, context, kernels_version, *loaded };
	context_unlock(context);
	return GPU_OK;
}

static u64 declared_threads(const struct program_kernel *facts)
{
	const u32 *block = facts->required_block;

	return block[0] ? (u64)block[0] * block[1] * block[2] : facts->max_threads ?: UINT32_MAX;
}

gpu_status gpu_kernel_describe(gpu_kernel *kernel, gpu_context *context, gpu_kernel_info *info)
{
	const struct loaded_kernel *loaded;
	gpu_status status = info ? peek(kernel, context, &loaded) : status_null("info");
	const struct program_kernel *facts;

	if (status)
		return status;
	facts = loaded->facts;
	*info = (gpu_kernel_info){
		.name = kernel->name,
		.module = kernel->module,
		.registers = facts->registers,
		.max_block_threads = min_u64(loaded->register_threads, declared_threads(facts)),
		.shared_size = facts->shared_size,
		.local_size = facts->local_size,
		.constant_size = facts->banks[HOPPER_USER_BANK].size,
		.params_size = facts->params_size,
		.param_count = facts->param_count,
		.ptx_version = facts->ptx_version,
		.max_dynamic_shared = loaded->max_dynamic_shared,
		.carveout = loaded->carveout,
		.cluster = { loaded->cluster[0], loaded->cluster[1], loaded->cluster[2] },
		.max_cluster_blocks = gang_max_cluster_blocks(context, loaded),
		.needs_cluster = facts->needs_cluster,
		.large_clusters = loaded->large_clusters,
	};
	return GPU_OK;
}

gpu_status gpu_kernel_param(gpu_kernel *kernel, gpu_context *context, unsigned int index,
			    size_t *offset, size_t *size)
{
	const struct loaded_kernel *loaded;
	gpu_status status =
		offset && size ? peek(kernel, context, &loaded) : status_null("a result's pointer");

	if (status)
		return status;
	if (index < loaded->facts->param_count) {
		*offset = loaded->facts->params[index].offset;
		*size = loaded->facts->params[index].size;
	} else {
		status = diag(GPU_ERROR_INVALID_VALUE, "%s has %u parameters", kernel->name,
			      loaded->facts->param_count);
	}
	return status;
}

gpu_status gpu_kernel_set_max_dynamic_shared(gpu_kernel *kernel, gpu_context *context, size_t size)
{
	struct loaded_kernel *loaded;
	gpu_status status = kernel_enter(kernel, context, &loaded);

	if (status)
		return status;
	if (range_fits(loaded->facts->shared_size, size, MAX_BLOCK_SHARED))
		loaded->max_dynamic_shared = size;
	else
		status =
			diag(GPU_ERROR_INVALID_VALUE,
			     "a block has at most %d bytes of shared memory, and %s uses %u itself",
			     MAX_BLOCK_SHARED, kernel->name, loaded->facts->shared_size);
	context_unlock(context);
	return status;
}

gpu_status gpu_kernel_set_carveout(gpu_kernel *kernel, gpu_context *context, int percent)
{
	struct loaded_kernel *loaded;
	gpu_status status;

	if (percent < -1 || percent > 100)
		return diag(GPU_ERROR_INVALID_VALUE, "%d is not a percentage, nor -1", percent);
	status = kernel_enter(kernel, context, &loaded);
	if (status)
		return status;
	loaded->carveout = percent;
	loaded->last_threads = 0;
	context_unlock(context);
	return GPU_OK;
}

gpu_status gpu_kernel_occupancy(gpu_kernel *kernel, gpu_context *context,
				unsigned int block_threads, size_t dynamic_shared,
				unsigned int *blocks)
{
	const struct loaded_kernel *loaded;
	gpu_status status;

	if (!block_threads)
		return diag(GPU_ERROR_INVALID_VALUE, "a block has at least one thread");
	status = blocks ? peek(kernel, context, &loaded) : status_null("blocks");
	if (status)
		return status;
	*blocks = kernel_occupancy(loaded, block_threads, dynamic_shared);
	return GPU_OK;
}
