// SPDX-License-Identifier: MIT
/*
 * What libgpu's hot paths cost in a guest. Emulation distorts time, so this counts system calls,
 * and the register accesses that are the driver's only VM exits.
 */
#include <gpu/gpu.h>
#include <sys/syscall.h>

#include "selftests/kmod/lib/fixture.h"

#define REPEATS 100
#define TRIES 60
#define TRACING "/sys/kernel/tracing/"

static const char count_ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
				".visible .entry count(.param .u64 counter)\n{\n"
				".reg .u64 %p;\n.reg .u32 %old;\n"
				"ld.param.u64 %p, [counter];\n"
				"atom.global.add.u32 %old, [%p], 1;\n"
				"ret;\n}\n";

FIXTURE(costs)
{
	gpu_context *context;
	gpu_kernel *kernel;
	u32 *counter;
};

typedef FIXTURE_DATA(costs) costs_data;

struct cost {
	unsigned int system_calls, exits;
};

FIXTURE_SETUP(costs)
{
	const gpu_device_info *info;
	gpu_module *module;

	ASSERT_EQ(GPU_OK, gpu_device_describe(0, &info));
	ASSERT_STREQ("drm", info->backend);
	ASSERT_EQ(GPU_OK, gpu_context_create(0, &self->context));
	ASSERT_EQ(GPU_OK, gpu_module_load(self->context, count_ptx, 0, &module));
	ASSERT_EQ(GPU_OK, gpu_module_kernel(module, "count", &self->kernel));
	ASSERT_EQ(GPU_OK, gpu_alloc(self->context, GPU_MEMORY_HOST, 4, (void **)&self->counter));
	*self->counter = 0;
	ASSERT_EQ(0, file_write(TRACING "set_event_pid", text("%d", getpid())));
}

FIXTURE_TEARDOWN(costs)
{
	EXPECT_EQ(0, file_write(TRACING "set_event_pid", "\n"));
	EXPECT_EQ(GPU_OK, gpu_context_destroy(self->context));
}

/* The cost of REPEATS steps, which lie between two calls of getppid() in the trace. */
static struct cost measure(costs_data *self, void (*step)(costs_data *self))
{
	const char *mark = text("sys_enter: NR %d ", SYS_getppid);
	struct cost cost = { 0 };
	unsigned int marks = 0;

	trace_start("raw_syscalls:sys_enter heddle:heddle_doorbell");
	step(self);
	getppid();
	for (int i = 0; i < REPEATS; i++)
		step(self);
	getppid();
	for (char *line = strtok(trace_stop(), "\n"); line; line = strtok(NULL, "\n")) {
		if (strstr(line, mark))
			marks++;
		else if (marks == 1 && strstr(line, "heddle_doorbell"))
			cost.exits++;
		else if (marks == 1)
			cost.system_calls++;
	}
	MUST(marks == 2);
	MUST(!gpu_context_wait(self->context));
	return cost;
}

static void launch(costs_data *self)
{
	MUST(!gpu_launch(gpu_context_stream(self->context), self->kernel,
			 &(gpu_shape){ .grid = { 1 }, .block = { 1 } },
			 (void *[]){ &self->counter }));
}

static void alloc_and_free(costs_data *self)
{
	void *small, *large;

	MUST(!gpu_alloc(self->context, GPU_MEMORY_DEVICE, KiB, &small));
	MUST(!gpu_alloc(self->context, GPU_MEMORY_DEVICE, 2 * MiB, &large));
	MUST(!gpu_free(small) && !gpu_free(large));
}

static void launch_after_a_pause(costs_data *self)
{
	usleep(5000);
	launch(self);
}

TEST_F(costs, both_are_counted_in_an_idle_stream)
{
	struct cost cost = measure(self, launch_after_a_pause);

	EXPECT_LT(REPEATS, cost.system_calls);
	EXPECT_LT(0, cost.exits);
}

/* The host may stop the guest for longer than the firmware spins, so the best of a few counts. */
TEST_F_TIMEOUT(costs, a_launch_takes_one_system_call_and_no_exit, LONG_TEST)
{
	struct cost cost;
	u32 tries = 0;

	do {
		cost = measure(self, launch);
		TH_LOG("%d launches: %u system calls, %u exits", REPEATS, cost.system_calls,
		       cost.exits);
	} while (++tries < TRIES && (cost.exits || cost.system_calls > REPEATS));
	EXPECT_GE(REPEATS, cost.system_calls);
	EXPECT_EQ(0, cost.exits);
	EXPECT_EQ(tries * (REPEATS + 1), *self->counter);
}

TEST_F(costs, a_warm_allocate_and_free_takes_neither)
{
	struct cost cost = measure(self, alloc_and_free);

	EXPECT_EQ(0, cost.system_calls);
	EXPECT_EQ(0, cost.exits);
}

TEST_HARNESS_MAIN
