// SPDX-License-Identifier: MIT
/*
 * The software GPU's command processor. An input is the start of a space's memory, with the entries
 * for a ring. Any fault will do, but for a signal that comes from outside the arena.
 *
 * There are no workers: jobs run here, between the channel's turns, so an input always takes the
 * same path. Each kernel counts as compiled, and its blocks do nothing.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/guard.h"
#include "firmware/cpu/kernel.h"
#include "firmware/cpu/module.h"
#include "firmware/cpu/scheduler.h"
#include "selftests/fuzz/fuzz.h"
#include "selftests/unit/cpu_rig.h"

#define MEMORY_SIZE (256 * KiB)
#define SCRATCH (RIG_BASE + 64 * KiB)
#define MAX_TURNS 16
#define MAX_PARTS 4
#define ADDRESS(member) (RIG_BASE + offsetof(struct input, member))

struct input {
	u64 entries[2];
	u32 engine;
	struct heddle_code_entry entry;
	struct heddle_code code;
	char source[8];
	alignas(1 << 8) struct hopper_qmd qmd;
	alignas(HOPPER_BANK_ALIGN) struct hopper_bank0 bank;
	u32 words[256];
};

typeof(scheduler_add_locked) __wrap_scheduler_add_locked;
typeof(variant_build) __wrap_variant_build;
typeof(kernel_run) __wrap_kernel_run;

static struct list jobs = LIST_INIT(jobs);
static struct cpu_group_page *page;
static int page_file;

void __wrap_scheduler_add_locked(struct job *job)
{
	list_append(&jobs, &job->node);
}

int __wrap_variant_build(struct variant *variant, struct build *build __unused)
{
	variant->ready = true;
	return 0;
}

void __wrap_kernel_run(struct kernel_launch *launch __unused, u64 first __unused,
		       u64 count __unused)
{
}

static void *share(size_t size, int *file)
{
	void *pages;

	*file = memfd_create("fuzz", 0);
	CHECK(!ftruncate(*file, size));
	pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
	CHECK(pages != MAP_FAILED);
	return pages;
}

static void start(void)
{
	static struct cpu_doorbell doorbell;
	int memory_file;

	rig.cpu = share(MEMORY_SIZE, &memory_file);
	page = share(sizeof(*page), &page_file);
	OK(arena_create());
	OK(arena_bind(RIG_BASE, MEMORY_SIZE, memory_file, 0, true));
	CHECK(scheduler_init(&doorbell, 2) >= 0);
	modules_init(-1);
}

/* Its first parts, and its last. */
static void run_job(void *argument)
{
	struct job *job = argument;

	job->ops->run(job, 0, min_u64(job->count, MAX_PARTS));
	if (job->count > MAX_PARTS)
		job->ops->run(job, job->count - 1, 1);
	if (job->ops->finish)
		job->ops->finish(job);
}

static void end_job(bool runs)
{
	struct job *job = list_first(&jobs, struct job, node);
	struct group *group = job->channel->group;
	struct backend_fault fault;

	list_remove(&job->node);
	if (runs && !group->stopped && !guard_run(run_job, job, &group->stopped, &fault))
		group_fail_locked(group, &fault);
	job->ops->free(job);
}

void fuzz_one(const u8 *data, size_t size)
{
	const struct input *input;

	if (!page)
		start();
	/* libFuzzer takes over the signals, after the seeds have run. */
	guard_init();
	input = memcpy(memset(rig.cpu, 0, MEMORY_SIZE), data, min_u64(size, MEMORY_SIZE));
	memset(page, 0, offsetof(struct cpu_group_page, rings));
	memcpy(page->rings[0].entries, input->entries, sizeof(input->entries));
	page->rings[0].engine = input->engine;
	page->rings[0].put = ARRAY_SIZE(input->entries);
	page->channel_count = 1;
	OK(group_open(1, page_file, eventfd(0, 0)));

	for (int turn = 0; turn < MAX_TURNS && (groups_poll_locked() || !list_empty(&jobs)); turn++)
		if (!list_empty(&jobs))
			end_job(true);
	while (!list_empty(&jobs))
		end_job(false);
	if (page->faulted && page->fault.code)
		CHECK(page->fault.code == SIGSEGV && page->fault.address);
	modules_unload_locked(0, CPU_BIND_END);
	OK(group_close(1));
}

static void describe_launch(struct input *input)
{
#define SET(field, value) hopper_qmd_set(&input->qmd, HOPPER_QMD_##field, value)
	input->code = (struct heddle_code){ HEDDLE_CODE_MAGIC, sizeof(input->source), 1, SCRATCH,
					    HEDDLE_CODE_MIN_REPORT };
	input->entry = (struct heddle_code_entry){ .magic = HEDDLE_CODE_ENTRY_MAGIC,
						   .code_address = ADDRESS(code),
						   .code_id = 1 };
	input->bank = (struct hopper_bank0){ .block = { 32, 1, 1 }, .grid = { 2, 1, 1 } };
	SET(MAJOR_VERSION, 4);
	SET(SASS_VERSION, 0x90);
	SET(TYPE, HOPPER_QMD_GRID_OF_BLOCKS);
	SET(PROGRAM_ADDRESS, ADDRESS(entry));
	SET(GRID_X, 2);
	SET(GRID_Y, 1);
	SET(GRID_Z, 1);
	SET(BLOCK_X, 32);
	SET(BLOCK_Y, 1);
	SET(BLOCK_Z, 1);
	SET(BANK_VALID, 1);
	SET(BANK_ADDRESS_SHIFTED6, ADDRESS(bank) >> 6);
	SET(BANK_SIZE_SHIFTED4, sizeof(input->bank) >> 4);
	SET(RELEASE_ENABLE, 1);
	SET(RELEASE_ADDRESS, SCRATCH);
	SET(RELEASE_FORMAT, HOPPER_QMD_RELEASE_TIMESTAMP);
	SET(DEPENDENT_ACTION, HOPPER_QMD_SCHEDULE);
	SET(DEPENDENT_SHIFTED8, ADDRESS(qmd) >> 8);
#undef SET
}

/* What has been pushed becomes the second entry. Each seed must run to its end. */
static void add_seed(struct input *input)
{
	size_t size = (u8 *)rig.cursor - (u8 *)input;
	u32 *first = rig.start;
	static struct input copy;

	input->entries[1] = cut();
	copy = *input;
	fuzz_add_seed(&copy, size);
	fuzz_one((const u8 *)&copy, size);
	if (page->faulted)
		FAIL("a seed has a fault of kind %d at %#lx", page->fault.kind,
		     page->fault.address);
	*input = copy;
	rig.start = rig.cursor = first;
}

void fuzz_seeds(void)
{
	struct input *input;

	start();
	input = at(RIG_BASE);
	describe_launch(input);
	rig.start = rig.cursor = input->words;
	PUSH(COMPUTE_SET_OBJECT, HOPPER_COMPUTE_CLASS);
	PUSH(COPY_SET_OBJECT, HOPPER_COPY_CLASS);
	PUSH(SHARED_WINDOW_HIGH, HIGH_LOW(HOPPER_WINDOW_ALIGN));
	PUSH(LOCAL_WINDOW_HIGH, HIGH_LOW(2 * HOPPER_WINDOW_ALIGN));
	input->entries[0] = cut();

	push_release(SCRATCH, 1, WFI);
	push_acquire(SCRATCH, 1);
	PUSH(NON_STALL_INTERRUPT, 0);
	add_seed(input);

	push_copy(SCRATCH, RIG_BASE, 100 * KiB);
	PUSH(COPY_SEM_ADDRESS_HIGH, HIGH_LOW(SCRATCH), 1, 0);
	PUSH(COPY_TARGET_PITCH, 512, 100, 3);
	PUSH(COPY_REMAP_CONSTANT_A, 1, 2, HOPPER_PUT(REMAP_X, HOPPER_REMAP_CONSTANT_A));
	PUSH(COPY_LAUNCH, PITCHED | HOPPER_PUT(COPY_REMAP, 1) | HOPPER_PUT(COPY_MULTI_LINE, 1) |
				  HOPPER_PUT(COPY_SEMAPHORE, HOPPER_COPY_RELEASE));
	add_seed(input);

	PUSH(UPLOAD_LINE_LENGTH, 7, 1, HIGH_LOW(SCRATCH));
	push_words(HOPPER_MODE_INCREMENT_ONCE, HOPPER_UPLOAD_LAUNCH, (u32[]){ 1, 2, 3 }, 3);
	PUSH(COMPILE_ADDRESS_HIGH, HIGH_LOW(ADDRESS(code)));
	add_seed(input);

	PUSH(PCAS_ADDRESS_SHIFTED8, ADDRESS(qmd) >> 8);
	PUSH(PCAS_SIGNAL, HOPPER_PCAS_FETCH_AND_SCHEDULE);
	PUSH(WAIT_FOR_IDLE, 0);
	add_seed(input);

	PUSH(INLINE_QMD_ADDRESS_HIGH, HOPPER_PUT(INLINE_QMD_384_BYTES, 1), SCRATCH >> 8);
	push_words(HOPPER_MODE_INCREMENT, HOPPER_INLINE_QMD_DATA, &input->qmd, HOPPER_QMD_WORDS);
	add_seed(input);
}
