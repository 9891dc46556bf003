// SPDX-License-Identifier: MIT
/* Memory: new memory is zero, none is within another's reach, and all of it is accounted for. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "selftests/kmod/lib/fixture.h"
#include "uapi/heddle_pci.h"

#define PAGE HEDDLE_SYSTEM_PAGE
#define PINNED_CAP (64 * MiB) /* set in guest.sh */
#define SCATTERED_SIZE (PAGE * 3 * HEDDLE_PCI_MAX_EXTENTS)
#define SECRET 0x5a
#define CGROUP "/sys/fs/cgroup/heddle"

CLIENT_FIXTURE(memory)

/* Fill all of @to from the smaller @pattern. */
static int tile(struct client *client, const struct buffer *to, const struct buffer *pattern)
{
	for (u64 offset = 0; offset < to->size; offset += pattern->size)
		push_copy(client, to->address + offset, pattern->address, pattern->size);
	return client_finish(client);
}

TEST_F(memory, new_vram_is_zero)
{
	struct client *client = &self->client;
	struct buffer window = client_alloc(client, DRM_HEDDLE_PLACE_SYSTEM, 4 * MiB);
	struct buffer all = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, client->info.vram_size);

	memset(window.cpu, SECRET, window.size);
	ASSERT_EQ(0, tile(client, &all, &window));
	client_free(client, &all);

	all = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, client->info.vram_size);
	for (u64 offset = 0; offset < all.size; offset += window.size) {
		push_copy(client, window.address, all.address + offset, window.size);
		ASSERT_EQ(0, client_finish(client));
		ASSERT_TRUE(is_filled(window.cpu, window.size, 0));
	}
}

TEST_F(memory, new_system_memory_is_zero)
{
	for (int i = 0; i < 4; i++) {
		struct buffer buffer =
			client_alloc(&self->client, DRM_HEDDLE_PLACE_SYSTEM, 5 * MiB - PAGE);

		ASSERT_TRUE(is_filled(buffer.cpu, buffer.size, 0));
		memset(buffer.cpu, SECRET, buffer.size);
		client_free(&self->client, &buffer);
	}
}

TEST_F(memory, another_file_cannot_name_it)
{
	struct client *client = &self->client;
	struct drm_heddle_gem_info info = { .handle = client->board_buffer.handle };
	int other = node_open(0);

	ASSERT_EQ(0, call(client->fd, DRM_IOCTL_HEDDLE_GEM_INFO, &info));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_SHARED, other, info.mmap_offset));
	EXPECT_EQ(EACCES, errno);
	EXPECT_EQ(ENOENT, CALL(other, GEM_INFO, gem_info, .handle = info.handle));
	EXPECT_EQ(ENOENT, CALL(other, GROUP_CREATE, group_create, .vm = client->vm));
	EXPECT_EQ(ENOENT, CALL(other, VM_UNBIND, vm_unbind, .vm = client->vm,
			       .address = client->board_buffer.address, .size = info.size));
	EXPECT_EQ(ENOENT, CALL(other, CHANNEL_CREATE, channel_create, .group = client->group));
	EXPECT_EQ(ENOENT, CALL(other, GROUP_DESTROY, group_destroy, .group = client->group));
	EXPECT_EQ(ENOENT, CALL(other, VM_DESTROY, vm_destroy, .vm = client->vm));
	close(other);
	EXPECT_TRUE(client_works(client));
}

/* The second device has a firmware of its own, as another guest would. */
TEST_F(memory, another_space_or_device_cannot_reach_it)
{
	struct client *client = &self->client, other;
	struct buffer vram = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 2 * MiB);
	struct buffer system = client_alloc(client, DRM_HEDDLE_PLACE_SYSTEM, 2 * MiB);

	memset(system.cpu, SECRET, system.size);
	ASSERT_EQ(0, tile(client, &vram, &system));
	for (unsigned int i = 0; i < 4; i++) {
		u64 *loot;

		client_open(&other, i / 2, 0);
		loot = other.board->semaphores;
		push_copy(&other, client_address(&other, loot), (i % 2 ? vram : system).address, 8);
		EXPECT_EQ(ECANCELED, client_finish(&other));
		EXPECT_EQ(HEDDLE_FAULT_ADDRESS, client_fault(&other).kind);
		EXPECT_EQ(0, *loot);
		client_close(&other);
	}

	/* The same offset in the other device's VRAM, at the same address, is other memory. */
	client_open(&other, 1, 0);
	ASSERT_EQ(vram.address, client_alloc(&other, DRM_HEDDLE_PLACE_VRAM, vram.size).address);
	other.board->semaphores[0] = 1;
	push_copy(&other, client_address(&other, other.board->semaphores), vram.address, 8);
	EXPECT_EQ(0, client_finish(&other));
	EXPECT_EQ(0, other.board->semaphores[0]);
	client_close(&other);
}

TEST_F(memory, unbound_memory_is_out_of_reach)
{
	struct client *client = &self->client;
	u8 *page = pages_alloc(PAGE);
	struct buffer pinned = client_pin(client, page, PAGE);

	client->board->semaphores[0] = -1;
	push_acquire(client, &client->board->semaphores[1], 1);
	push_copy(client, pinned.address, client_address(client, client->board->semaphores), 8);
	ASSERT_EQ(0, client_kick(client));
	client_free(client, &pinned);
	client->board->semaphores[1] = 1;
	EXPECT_EQ(ECANCELED, client_finish(client));
	EXPECT_TRUE(is_filled(page, PAGE, 0));
}

TEST_F(memory, a_read_only_binding_can_be_read_and_not_written)
{
	struct client *client = &self->client;
	struct buffer source = client_alloc(client, DRM_HEDDLE_PLACE_SYSTEM, PAGE);
	struct buffer copy = client_alloc(client, DRM_HEDDLE_PLACE_SYSTEM, PAGE);
	u64 view = client->info.va_start + GiB;

	memset(source.cpu, SECRET, PAGE);
	ASSERT_EQ(0, CALL(client->fd, VM_BIND, vm_bind, .vm = client->vm, .handle = source.handle,
			  .address = view, .size = PAGE, .flags = DRM_HEDDLE_BIND_READ_ONLY));
	push_copy(client, copy.address, view, PAGE);
	ASSERT_EQ(0, client_finish(client));
	EXPECT_TRUE(is_filled(copy.cpu, PAGE, SECRET));

	memset(copy.cpu, 0, PAGE);
	push_copy(client, view, copy.address, PAGE);
	EXPECT_EQ(ECANCELED, client_finish(client));
	EXPECT_EQ(HEDDLE_FAULT_ADDRESS, client_fault(client).kind);
	EXPECT_TRUE(is_filled(source.cpu, PAGE, SECRET));
}

TEST_F(memory, a_binding_keeps_its_object)
{
	struct client *client = &self->client;
	struct buffer vram = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 2 * MiB);

	ASSERT_EQ(0, handle_close(client->fd, vram.handle));
	EXPECT_EQ(vram.size, sysfs_number(0, "vram_used"));
	ASSERT_EQ(0, CALL(client->fd, VM_UNBIND, vm_unbind, .vm = client->vm,
			  .address = vram.address, .size = vram.size));
	EXPECT_EQ(0, sysfs_number(0, "vram_used"));
}

/* Pin numbered pages that are never neighbours, and so are more extents than a command holds. */
static u32 pin_scattered(struct client *client, u8 *pages)
{
	struct drm_heddle_gem_pin pin = { .pointer = (uintptr_t)pages, .size = SCATTERED_SIZE };
	u8 *spacers = pages_alloc(SCATTERED_SIZE);

	for (u64 offset = 0; offset < SCATTERED_SIZE; offset += PAGE) {
		*(u64 *)&pages[offset] = offset;
		spacers[offset] = 1;
	}
	MUST(!call(client->fd, DRM_IOCTL_HEDDLE_GEM_PIN, &pin));
	return pin.handle;
}

TEST_F_TIMEOUT(memory, scattered_pages_bind_in_order, LONG_TEST)
{
	const u64 offset = 3 * PAGE, size = SCATTERED_SIZE - 2 * offset;
	struct client *client = &self->client;
	struct buffer copy = client_alloc(client, DRM_HEDDLE_PLACE_SYSTEM, size);
	u8 *pages = pages_alloc(SCATTERED_SIZE);
	u32 handle = pin_scattered(client, pages);
	u64 address = client->next_address;

	trace_start("heddle:heddle_command");
	ASSERT_EQ(0, CALL(client->fd, VM_BIND, vm_bind, .vm = client->vm, .handle = handle,
			  .address = address, .offset = offset, .size = size));
	EXPECT_NE(NULL, strstr(trace_stop(), text("extents=%d ", HEDDLE_PCI_MAX_EXTENTS)));

	push_copy(client, copy.address, address, size);
	ASSERT_EQ(0, client_finish(client));
	EXPECT_EQ(0, memcmp(copy.cpu, pages + offset, size));
	EXPECT_EQ(0, CALL(client->fd, VM_UNBIND, vm_unbind, .vm = client->vm, .address = address,
			  .size = size));
}

TEST_F_TIMEOUT(memory, a_bind_that_meets_the_firmwares_cap_halfway_is_undone, LONG_TEST)
{
	const u64 room = SCATTERED_SIZE - 16 * PAGE;
	struct client *client = &self->client;
	struct buffer filler = client_alloc(client, DRM_HEDDLE_PLACE_SYSTEM,
					    PINNED_CAP - client->board_buffer.size - room);
	struct drm_heddle_vm_bind bind = {
		.vm = client->vm,
		.handle = pin_scattered(client, pages_alloc(SCATTERED_SIZE)),
		.address = client->next_address,
		.size = SCATTERED_SIZE,
	};

	trace_start("heddle:heddle_command");
	EXPECT_EQ(ENOMEM, call(client->fd, DRM_IOCTL_HEDDLE_VM_BIND, &bind));
	EXPECT_NE(NULL, strstr(trace_stop(), text("opcode=%d ", HEDDLE_OP_UNBIND)));
	client_free(client, &filler);
	EXPECT_EQ(0, call(client->fd, DRM_IOCTL_HEDDLE_VM_BIND, &bind));
}

TEST_F_TIMEOUT(memory, vram_runs_out_cleanly_and_fragments_are_usable, LONG_TEST)
{
	struct drm_heddle_gem_create create = { .size = HEDDLE_VRAM_PAGE };
	struct client *client = &self->client;
	u64 count = client->info.vram_size / create.size, *marks = client->board->semaphores;
	u32 handles[CLIENT_SEMAPHORES];
	struct buffer scattered;

	ASSERT_GE(ARRAY_SIZE(handles), count);
	for (u64 i = 0; i < count; i++) {
		ASSERT_EQ(0, call(client->fd, DRM_IOCTL_HEDDLE_GEM_CREATE, &create));
		handles[i] = create.handle;
	}
	EXPECT_EQ(ENOMEM, call(client->fd, DRM_IOCTL_HEDDLE_GEM_CREATE, &create));
	EXPECT_EQ(client->info.vram_size, sysfs_number(0, "vram_used"));
	for (u64 i = 0; i < count; i += 2) {
		ASSERT_EQ(0, handle_close(client->fd, handles[i]));
	}

	count /= 2;
	scattered = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, count * create.size);
	for (u64 i = 0; i < count; i++) {
		marks[i] = i + 1;
		push_copy(client, scattered.address + i * create.size,
			  client_address(client, &marks[i]), 8);
	}
	for (u64 i = 0; i < count; i++)
		push_copy(client, client_address(client, &marks[count + i]),
			  scattered.address + i * create.size, 8);
	ASSERT_EQ(0, client_finish(client));
	EXPECT_EQ(0, memcmp(marks, marks + count, count * sizeof(*marks)));
}

TEST_F(memory, system_memory_is_charged_to_the_cgroup)
{
	struct drm_heddle_gem_create create = { .size = 16 * MiB,
						.place = DRM_HEDDLE_PLACE_SYSTEM };
	u64 before;

	ASSERT_EQ(0, file_write("/sys/fs/cgroup/cgroup.subtree_control", "+memory"));
	ASSERT_EQ(0, mkdir(CGROUP, 0700));
	ASSERT_EQ(0, file_write(CGROUP "/memory.max", "24M"));
	ASSERT_EQ(0, file_write(CGROUP "/cgroup.procs", "0"));

	before = number_after(file_read(CGROUP "/memory.current"), "");
	EXPECT_EQ(0, call(self->client.fd, DRM_IOCTL_HEDDLE_GEM_CREATE, &create));
	EXPECT_LE(before + 15 * MiB, number_after(file_read(CGROUP "/memory.current"), ""));
	EXPECT_EQ(ENOMEM, call(self->client.fd, DRM_IOCTL_HEDDLE_GEM_CREATE, &create));
	EXPECT_EQ(0, handle_close(self->client.fd, create.handle));
	EXPECT_EQ(0, call(self->client.fd, DRM_IOCTL_HEDDLE_GEM_CREATE, &create));

	ASSERT_EQ(0, file_write("/sys/fs/cgroup/cgroup.procs", "0"));
	EXPECT_EQ(0, rmdir(CGROUP));
}

TEST(pinning_is_charged_to_the_locked_memory_limit)
{
	struct drm_heddle_gem_pin pin = { .pointer = (uintptr_t)pages_alloc(MiB), .size = MiB };
	int fd = node_open(0);

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 2 * MiB - PAGE, 2 * MiB }));
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(0, call(fd, DRM_IOCTL_HEDDLE_GEM_PIN, &pin));
	}

	drop_privileges();
	EXPECT_EQ(EFAULT, CALL(fd, GEM_PIN, gem_pin, .pointer = PAGE, .size = MiB));
	EXPECT_EQ(0, call(fd, DRM_IOCTL_HEDDLE_GEM_PIN, &pin));
	EXPECT_EQ(ENOMEM, call(fd, DRM_IOCTL_HEDDLE_GEM_PIN, &pin));
	EXPECT_EQ(0, handle_close(fd, pin.handle));
	EXPECT_EQ(0, call(fd, DRM_IOCTL_HEDDLE_GEM_PIN, &pin));
}

TEST_F(memory, a_dma_buf_shares_it_with_another_process)
{
	struct client *client = &self->client;
	struct buffer vram = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 2 * MiB);
	struct buffer system = client_alloc(client, DRM_HEDDLE_PLACE_SYSTEM, 2 * MiB);
	int vram_buf, system_buf;
	pid_t child;

	memset(system.cpu, SECRET, system.size);
	ASSERT_EQ(0, tile(client, &vram, &system));
	memset(system.cpu, 0, system.size);
	ASSERT_EQ(0, handle_export(client->fd, vram.handle, &vram_buf));
	ASSERT_EQ(0, handle_export(client->fd, system.handle, &system_buf));
	client_free(client, &vram);

	child = fork();
	if (!child) {
		client_open(client, 0, 0);
		MUST(!handle_import(client->fd, vram_buf, &vram.handle));
		MUST(!handle_import(client->fd, system_buf, &system.handle));
		vram = client_adopt(client, vram.handle);
		system = client_adopt(client, system.handle);
		_exit(tile(client, &system, &vram));
	}
	EXPECT_EQ(0, child_status(child));
	EXPECT_TRUE(is_filled(system.cpu, system.size, SECRET));

	((u8 *)system.cpu)[PAGE] = 1;
	EXPECT_EQ(1, *(u8 *)mmap(NULL, PAGE, PROT_READ, MAP_SHARED, system_buf, PAGE));
	close(vram_buf);
}

TEST_F(memory, sharing_stops_at_pinned_memory_and_at_other_devices)
{
	struct client *client = &self->client;
	struct drm_heddle_gem_pin pin = { .pointer = (uintptr_t)pages_alloc(PAGE), .size = PAGE };
	int dma_buf, card = open("/dev/dri/card0", O_RDWR);
	struct drm_gem_flink flink;
	u32 handle;

	ASSERT_EQ(0, handle_export(client->fd, client->board_buffer.handle, &dma_buf));
	EXPECT_EQ(EINVAL, handle_import(node_open(1), dma_buf, &handle));

	ASSERT_EQ(0, call(card, DRM_IOCTL_HEDDLE_GEM_PIN, &pin));
	EXPECT_EQ(EPERM, handle_export(card, pin.handle, &dma_buf));
	flink = (struct drm_gem_flink){ .handle = pin.handle };
	ASSERT_EQ(0, call(card, DRM_IOCTL_GEM_FLINK, &flink));
	EXPECT_EQ(EPERM,
		  call(card, DRM_IOCTL_GEM_OPEN, &(struct drm_gem_open){ .name = flink.name }));
}

TEST_HARNESS_MAIN
