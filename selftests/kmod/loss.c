// SPDX-License-Identifier: MIT
/* The device goes away under its users. This leaves the guest with no working device. */
#include <fcntl.h>
#include <poll.h>

#include "selftests/kmod/lib/fixture.h"

#define DRIVER "/sys/bus/pci/drivers/heddle/"

/* Users in every state: asleep in a wait, busy with commands, and holding mappings. */
FIXTURE(loss)
{
	struct client client;
	struct buffer mapped;
	pid_t waiter, allocator;
	int dma_buf;
	char *name;
};

FIXTURE_VARIANT(loss)
{
	void (*lose)(const char *name);
	void (*restore)(const char *name);
};

static void driver_unbind(const char *name)
{
	MUST(!file_write(DRIVER "unbind", name));
}

static void driver_bind(const char *name)
{
	MUST(!file_write(DRIVER "bind", name));
}

static void device_remove(const char *name)
{
	MUST(!file_write(text(DRIVER "%s/remove", name), "1"));
}

static void device_rescan(const char *name __unused)
{
	MUST(!file_write("/sys/bus/pci/rescan", "1"));
}

/* `heddle vm` kills the firmware of device n when init gets this signal. */
static void firmware_kill(const char *name __unused)
{
	MUST(!kill(1, SIGRTMIN + 1));
}

FIXTURE_VARIANT_ADD(loss, unbind){ driver_unbind, driver_bind };
FIXTURE_VARIANT_ADD(loss, remove){ device_remove, device_rescan };
FIXTURE_VARIANT_ADD(loss, firmware_death){ firmware_kill, NULL };

static int allocate_until_error(int fd)
{
	struct drm_heddle_gem_create create = { .size = HEDDLE_VRAM_PAGE };
	int error;

	do
		error = call(fd, DRM_IOCTL_HEDDLE_GEM_CREATE, &create) ?:
				handle_close(fd, create.handle);
	while (!error);
	return error;
}

FIXTURE_SETUP(loss)
{
	struct client *client = &self->client;

	self->name = pci_name(1);
	client_open(client, 1, 0);
	self->mapped = client_alloc(client, DRM_HEDDLE_PLACE_SYSTEM, MiB);
	memset(self->mapped.cpu, 1, self->mapped.size / 2);
	client_pin(client, pages_alloc(64 * KiB), 64 * KiB);
	ASSERT_EQ(0, handle_export(client->fd,
				   client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 2 * MiB).handle,
				   &self->dma_buf));
	client_stall(client);

	self->waiter = fork();
	if (!self->waiter)
		_exit(client_wait(client, &client->board->semaphores[1], 1, INT64_MAX));
	child_await_sleep(self->waiter);
	self->allocator = fork();
	if (!self->allocator)
		_exit(allocate_until_error(client->fd));
	usleep(50 * 1000);
}

FIXTURE_TEARDOWN(loss)
{
	client_close(&self->client);
	close(self->dma_buf);
	if (!variant->restore) {
		driver_unbind(self->name);
		return;
	}
	variant->restore(self->name);
	client_open(&self->client, 1, 0);
	EXPECT_TRUE(client_works(&self->client));
}

TEST_F(loss, gives_enodev_and_keeps_mappings)
{
	struct client *client = &self->client, other;
	u8 *bytes = self->mapped.cpu;

	variant->lose(self->name);
	EXPECT_EQ(ENODEV, child_status(self->waiter));
	EXPECT_EQ(ENODEV, child_status(self->allocator));
	EXPECT_EQ(1, poll(&(struct pollfd){ client->eventfd, POLLIN, 0 }, 1, 0));
	EXPECT_EQ(HEDDLE_FAULT_LOST, client->board->fault.kind);
	for (unsigned int id = 0; id <= DRM_HEDDLE_WAIT; id++) {
		EXPECT_EQ(ENODEV, call(client->fd, DRM_IO(DRM_COMMAND_BASE + id), NULL));
	}

	EXPECT_TRUE(is_filled(bytes, self->mapped.size / 2, 1));
	memset(bytes, 2, self->mapped.size);
	EXPECT_TRUE(is_filled(bytes, self->mapped.size, 2));

	client_open(&other, 0, 0);
	EXPECT_TRUE(client_works(&other));
}

CLIENT_FIXTURE(last)

/* With no command under way, only the watchdog can notice. */
TEST_F(last, firmware_death_wakes_an_idle_waiter)
{
	struct client *client = &self->client;

	client_stall(client);
	ASSERT_EQ(0, kill(1, SIGRTMIN));
	EXPECT_EQ(ENODEV, client_wait(client, &client->board->semaphores[1], 1, patience()));
	EXPECT_EQ(-1, open(text("/dev/dri/renderD%u", FIRST_RENDER_MINOR), O_RDWR));
	EXPECT_EQ(ENODEV, errno);
}

TEST_HARNESS_MAIN
