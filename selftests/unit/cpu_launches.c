// SPDX-License-Identifier: MIT
/* Launches on the software GPU, from QMDs written here: order, progress, faults and code. */
#include <stdio.h>
#include <stdlib.h>

#include "libgpu/loader/program.h"
#include "selftests/unit/cpu_rig.h"
#include "uapi/heddle_code.h"

#define SLOTS (RIG_DATA + 8 * MiB)
#define SLOT_SIZE (2 * KiB)
#define SLOT_COUNT 2048
#define PROGRAMS (RIG_DATA + 16 * MiB)
#define LOCAL (RIG_DATA + 32 * MiB)
#define LOCAL_SIZE 2048
#define TPC_THREADS (HOPPER_SMS_PER_TPC * HOPPER_SM_WARPS * HOPPER_WARP_SIZE)

#define SET(launch, field, value) hopper_qmd_set(&(launch)->qmd, HOPPER_QMD_##field, value)

struct launch {
	struct hopper_qmd qmd;
	alignas(HOPPER_BANK_ALIGN) struct hopper_bank0 bank;
	u64 data, value;
};

static struct backend_channel *channel;
static struct program *program;
static u64 next_free;

static gpu_status host_alloc(struct program_host *host __unused, enum program_memory kind __unused,
			     u64 size, u64 *address)
{
	*address = next_free;
	next_free += align_up(size, KiB);
	CHECK(next_free <= LOCAL);
	memset(at(*address), 0, size);
	return GPU_OK;
}

static gpu_status host_write(struct program_host *host __unused, u64 address, const void *from,
			     u64 size)
{
	memcpy(at(address), from, size);
	return GPU_OK;
}

static gpu_status host_read(struct program_host *host __unused, void *to, u64 address, u64 size)
{
	memcpy(to, at(address), size);
	return GPU_OK;
}

static gpu_status host_compile(struct program_host *host __unused, u64 address)
{
	PUSH(COMPILE_ADDRESS_HIGH, HIGH_LOW(address));
	finish(channel);
	return GPU_OK;
}

/* Always at the same addresses, over whatever was loaded before. */
static gpu_status load(const char *text)
{
	struct program_host host = { .device = &rig.device->info,
				     .alloc = host_alloc,
				     .write = host_write,
				     .read = host_read,
				     .compile = host_compile };

	program_free(program);
	program = NULL;
	next_free = PROGRAMS;
	return program_load(&host, text, strlen(text) + 1, &program);
}

static struct backend_channel *open_compute(struct backend_group *group)
{
	struct backend_channel *opened = open_channel(group, BACKEND_COMPUTE);

	PUSH(SHARED_WINDOW_HIGH, HIGH_LOW(0x7e0000000000));
	PUSH(LOCAL_WINDOW_HIGH, HIGH_LOW(0x7e0100000000));
	PUSH(LOCAL_ADDRESS_HIGH, HIGH_LOW(LOCAL));
	PUSH(LOCAL_TPC_SIZE_HIGH, HIGH_LOW(LOCAL_SIZE * TPC_THREADS));
	kick(opened);
	return opened;
}

static void start(void)
{
	size_t size;
	char *text = test_data("cpu_kernels.ptx", &size);

	setenv("HEDDLE_CPU_CORES", "2", 1);
	rig_open();
	channel = open_compute(rig.group);
	OK(load(text));
	free(text);
}

static void restart_group(void)
{
	rig.ops->group_close(rig.group);
	OK(rig.ops->group_open(rig.space, &rig.group));
	channel = open_compute(rig.group);
}

static u64 address_of(const struct launch *launch)
{
	return RIG_BASE + ((const u8 *)launch - rig.cpu);
}

static u64 kernel_address(const char *name)
{
	const struct program_kernel *kernel = program_find_kernel(program, name);

	CHECK(kernel);
	return kernel->address;
}

static void set_grid(struct launch *launch, u32 x, u32 y, u32 z)
{
	SET(launch, GRID_X, launch->bank.grid[0] = x);
	SET(launch, GRID_Y, launch->bank.grid[1] = y);
	SET(launch, GRID_Z, launch->bank.grid[2] = z);
}

static struct launch *prepare(const char *name, u32 blocks, u32 threads, u64 data, u64 value)
{
	static unsigned int slots;
	struct launch *launch = at(SLOTS + slots++ % SLOT_COUNT * SLOT_SIZE);

	*launch = (struct launch){ .data = data, .value = value };
	SET(launch, MAJOR_VERSION, 4);
	SET(launch, SASS_VERSION, 0x90);
	SET(launch, TYPE, HOPPER_QMD_GRID_OF_BLOCKS);
	SET(launch, PROGRAM_ADDRESS, kernel_address(name));
	SET(launch, LOCAL_SIZE, LOCAL_SIZE);
	set_grid(launch, blocks, 1, 1);
	SET(launch, BLOCK_X, launch->bank.block[0] = threads);
	SET(launch, BLOCK_Y, launch->bank.block[1] = 1);
	SET(launch, BLOCK_Z, launch->bank.block[2] = 1);
	SET(launch, BANK_VALID, 1);
	SET(launch, BANK_ADDRESS_SHIFTED6,
	    (address_of(launch) + offsetof(struct launch, bank)) >> 6);
	SET(launch, BANK_SIZE_SHIFTED4, (sizeof(*launch) - offsetof(struct launch, bank)) >> 4);
	return launch;
}

static void push_launch(const struct launch *launch)
{
	PUSH(PCAS_ADDRESS_SHIFTED8, address_of(launch) >> 8);
	PUSH(PCAS_SIGNAL, HOPPER_PCAS_FETCH_AND_SCHEDULE);
}

static void chain(struct launch *launch, const struct launch *next)
{
	SET(launch, DEPENDENT_ENABLE, 1);
	SET(launch, DEPENDENT_ACTION, HOPPER_QMD_SCHEDULE);
	SET(launch, DEPENDENT_SHIFTED8, address_of(next) >> 8);
}

static struct backend_fault run(const struct launch *launch)
{
	struct backend_fault fault;

	push_launch(launch);
	fault = outcome(channel);
	if (fault.kind)
		restart_group();
	return fault;
}

#define RUNS(launch) CHECK_EQ(run(launch).kind, BACKEND_FAULT_NONE)

TEST(each_block_runs_once_whatever_its_shape)
{
	start();
	/* More shapes than get code of their own. */
	for (u32 threads = 1; threads <= 1024; threads = threads * 3 / 2 + 1) {
		struct launch *launch = prepare("number_threads", 1, threads, RIG_DATA, threads);
		u64 count = 37 * 5 * 3 * threads;

		memset(at(RIG_DATA), 0, (count + 1) * sizeof(u64));
		set_grid(launch, 37, 5, 3);
		RUNS(launch);
		for (u64 i = 0; i <= count; i++)
			CHECK_EQ(peek(RIG_DATA + i * sizeof(u64)), i < count ? i + threads : 0);
	}
}

TEST(a_chain_runs_in_order_and_releases)
{
	struct launch *launches[9];
	struct hopper_qmd first;

	start();
	for (int i = 0; i < 9; i++) {
		launches[i] = prepare("append_digit", 1, 1, RIG_DATA, i + 1);
		if (i)
			chain(launches[i - 1], launches[i]);
	}
	for (int i = 0; i < 2; i++) {
		struct hopper_qmd *qmd = &launches[8]->qmd;

		hopper_qmd_set(qmd, HOPPER_AT(QMD_RELEASE_ENABLE, i), 1);
		hopper_qmd_set(qmd, HOPPER_AT(QMD_RELEASE_PAYLOAD_64, i), 1);
		hopper_qmd_set(qmd, HOPPER_AT(QMD_RELEASE_ADDRESS, i), semaphore(1 + i));
		hopper_qmd_set(qmd, HOPPER_AT(QMD_RELEASE_PAYLOAD, i), 1ull << 40);
	}
	SET(launches[8], RELEASE_FORMAT, HOPPER_QMD_RELEASE_TWO_WORDS);
	first = launches[0]->qmd;
	launches[0]->qmd = (struct hopper_qmd){};
	PUSH(INLINE_QMD_ADDRESS_HIGH, HOPPER_PUT(INLINE_QMD_384_BYTES, 1),
	     address_of(launches[0]) >> 8);
	push_words(HOPPER_MODE_INCREMENT, HOPPER_INLINE_QMD_DATA, &first, HOPPER_QMD_WORDS);
	kick(channel);
	wait_for(semaphore(2), 1ull << 40);
	CHECK_EQ(peek(RIG_DATA), 123456789);
	CHECK_EQ(peek(semaphore(1)), 1ull << 40);
	CHECK(!peek(semaphore(1) + 8) && peek(semaphore(2) + 8));
}

TEST(only_what_asks_to_waits_for_a_grid)
{
	const u64 flag = RIG_DATA + 8, copied = RIG_DATA + 64;

	start();
	push_launch(prepare("wait_for_flag", 1, 1, RIG_DATA, 7));
	push_release(semaphore(1), 1, 0);
	push_copy(copied, flag, 8);
	push_release(semaphore(2), 1, 0);
	kick(channel);
	wait_for(semaphore(1), 1);
	wait_for(RIG_DATA, 1);
	CHECK_EQ(peek(semaphore(2)), 0);
	poke(flag, 7);
	wait_for(semaphore(2), 1);
	CHECK_EQ(peek(copied), 7);

	/* Grids that nothing orders overlap: each of these needs the other to have started. */
	push_launch(prepare("wait_for_flag", 1, 1, RIG_DATA, 8));
	push_launch(prepare("wait_for_flag", 1, 1, flag, 1));
	kick(channel);
	wait_for(flag, 8);
	wait_for(RIG_DATA, 2);
	poke(flag + 8, 1);
	finish(channel);
}

TEST(a_kernel_on_every_core_stops_no_other_channel_and_ends_with_its_group)
{
	const u64 sum = RIG_DATA + 64;
	struct backend_channel *hog;
	struct backend_group *group;

	start();
	for (int round = 1; round <= 3; round++) {
		u64 started = peek(RIG_DATA);

		OK(rig.ops->group_open(rig.space, &group));
		hog = open_compute(group);
		push_launch(prepare("wait_for_flag", 1000, 1, RIG_DATA, 1));
		kick(hog);
		wait_for(RIG_DATA, started + 2);
		push_copy(RIG_DATA + 2 * MiB, RIG_DATA + MiB, MiB);
		RUNS(prepare("append_digit", 1, 1, sum, round));
		rig.ops->group_close(group);
	}
	CHECK_EQ(peek(sum), 123);
	/* Blocks that still ran would now end, and let more start. */
	poke(RIG_DATA, 0);
	poke(RIG_DATA + 8, 1);
	RUNS(prepare("append_digit", 1, 1, sum, 4));
	CHECK_EQ(peek(RIG_DATA), 0);
}

TEST(an_endless_chain_ends_with_its_group)
{
	struct launch *launch;

	start();
	launch = prepare("wait_for_flag", 1, 1, RIG_DATA, 0);
	chain(launch, launch);
	push_launch(launch);
	kick(channel);
	wait_for(RIG_DATA, 1000);
	restart_group();
	poke(RIG_DATA, 0);
	finish(channel);
	CHECK_EQ(peek(RIG_DATA), 0);
}

TEST(blocks_that_wait_for_others_finish)
{
	const u32 blocks = 20000;

	start();
	for (int round = 0; round < 2; round++) {
		memset(at(RIG_DATA), 0, (blocks + 1) * sizeof(u64));
		RUNS(prepare("wait_for_all_blocks", round ? 12 : 1, 1, RIG_DATA, 0));
		RUNS(prepare("wait_for_earlier_block", blocks, 1, RIG_DATA, 0));
		CHECK_EQ(peek(RIG_DATA + blocks * sizeof(u64)), blocks + (round ? 12 : 1));
	}
}

TEST(a_fault_names_its_kernel_and_address)
{
	static const u64 wild[] = { 8, RIG_UNBOUND, RIG_BASE - 8, RIG_BASE + RIG_SIZE };
	struct backend_fault fault;

	start();
	for (size_t i = 0; i < ARRAY_SIZE(wild); i++) {
		fault = run(prepare("append_digit", 1, 1, wild[i], 0));
		CHECK_EQ(fault.kind, BACKEND_FAULT_ADDRESS);
		CHECK_EQ(fault.address, wild[i]);
		CHECK_EQ(fault.program, kernel_address("append_digit"));
	}
	fault = run(prepare("trap_in_block", 1000, 1, 0, 777));
	CHECK_EQ(fault.kind, BACKEND_FAULT_INSTRUCTION);
	CHECK_EQ(fault.program, kernel_address("trap_in_block"));
	CHECK_EQ(run(prepare("assert_below", 1, 32, RIG_DATA + 8, 31)).kind, BACKEND_FAULT_ASSERT);
	CHECK_EQ(run(prepare("recurse", 1, 1, RIG_DATA, 1 << 30)).kind, BACKEND_FAULT_INSTRUCTION);
	CHECK_EQ(run(prepare("free_pointer", 1, 1, 0, RIG_DATA)).kind, BACKEND_FAULT_INSTRUCTION);
	RUNS(prepare("recurse", 1, 1, RIG_DATA, 10));
	CHECK_EQ(peek(RIG_DATA), 55);
}

TEST(a_launch_needs_what_the_card_needs)
{
	struct launch *launch;

	start();
	RUNS(prepare("use_local", 1, 1, RIG_DATA, 42));
	CHECK_EQ(peek(RIG_DATA), 42);
	launch = prepare("use_local", 1, 1, RIG_DATA, 0);
	SET(launch, LOCAL_SIZE, 256);
	CHECK_EQ(run(launch).kind, BACKEND_FAULT_COMMAND);
	SET(launch, LOCAL_SIZE, 2 * LOCAL_SIZE);
	CHECK_EQ(run(launch).kind, BACKEND_FAULT_COMMAND);
	SET(launch, LOCAL_SIZE, LOCAL_SIZE);
	PUSH(LOCAL_ADDRESS_HIGH, HIGH_LOW(RIG_UNBOUND));
	CHECK_EQ(run(launch).kind, BACKEND_FAULT_ADDRESS);
	PUSH(SHARED_WINDOW_HIGH, 0, 0);
	CHECK_EQ(run(launch).kind, BACKEND_FAULT_COMMAND);
	launch->bank.dynamic_shared = 16;
	CHECK_EQ(run(launch).kind, BACKEND_FAULT_COMMAND);
	CHECK_EQ(run(prepare("use_local", 1, 1025, RIG_DATA, 0)).kind, BACKEND_FAULT_COMMAND);
	launch = prepare("use_local", 1, 1, RIG_DATA, 0);
	SET(launch, PROGRAM_ADDRESS, RIG_DATA);
	CHECK_EQ(run(launch).kind, BACKEND_FAULT_INSTRUCTION);
	CHECK_EQ(peek(RIG_DATA), 42);
}

TEST(random_launches_harm_only_their_group)
{
	unsigned int outcomes[BACKEND_FAULT_LOST + 1] = {};
	u64 seed = 6;

	start();
	for (int round = 0; round < 500; round++) {
		struct launch *launch = prepare("trap_in_block", 3, 1, 0, 1ull << 40);
		struct heddle_code_entry *entry = at(RIG_DATA);

		*entry = *(struct heddle_code_entry *)at(kernel_address("trap_in_block"));
		SET(launch, PROGRAM_ADDRESS, RIG_DATA);
		for (int i = 0; i < 8; i++)
			((u8 *)&launch->qmd)[test_random(&seed) % sizeof(launch->qmd)] ^= 1 << i;
		if (round % 4 == 0)
			((u8 *)entry)[8 + test_random(&seed) % (sizeof(*entry) - 8)] ^=
				1 << round / 4 % 8;
		outcomes[run(launch).kind]++;
	}
	CHECK(outcomes[BACKEND_FAULT_NONE] && outcomes[BACKEND_FAULT_COMMAND] &&
	      outcomes[BACKEND_FAULT_ADDRESS] && outcomes[BACKEND_FAULT_INSTRUCTION]);
	CHECK_EQ(outcomes[BACKEND_FAULT_LOST], 0);
}

TEST(the_heap_is_reused_and_runs_out_cleanly)
{
	start();
	for (int round = 1; round <= 20; round++) {
		RUNS(prepare("use_heap", 2, 64, RIG_DATA, round * round * 100));
		CHECK_EQ(peek(RIG_DATA), round * 128);
	}
	RUNS(prepare("use_heap", 1, 64, RIG_DATA + 8, GiB));
	CHECK_EQ(peek(RIG_DATA + 8), 1);
}

TEST(code_and_variables_work_in_a_new_address_space)
{
	start();
	CHECK_EQ(program_find_variable(program, "table")->size, 4 * sizeof(u64));
	rig.ops->group_close(rig.group);
	OK(rig.ops->unbind(rig.space, RIG_BASE, rig.memory, RIG_SIZE));
	rig.ops->space_destroy(rig.space);
	OK(rig.ops->space_create(rig.device, &rig.space));
	OK(rig.ops->bind(rig.space, RIG_BASE, rig.memory, 0, RIG_SIZE, 0));
	OK(rig.ops->group_open(rig.space, &rig.group));
	channel = open_compute(rig.group);
	RUNS(prepare("read_variables", 1, 1, RIG_DATA, 1));
	CHECK_EQ(peek(RIG_DATA), 90);
}

/* A kernel called "k" that does @body with its first parameter in p, after @globals. */
static gpu_status load_kernel(const char *globals, const char *body)
{
	gpu_status status;
	char *text;

	CHECK(asprintf(&text,
		       ".version 8.0\n.target sm_90\n.address_size 64\n%s\n"
		       ".visible .entry k(.param .u64 data)\n{\n.reg .u64 p, q;\n"
		       "ld.param.u64 p, [data];\n%s\nret;\n}\n",
		       globals, body) > 0);
	status = load(text);
	free(text);
	return status;
}

TEST(new_code_replaces_old_at_the_same_address)
{
	start();
	OK(load_kernel("", "st.global.u64 [p], 1;"));
	RUNS(prepare("k", 1, 1, RIG_DATA, 0));
	CHECK_EQ(peek(RIG_DATA), 1);
	OK(load_kernel("", "st.global.u64 [p], 2;"));
	RUNS(prepare("k", 1, 1, RIG_DATA, 0));
	CHECK_EQ(peek(RIG_DATA), 2);
}

TEST(a_report_may_be_larger_than_its_source)
{
	char globals[16 * KiB], *end = stpcpy(globals, ".global .u64 big[4001] = {");

	for (int i = 0; i < 4000; i++)
		end = stpcpy(end, "1,");
	stpcpy(end, "9};");
	start();
	OK(load_kernel(globals, "ld.global.u64 q, [big+32000];\nst.global.u64 [p], q;"));
	RUNS(prepare("k", 1, 1, RIG_DATA, 0));
	CHECK_EQ(peek(RIG_DATA), 9);
}

TEST(bad_ptx_fails_the_load_with_its_line)
{
	start();
	CHECK_EQ(load_kernel("", "st.global.u64 [p] 1;"), GPU_ERROR_INVALID_PTX);
	CHECK(strstr(diag_get(), "9"));
	CHECK_EQ(load_kernel("", "wgmma.fence.sync.aligned;"), GPU_ERROR_NOT_SUPPORTED);
	CHECK(strstr(diag_get(), "wgmma") && strstr(diag_get(), "9"));
	OK(load_kernel("", ""));
}

TEST(cached_code_needs_no_compiler)
{
	char folder[] = "/tmp/heddle-XXXXXX", command[64];
	FILE *library;

	CHECK(mkdtemp(folder) && !chdir(folder));
	setenv("XDG_CACHE_HOME", folder, 1);
	for (int round = 0; round < 2; round++) {
		start();
		RUNS(prepare("append_digit", 1, 1, RIG_DATA, 5));
		CHECK_EQ(peek(RIG_DATA), 5);
		if (round)
			break;
		rig_close();
		/* From here on the compiler cannot start. The software GPU itself is static. */
		library = fopen("libseccomp.so.2", "w");
		CHECK(library && !fclose(library));
		setenv("LD_LIBRARY_PATH", folder, 1);
	}
	CHECK_EQ(run(prepare("append_digit", 1, 2, RIG_DATA, 5)).kind, BACKEND_FAULT_INSTRUCTION);
	CHECK_EQ(load_kernel("", ""), GPU_ERROR_NO_COMPILER);
	CHECK(strstr(diag_get(), "LLVM"));
	snprintf(command, sizeof(command), "rm -r %s", folder);
	CHECK(!system(command)); /* NOLINT(bugprone-command-processor): the name is mkdtemp's */
}
