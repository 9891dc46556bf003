// SPDX-License-Identifier: MIT
/*
 * A kernel's wild store can reach the table, so its count is bounded before each use. Loans
 * change it without the context's lock, so LOCK_LOANS guards it.
 */
#include "libgpu/core/check.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libgpu/core/context.h"
#include "libgpu/core/garbage.h"
#include "libgpu/core/process.h"
#include "libgpu/core/wait.h"

#define QUARANTINE_BYTES (256 * MiB)

enum {
	QUARANTINE_BLOCKS = 16384,
	EXIT_WAIT_SECONDS = 10,
};

struct freed {
	struct list link;
	gpu_context *context;
	struct block block;
};

/* The program may clear its environment later. */
static char *pipe_path;

static struct heddle_check *table_of(gpu_context *context)
{
	return (struct heddle_check *)context->check.table->cpu;
}

static u64 count_of(const struct heddle_check *table)
{
	return min_u64(*(const volatile __u64 *)&table->count, HEDDLE_CHECK_MAX_REGIONS);
}

/* Of the first region that starts at @address or later. */
static u64 index_of(const struct heddle_check *table, u64 count, u64 address)
{
	u64 low = 0;

	while (low < count) {
		u64 middle = (low + count) / 2;

		if (table->regions[middle].start < address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Replace the regions that start in the range with @region, if there is one. False if it is full.
 */
static bool replace_locked(struct heddle_check *table, u64 start, u64 size,
			   const struct heddle_region *region)
{
	u64 count = count_of(table), first = index_of(table, count, start);
	u64 end = max_u64(first, index_of(table, count, start + size)), to = first + !!region;

	if (to + count - end > HEDDLE_CHECK_MAX_REGIONS)
		return false;
	++*(_Atomic u64 *)&table->version;
	memmove(table->regions + to, table->regions + end, (count - end) * sizeof(*region));
	if (region)
		table->regions[first] = *region;
	table->count = to + count - end;
	++*(_Atomic u64 *)&table->version;
	return true;
}

static bool replace(struct heddle_check *table, u64 start, u64 size,
		    const struct heddle_region *region)
{
	bool done;

	process_lock(LOCK_LOANS);
	done = replace_locked(table, start, size, region);
	process_unlock(LOCK_LOANS);
	return done;
}

void check_note_loan_locked(gpu_context *context, u64 start, u64 size, bool lent)
{
	struct heddle_region region = { .start = start, .size = size };

	if (context->check.table)
		replace_locked(table_of(context), start, size, lent ? &region : NULL);
}

void check_forget(gpu_context *context, u64 start, u64 size)
{
	if (context->check.table)
		replace(table_of(context), start, size, NULL);
}

static u64 size_of(const struct block *block)
{
	return block->piece ? block->piece->size : block->buffer->size;
}

static u64 vram_of(const struct block *block)
{
	return block->buffer->kind == BUFFER_DEVICE && !block->piece ? block->buffer->size : 0;
}

static void evict(gpu_context *context)
{
	struct check *check = &context->check;
	struct freed *freed = list_first(&check->quarantine, struct freed, link);

	list_remove(&freed->link);
	check->quarantined_bytes -= size_of(&freed->block);
	check->quarantined_vram -= vram_of(&freed->block);
	check->quarantined_count--;
	check_forget(context, freed->block.address, 1);
	heap_free(context, &freed->block);
	free(freed);
}

void check_empty_quarantine(gpu_context *context)
{
	while (context->check.quarantined_count)
		evict(context);
}

gpu_status check_add(gpu_context *context, struct heddle_region region)
{
	while (context->check.table &&
	       !replace(table_of(context), region.start, region.size, &region)) {
		if (!context->check.quarantined_count)
			return diag(GPU_ERROR_OUT_OF_MEMORY,
				    "at most %d allocations can be checked",
				    HEDDLE_CHECK_MAX_REGIONS);
		evict(context);
	}
	return GPU_OK;
}

/* The newest stays, however large it is. */
static void quarantine(gpu_context *context, void *data)
{
	struct heddle_check *table = table_of(context);
	struct check *check = &context->check;
	struct freed *freed = data;
	u64 count, index;

	process_lock(LOCK_LOANS);
	count = count_of(table);
	index = index_of(table, count, freed->block.address);
	if (index < count) {
		struct heddle_region region = table->regions[index];

		region.kind = HEDDLE_REGION_FREED;
		replace_locked(table, freed->block.address, 1, &region);
	}
	process_unlock(LOCK_LOANS);
	check->quarantined_bytes += size_of(&freed->block);
	while (check->quarantined_count == QUARANTINE_BLOCKS ||
	       (check->quarantined_count && check->quarantined_bytes > QUARANTINE_BYTES))
		evict(context);
	list_append(&check->quarantine, &freed->link);
	check->quarantined_vram += vram_of(&freed->block);
	check->quarantined_count++;
}

/* With no memory to keep track of it, the block is never released. */
static struct freed *take(gpu_context *context, struct block *block)
{
	struct freed *freed = block->buffer ? malloc(sizeof(*freed)) : NULL;

	if (freed)
		*freed = (struct freed){ .context = context, .block = *block };
	block->buffer = NULL;
	return freed;
}

void check_free(gpu_context *context, struct block *block)
{
	struct freed *freed = take(context, block);

	if (freed)
		garbage_add(context, quarantine, freed);
}

static void on_stream_free(gpu_status status __unused, void *data)
{
	gpu_context *context = ((struct freed *)data)->context;

	context_lock(context);
	quarantine(context, data);
	context_unlock(context);
}

/* A callback runs before the stream's next kernel, where garbage would be collected only later. */
void check_free_on(gpu_context *context, gpu_stream *stream, struct block *block)
{
	struct freed *freed = take(context, block);

	if (!freed || !gpu_stream_call(stream, on_stream_free, freed))
		return;
	context_lock(context);
	garbage_add(context, quarantine, freed);
	context_unlock(context);
}

/* As a reader too, so that no SIGPIPE comes if the command has gone. */
static int open_pipe(void)
{
	return open(pipe_path, O_RDWR | O_CLOEXEC);
}

void check_report(const char *text)
{
	int fd = pipe_path ? open_pipe() : -1;

	if (fd < 0 || TEMP_FAILURE_RETRY(write(fd, text, strlen(text) + 1)) < 0)
		fprintf(stderr,
			"heddle: a problem was found, but heddle run --check cannot be told: %m\n");
	if (fd >= 0)
		close(fd);
}

gpu_status check_open(gpu_context *context)
{
	int fd;

	if (!pipe_path)
		return GPU_OK;
	if (context->device->info.runs_machine_code)
		return diag(GPU_ERROR_NOT_SUPPORTED, "only the software GPU can check accesses");
	fd = open_pipe();
	if (fd < 0)
		return diag(GPU_ERROR_SYSTEM, "cannot reach heddle run --check through %s: %m",
			    pipe_path);
	close(fd);
	list_init(&context->check.quarantine);
	return buffer_create(context, BUFFER_LOW_HOST, sizeof(struct heddle_check),
			     &context->check.table);
}

void check_close(gpu_context *context)
{
	check_empty_quarantine(context);
	if (context->check.table)
		buffer_destroy(context, context->check.table);
	context->check.table = NULL;
}

__attribute__((constructor)) static void read_variable(void)
{
	const char *path = secure_getenv(CHECK_VARIABLE);

	pipe_path = path ? strdup(path) : NULL;
}

/* Kernels that the program never waited for are checked too. */
__attribute__((destructor)) static void finish_at_exit(void)
{
	u64 deadline;

	if (!pipe_path)
		return;
	deadline = now_ns() + EXIT_WAIT_SECONDS * UINT64_C(1000000000);
	process_lock(LOCK_OBJECTS);
	list_for_each(gpu_context, context, &all_contexts, link) {
		while (!in_callback &&
		       wait_for_streams(context, false, WAIT_QUERY) == GPU_NOT_READY) {
			if (now_ns() > deadline) {
				fprintf(stderr,
					"heddle: work that still ran %d s after the program's end was not all checked\n",
					EXIT_WAIT_SECONDS);
				break;
			}
			usleep(1000);
		}
		console_flush(&context->console);
	}
	process_unlock(LOCK_OBJECTS);
}
