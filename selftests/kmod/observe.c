// SPDX-License-Identifier: MIT
/* What the module shows of itself: sysfs, debugfs, fdinfo, tracepoints and dumps. */
#include <glob.h>
#include <inttypes.h>

#include "selftests/kmod/lib/fixture.h"

#define EXPECT_HAS(lines, ...) \
	EXPECT_NE(NULL, strstr(lines, text(__VA_ARGS__))) TH_LOG("in:\n%s", lines)

CLIENT_FIXTURE(observe)

static u64 cause_fault(struct client *client)
{
	u64 wild = client->info.va_start + GiB;

	push_copy(client, wild, client_address(client, client->board), 8);
	MUST(client_finish(client) == ECANCELED);
	return wild;
}

TEST_F(observe, sysfs)
{
	u64 submissions = sysfs_number(0, "submissions"), faults = sysfs_number(0, "faults");
	struct client *client = &self->client;

	EXPECT_STREQ(text("%s\n", client->info.firmware),
		     file_read(sysfs_path(0, "firmware_version")));
	EXPECT_EQ(client->info.vram_size, sysfs_number(0, "vram_total"));
	client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 6 * MiB);
	EXPECT_EQ(6 * MiB, sysfs_number(0, "vram_used"));
	EXPECT_EQ(0, sysfs_number(1, "vram_used"));
	EXPECT_EQ(1, sysfs_number(0, "channels"));
	EXPECT_EQ(0, client_finish(client));
	cause_fault(client);
	EXPECT_EQ(submissions + 2, sysfs_number(0, "submissions"));
	EXPECT_EQ(faults + 1, sysfs_number(0, "faults"));
}

TEST_F(observe, debugfs)
{
	struct client *client = &self->client;
	struct buffer vram = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 2 * MiB);
	const char *lines;
	u64 entry;

	ASSERT_EQ(0, client_finish(client));
	ASSERT_TRUE(EVENTUALLY(strstr(debugfs_read(0, "rings"), "put 1, get 1, finished 1,")));
	push_acquire(client, client->board->semaphores, 1);
	entry = push_end(client);
	ASSERT_EQ(0, client_submit(client, &entry, 1));
	ASSERT_TRUE(EVENTUALLY(strstr(debugfs_read(0, "rings"), "put 2, get 2, finished 1,")));
	lines = debugfs_read(0, "rings");
	EXPECT_HAS(lines, "pid %d (observe)", getpid());
	EXPECT_HAS(lines, "1: 0x%016" PRIx64 " running", entry);

	lines = debugfs_read(0, "vms");
	EXPECT_HAS(lines, "0x%012" PRIx64 "-0x%012" PRIx64 " vram", vram.address,
		   vram.address + vram.size);
}

TEST_F(observe, fdinfo)
{
	struct client *client = &self->client;
	const char *path = text("/proc/self/fdinfo/%d", client->fd), *lines;
	struct buffer vram = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 4 * MiB);
	int dma_buf;
	u64 busy;

	client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 2 * MiB);
	client_pin(client, pages_alloc(8 * KiB), 8 * KiB);
	ASSERT_EQ(0, handle_export(client->fd, vram.handle, &dma_buf));
	lines = file_read(path);
	close(dma_buf);
	EXPECT_HAS(lines, "drm-driver:\theddle\n");
	EXPECT_HAS(lines, "drm-pdev:\t%s\n", pci_name(0));
	EXPECT_HAS(lines, "drm-total-vram:\t6 MiB\n");
	EXPECT_HAS(lines, "drm-shared-vram:\t4 MiB\n");
	EXPECT_HAS(lines, "drm-resident-pinned:\t8 KiB\n");
	EXPECT_HAS(lines, "drm-engine-compute:\t0 ns\n");

	/* Time counts while work runs, and stays when its group has gone. */
	client_stall(client);
	EXPECT_TRUE(EVENTUALLY(number_after(file_read(path), "drm-engine-compute:") > 0));
	busy = number_after(file_read(path), "drm-engine-compute:");
	ASSERT_EQ(0, CALL(client->fd, GROUP_DESTROY, group_destroy, .group = client->group));
	EXPECT_LE(busy, number_after(file_read(path), "drm-engine-compute:"));
}

TEST(tracepoints)
{
	static const char *const story[] = {
		"heddle_gem_create: dev=128",
		"heddle_vm_bind: ",
		"heddle_group_create: ",
		"heddle_submit: ",
		"heddle_complete: ",
		"heddle_fault: ",
		"kind=address",
		"heddle_group_destroy: ",
		"heddle_vm_unbind: ",
		"heddle_gem_free: ",
	};
	const char *trace, *rest;
	struct client client;

	trace_start("heddle:*");
	client_open(&client, 0, 0);
	ASSERT_EQ(0, client_finish(&client));
	ASSERT_TRUE(EVENTUALLY(strstr(debugfs_read(0, "rings"), "finished 1,")));
	cause_fault(&client);
	client_close(&client);
	rest = trace = trace_stop();

	EXPECT_HAS(trace, "heddle_wait: ");
	EXPECT_HAS(trace, "heddle_command: ");
	for (size_t i = 0; i < ARRAY_SIZE(story) && rest; i++) {
		rest = strstr(rest, story[i]);
		EXPECT_NE(NULL, rest) TH_LOG("\"%s\" is not in its place in:\n%s", story[i], trace);
	}
}

static char *find_dump(void)
{
	glob_t found;

	return glob(sysfs_path(0, "devcoredump/data"), 0, NULL, &found) ? NULL : found.gl_pathv[0];
}

TEST_F(observe, devcoredump)
{
	struct client *client = &self->client;
	const char *dump = find_dump();
	u64 wild;

	/* A device keeps its first dump until that is dismissed. */
	if (dump) {
		ASSERT_EQ(0, file_write(dump, "1"));
	}
	ASSERT_TRUE(EVENTUALLY(!find_dump()));

	wild = cause_fault(client);
	ASSERT_TRUE(EVENTUALLY(find_dump()));
	dump = file_read(find_dump());
	EXPECT_HAS(dump, "firmware: %s", client->info.firmware);
	EXPECT_HAS(dump, "pid %d (observe)", getpid());
	EXPECT_HAS(dump, "fault: address, ");
	EXPECT_HAS(dump, "address 0x%" PRIx64, wild);
	EXPECT_HAS(dump, "channel 1: compute, put 1");
	EXPECT_HAS(dump, "0x%012" PRIx64 "-", client->board_buffer.address);
}

TEST_HARNESS_MAIN
