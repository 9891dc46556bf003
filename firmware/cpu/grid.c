// SPDX-License-Identifier: MIT
/*
 * A QMD becomes a job whose parts are its blocks. If its kernel has no machine code yet, it first
 * becomes a job that gets the code, and is then scheduled again.
 *
 * The QMD is copied when it is scheduled, and a dependent one when its predecessor ends. Constant
 * bank 0 is read in place, as the card reads it, so reusing its memory early shows here too.
 * What the card would need is required even where this device could do without it.
 */
#include "firmware/cpu/grid.h"

#include <stdlib.h>
#include <string.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/guard.h"
#include "firmware/cpu/kernel.h"
#include "firmware/cpu/module.h"
#include "firmware/cpu/scheduler.h"
#include "libgpu/util/diag.h"
#include "uapi/hopper_texture.h"

#define QMD(qmd, name) hopper_qmd_get(qmd, HOPPER_QMD_##name)
#define QMD_AT(qmd, name, index) hopper_qmd_get(qmd, HOPPER_AT(QMD_##name, index))

#define QMD_VERSION 4
#define SASS_VERSION 0x90
#define SM_THREADS (HOPPER_SM_WARPS * HOPPER_WARP_SIZE)

struct grid {
	struct job job;
	struct hopper_qmd qmd;
	struct variant *variant;
	struct kernel_launch launch;
	struct build build;
};

static struct grid *to_grid(struct job *job)
{
	return container_of(job, struct grid, job);
}

static void run_blocks(struct job *job, u64 first, u64 count)
{
	guard_blame(QMD(&to_grid(job)->qmd, PROGRAM_ADDRESS));
	kernel_run(&to_grid(job)->launch, first, count);
}

static void finish_blocks(struct job *job)
{
	struct grid *grid = to_grid(job);
	const struct hopper_qmd *qmd = &grid->qmd;

	guard_blame(QMD(qmd, PROGRAM_ADDRESS));
	kernel_finish(&grid->launch);
	guard_blame(0);
	grid->variant->block_cycles = job->part_cycles;
	/* The last holds a trace's timestamp, which must land before a waiter can go on and exit.
	 */
	for (int turn = 0; turn < HOPPER_QMD_RELEASES; turn++) {
		int i = (turn + HOPPER_QMD_RELEASES - 1) % HOPPER_QMD_RELEASES;
		struct release release = {
			.address = QMD_AT(qmd, RELEASE_ADDRESS, i),
			.payload = QMD_AT(qmd, RELEASE_PAYLOAD, i),
			.wide = QMD_AT(qmd, RELEASE_PAYLOAD_64, i),
			.timestamp = QMD_AT(qmd, RELEASE_FORMAT, i) == HOPPER_QMD_RELEASE_TIMESTAMP,
		};

		if (!QMD_AT(qmd, RELEASE_ENABLE, i))
			continue;
		command_require(release.timestamp ||
				(QMD_AT(qmd, RELEASE_FORMAT, i) == HOPPER_QMD_RELEASE_TWO_WORDS &&
				 release.wide));
		semaphore_release(&release);
	}
	if (QMD(qmd, DEPENDENT_ENABLE)) {
		command_require(QMD(qmd, DEPENDENT_ACTION) == HOPPER_QMD_SCHEDULE);
		grid_schedule_at(job->channel, QMD(qmd, DEPENDENT_SHIFTED8) << 8);
	}
}

static void run_build(struct job *job, u64 first __unused, u64 count __unused)
{
	struct grid *grid = to_grid(job);

	guard_blame(QMD(&grid->qmd, PROGRAM_ADDRESS));
	if (variant_build(grid->variant, &grid->build))
		kernel_fail(&grid->launch, "it could not be compiled: %s", diag_get());
}

static void finish_build(struct job *job)
{
	grid_schedule(job->channel, &to_grid(job)->qmd);
}

static void free_grid(struct job *job)
{
	struct grid *grid = to_grid(job);

	job->channel->grids--;
	build_release(&grid->build);
	module_put_locked(grid->variant->module);
	free(grid);
}

static const struct job_ops block_ops = { run_blocks, finish_blocks, free_grid };
static const struct job_ops build_ops = { run_build, finish_build, free_grid };

static void read_entry(u64 address, struct heddle_code_entry *entry)
{
	memcpy(entry, arena_range(address, sizeof(*entry)), sizeof(*entry));
	atomic_signal_fence(memory_order_seq_cst);
	if (entry->magic != HEDDLE_CODE_ENTRY_MAGIC || entry->pad)
		guard_raise(BACKEND_FAULT_INSTRUCTION, address);
}

/* Returns the threads of a block. */
static u32 read_shape(const struct hopper_qmd *qmd, struct ptx_launch *launch)
{
	u64 threads = QMD(qmd, BLOCK_X) * QMD(qmd, BLOCK_Y) * QMD(qmd, BLOCK_Z);

	launch->grid[0] = QMD(qmd, GRID_X);
	launch->grid[1] = QMD(qmd, GRID_Y);
	launch->grid[2] = QMD(qmd, GRID_Z);
	launch->block[0] = QMD(qmd, BLOCK_X);
	launch->block[1] = QMD(qmd, BLOCK_Y);
	launch->block[2] = QMD(qmd, BLOCK_Z);
	command_require(launch->grid[0] && launch->grid[1] && launch->grid[2] &&
			launch->grid[0] <= HOPPER_MAX_GRID_X);
	command_require(threads && threads <= HOPPER_MAX_BLOCK_THREADS &&
			launch->block[2] <= HOPPER_MAX_BLOCK_Z &&
			threads * QMD(qmd, REGISTERS) <= HOPPER_SM_REGISTERS);
	return threads;
}

static void read_bank0(const struct hopper_qmd *qmd, const struct heddle_code_entry *entry,
		       struct ptx_launch *launch)
{
	u64 address = QMD_AT(qmd, BANK_ADDRESS_SHIFTED6, 0) << 6;
	u64 size = QMD_AT(qmd, BANK_SIZE_SHIFTED4, 0) << 4;
	const volatile struct hopper_bank0 *bank = arena_range(address, size);

	command_require(QMD_AT(qmd, BANK_VALID, 0) && size <= HOPPER_MAX_BANK_SIZE &&
			size >= sizeof(*bank) + entry->params_size);
	for (int i = 0; i < 3; i++)
		command_require(bank->grid[i] == launch->grid[i] &&
				bank->block[i] == launch->block[i]);
	launch->params = address + sizeof(*bank);
	launch->dynamic_shared = bank->dynamic_shared;
	launch->grid_id = bank->grid_id;
	launch->textures.facts = bank->texture_facts;
	launch->envreg[1] = bank->workspace_high;
	launch->envreg[2] = bank->workspace_low;
}

static bool is_window(u64 address)
{
	return address && address % HOPPER_WINDOW_ALIGN == 0;
}

static void check_memory(const struct channel *channel, const struct hopper_qmd *qmd,
			 const struct heddle_code_entry *entry, u32 dynamic_shared)
{
	u64 shared = (u64)entry->shared_size + dynamic_shared, local = QMD(qmd, LOCAL_SIZE);
	u64 tpc_size = CHANNEL_PAIR(channel, LOCAL_TPC_SIZE);
	const volatile u8 *backing;

	command_require(is_window(CHANNEL_PAIR(channel, SHARED_WINDOW)) &&
			is_window(CHANNEL_PAIR(channel, LOCAL_WINDOW)));
	command_require(QMD(qmd, SHARED_SIZE) <= HOPPER_SM_SHARED &&
			(!shared || QMD(qmd, SHARED_SIZE) >= HOPPER_SHARED_RESERVED + shared));
	command_require(local >= entry->local_size &&
			local <= HOPPER_MAX_LOCAL + 2 * HOPPER_STACK_RESERVED);
	if (!local)
		return;
	command_require(tpc_size >= local * SM_THREADS * HOPPER_SMS_PER_TPC);
	/* Each worker has local memory of its own, so this is only checked to be there. */
	backing = arena_range(CHANNEL_PAIR(channel, LOCAL_ADDRESS), tpc_size);
	(void)backing[0];
	(void)backing[tpc_size - 1];
}

static void read_pools(const struct channel *channel, const struct hopper_qmd *qmd,
		       struct ptx_textures *textures)
{
	const u32 *regs = channel->regs;

	if (regs[REG_TEXTURE_HEADER_VERSION] != HOPPER_TEXTURE_VERSION ||
	    !QMD(qmd, SAMPLER_BY_HEADER))
		return;
	textures->headers = CHANNEL_PAIR(channel, TEXTURE_POOL);
	textures->samplers = CHANNEL_PAIR(channel, SAMPLER_POOL);
	textures->count = min_u64(regs[REG_TEXTURE_POOL_LAST], regs[REG_SAMPLER_POOL_LAST]) + 1;
}

void grid_schedule(struct channel *channel, const struct hopper_qmd *qmd)
{
	struct ptx_launch launch = { .sm_count = scheduler_cores() };
	struct heddle_code_entry entry;
	struct variant *variant;
	struct grid *grid;
	u64 warps;

	guard_blame(QMD(qmd, PROGRAM_ADDRESS));
	command_require(QMD(qmd, MAJOR_VERSION) == QMD_VERSION &&
			QMD(qmd, TYPE) == HOPPER_QMD_GRID_OF_BLOCKS &&
			QMD(qmd, SASS_VERSION) == SASS_VERSION);
	warps = div_round_up(read_shape(qmd, &launch), HOPPER_WARP_SIZE);
	read_entry(QMD(qmd, PROGRAM_ADDRESS), &entry);
	read_bank0(qmd, &entry, &launch);
	read_pools(channel, qmd, &launch.textures);
	check_memory(channel, qmd, &entry, launch.dynamic_shared);
	launch.variables = arena_pointer(entry.variables_address);
	variant = module_variant(&entry, launch.block, launch.grid[0]);

	grid = job_alloc(sizeof(*grid), &build_ops, channel);
	grid->job.count = 1;
	grid->job.priority = HOPPER_QMD_LAST_GROUP - QMD(qmd, GROUP_ID);
	if (variant->ready) {
		u64 sm_blocks = min_u64(HOPPER_SM_BLOCKS, HOPPER_SM_WARPS / (warps ?: 1));

		grid->job.ops = &block_ops;
		grid->job.count = (u64)launch.grid[0] * launch.grid[1] * launch.grid[2];
		grid->job.resident = grid->job.count <= sm_blocks * launch.sm_count;
		grid->job.part_cycles = variant->block_cycles;
		launch.entry = variant->image.entry;
	}
	grid->qmd = *qmd;
	grid->variant = variant;
	grid->launch.ptx = launch;
	grid->launch.console = entry.console_address;
	grid->launch.check = entry.check_address;
	module_get_locked(variant->module);
	channel->grids++;
	scheduler_add_locked(&grid->job);
	guard_blame(0);
}

void grid_schedule_at(struct channel *channel, u64 qmd_address)
{
	struct hopper_qmd qmd;

	memcpy(&qmd, arena_range(qmd_address, sizeof(qmd)), sizeof(qmd));
	atomic_signal_fence(memory_order_seq_cst);
	grid_schedule(channel, &qmd);
}
