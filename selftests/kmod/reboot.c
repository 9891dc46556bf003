// SPDX-License-Identifier: MIT
/*
 * A reboot frees the guest's share. On the first boot this takes all of it and resets the machine
 * with no word to the driver; on the second, it takes all of it again.
 */
#include "selftests/kmod/lib/fixture.h"

#define MARK 0x5a

CLIENT_FIXTURE(reboot)

TEST_F_TIMEOUT(reboot, frees_the_share, LONG_TEST)
{
	struct client *client = &self->client;
	struct buffer vram = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, client->info.vram_size);
	struct buffer system = client_alloc(client, DRM_HEDDLE_PLACE_SYSTEM, 40 * MiB);

	for (u32 i = 1; i < client->info.max_groups; i++)
		client_new_group(client, 0);
	memset(system.cpu, MARK, MiB);
	if (strcmp(getenv("HEDDLE_VM_BOOT") ?: "", "0") == 0) {
		push_copy(client, vram.address, system.address, MiB);
		ASSERT_EQ(0, client_finish(client));
		client_stall(client);
		ASSERT_EQ(0, file_write("/proc/sysrq-trigger", "b"));
	}
	push_copy(client, system.address, vram.address, MiB);
	ASSERT_EQ(0, client_finish(client));
	EXPECT_TRUE(is_filled(system.cpu, MiB, 0));
}

TEST_HARNESS_MAIN
