// SPDX-License-Identifier: MIT
/* Each bad argument gives the errno that uapi/heddle_drm.h documents. */
#include <sys/ioctl.h>

#include "selftests/kmod/lib/fixture.h"

#define PAGE HEDDLE_SYSTEM_PAGE
#define NO_ID 1000
#define BAD_POINTER PAGE

/* The macros below start from a good argument, and let later initialisers override it. */
#define GIVES(error, ...) EXPECT_EQ(error, CALL(self->client.fd, __VA_ARGS__))

CLIENT_FIXTURE(arguments)

TEST_F(arguments, query)
{
	struct drm_heddle_query query = { .type = DRM_HEDDLE_QUERY_MEMORY };
	u64 words[4] = { 1, 1, 1, 1 };

	GIVES(EINVAL, QUERY, query, .type = DRM_HEDDLE_QUERY_MEMORY + 1);
	GIVES(EINVAL, QUERY, query, .size = PAGE + 1, .pointer = (uintptr_t)words);
	GIVES(EFAULT, QUERY, query, .size = 8, .pointer = BAD_POINTER);
	EXPECT_EQ(EFAULT, call(self->client.fd, DRM_IOCTL_HEDDLE_QUERY, NULL));

	ASSERT_EQ(0, call(self->client.fd, DRM_IOCTL_HEDDLE_QUERY, &query));
	EXPECT_EQ(sizeof(struct drm_heddle_memory_info), query.size);

	/* An older program's short structure, then a newer one's long structure. */
	GIVES(0, QUERY, query, .type = query.type, .size = 8, .pointer = (uintptr_t)words);
	EXPECT_EQ(self->client.info.vram_size, words[0]);
	EXPECT_EQ(1, words[1]);
	GIVES(0, QUERY, query, .type = query.type, .size = 24, .pointer = (uintptr_t)words);
	EXPECT_EQ(0, words[2]);
	EXPECT_EQ(1, words[3]);
}

TEST_F(arguments, gem_create)
{
#define CREATE(error, ...)                                                                   \
	GIVES(error, GEM_CREATE, gem_create, .size = PAGE, .place = DRM_HEDDLE_PLACE_SYSTEM, \
	      __VA_ARGS__)
	CREATE(EINVAL, .size = 0);
	CREATE(EINVAL, .size = PAGE + 1);
	CREATE(EINVAL, .place = DRM_HEDDLE_PLACE_VRAM);
	CREATE(EINVAL, .place = DRM_HEDDLE_PLACE_USER);
	CREATE(EINVAL, .flags = 1);
	CREATE(EINVAL, .pad = 1);
	CREATE(ENOMEM, .size = -PAGE);
	CREATE(ENOMEM, .size = -HEDDLE_VRAM_PAGE, .place = DRM_HEDDLE_PLACE_VRAM);
	CREATE(0);
	GIVES(ENOENT, GEM_INFO, gem_info, .handle = NO_ID);
	GIVES(ENOENT, GEM_INFO, gem_info, .handle = 0);
}

TEST_F(arguments, gem_pin)
{
	char *pages = pages_alloc(2 * PAGE);

#define PIN(error, ...) \
	GIVES(error, GEM_PIN, gem_pin, .pointer = (uintptr_t)pages, .size = PAGE, __VA_ARGS__)
	ASSERT_EQ(0, mprotect(pages + PAGE, PAGE, PROT_READ));
	PIN(EINVAL, .size = 0);
	PIN(EINVAL, .size = 1);
	PIN(EINVAL, .pointer = (uintptr_t)pages + 8);
	PIN(EINVAL, .flags = 1);
	PIN(EFAULT, .size = 2 * PAGE);
	PIN(EFAULT, .size = -PAGE);
	PIN(EFAULT, .pointer = BAD_POINTER);
	PIN(EFAULT, .pointer = -PAGE);
	PIN(0);
}

TEST_F(arguments, mmap)
{
	struct client *client = &self->client;
	struct drm_heddle_gem_info info = { .handle = client->board_buffer.handle };
	struct buffer vram = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, HEDDLE_VRAM_PAGE);
	int dma_buf;

#define MAP(size, flags, fd, offset) \
	(mmap(NULL, size, PROT_READ, flags, fd, offset) == MAP_FAILED ? errno : 0)
	ASSERT_EQ(0, call(client->fd, DRM_IOCTL_HEDDLE_GEM_INFO, &info));
	EXPECT_EQ(EINVAL, MAP(PAGE, MAP_PRIVATE, client->fd, info.mmap_offset));
	EXPECT_EQ(EINVAL, MAP(info.size + PAGE, MAP_SHARED, client->fd, info.mmap_offset));
	EXPECT_EQ(EINVAL, MAP(PAGE, MAP_SHARED, client->fd, 0));
	ASSERT_EQ(0, handle_export(client->fd, vram.handle, &dma_buf));
	EXPECT_EQ(EINVAL, MAP(PAGE, MAP_SHARED, dma_buf, 0));
	close(dma_buf);
}

TEST_F(arguments, vm)
{
	GIVES(EINVAL, VM_CREATE, vm_create, .flags = 1);
	GIVES(EINVAL, VM_DESTROY, vm_destroy, .vm = self->client.vm, .pad = 1);
	GIVES(ENOENT, VM_DESTROY, vm_destroy, .vm = 0);
	GIVES(ENOENT, VM_DESTROY, vm_destroy, .vm = NO_ID);
	GIVES(EBUSY, VM_DESTROY, vm_destroy, .vm = self->client.vm);
	GIVES(0, GROUP_DESTROY, group_destroy, .group = self->client.group);
	GIVES(0, VM_DESTROY, vm_destroy, .vm = self->client.vm);
	GIVES(ENOENT, VM_DESTROY, vm_destroy, .vm = self->client.vm);
}

TEST_F(arguments, bind)
{
	const u64 page = HEDDLE_VRAM_PAGE;
	struct client *client = &self->client;
	struct buffer vram = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 2 * page);
	u64 spare = client->next_address;

#define BIND(error, ...)                                                                          \
	GIVES(error, VM_BIND, vm_bind, .vm = client->vm, .handle = vram.handle, .address = spare, \
	      .size = 2 * page, __VA_ARGS__)
	BIND(ENOENT, .vm = NO_ID);
	BIND(ENOENT, .handle = NO_ID);
	BIND(EINVAL, .flags = 2);
	BIND(EINVAL, .pad = 1);
	BIND(EINVAL, .size = 0);
	BIND(EINVAL, .size = PAGE);
	BIND(EINVAL, .address = spare + PAGE);
	BIND(EINVAL, .offset = PAGE, .size = page);
	BIND(EINVAL, .offset = page);
	BIND(EINVAL, .offset = -page);
	BIND(EINVAL, .address = client->info.va_start - page);
	BIND(EINVAL, .address = client->info.va_end - page);
	BIND(EINVAL, .address = -page);
	BIND(EEXIST, .address = vram.address + page);
	BIND(0);

#define UNBIND(error, ...)                                                                       \
	GIVES(error, VM_UNBIND, vm_unbind, .vm = client->vm, .address = spare, .size = 2 * page, \
	      __VA_ARGS__)
	UNBIND(EINVAL, .flags = 1);
	UNBIND(ENOENT, .vm = NO_ID);
	UNBIND(ENOENT, .size = 0);
	UNBIND(ENOENT, .size = page);
	UNBIND(ENOENT, .address = vram.address, .size = 4 * page);
	UNBIND(0);
	UNBIND(ENOENT);
}

TEST_F(arguments, group)
{
	struct client *client = &self->client;
	u32 vram = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, HEDDLE_VRAM_PAGE).handle;
	u32 pinned = client_pin(client, pages_alloc(PAGE), PAGE).handle;
	struct drm_heddle_group_create plain = { .vm = client->vm };
	u32 board = client->board_buffer.handle;

#define GROUP(error, ...) GIVES(error, GROUP_CREATE, group_create, .vm = client->vm, __VA_ARGS__)
	GROUP(ENOENT, .vm = NO_ID);
	GROUP(EINVAL, .flags = 2);
	GROUP(EINVAL, .pad = 1);
	GROUP(EINVAL, .priority = HEDDLE_PRIORITIES);
	GROUP(EINVAL, .eventfd = client->eventfd);
	GROUP(EBADF, .flags = DRM_HEDDLE_GROUP_EVENTFD, .eventfd = -1);
	GROUP(EINVAL, .flags = DRM_HEDDLE_GROUP_EVENTFD, .eventfd = client->fd);
	GROUP(EINVAL, .fault_offset = 32);
	GROUP(ENOENT, .fault_handle = NO_ID);
	GROUP(EINVAL, .fault_handle = vram);
	GROUP(EINVAL, .fault_handle = pinned);
	GROUP(EINVAL, .fault_handle = board, .fault_offset = PAGE - 8);
	GROUP(EINVAL, .fault_handle = board, .fault_offset = client->board_buffer.size);

	GIVES(EINVAL, GROUP_DESTROY, group_destroy, .group = client->group, .pad = 1);
	GIVES(ENOENT, GROUP_DESTROY, group_destroy, .group = NO_ID);
	GIVES(EINVAL, GROUP_STATE, group_state, .group = client->group, .pad = 1);
	GIVES(ENOENT, GROUP_STATE, group_state, .group = 0);
	GIVES(EINVAL, GROUP_ARM, group_arm, .group = client->group, .pad = 1);
	GIVES(ENOENT, GROUP_ARM, group_arm, .group = NO_ID);
	ASSERT_EQ(0, call(client->fd, DRM_IOCTL_HEDDLE_GROUP_CREATE, &plain));
	GIVES(EINVAL, GROUP_ARM, group_arm, .group = plain.group);

	GIVES(ENOENT, CHANNEL_CREATE, channel_create, .group = NO_ID);
	GIVES(EINVAL, CHANNEL_CREATE, channel_create, .group = plain.group, .flags = 1);
	GIVES(EINVAL, CHANNEL_CREATE, channel_create, .group = plain.group,
	      .engine = HEDDLE_ENGINES);
}

TEST_F(arguments, high_priority_needs_cap_sys_nice)
{
	struct client *client = &self->client;

	GROUP(0, .priority = HEDDLE_PRIORITY_HIGH);
	if (!fork()) {
		drop_privileges();
		GROUP(EACCES, .priority = HEDDLE_PRIORITY_HIGH);
		GROUP(0, .priority = HEDDLE_PRIORITY_LOW);
		_exit(0);
	}
	wait(NULL);
}

TEST_F_TIMEOUT(arguments, limits, LONG_TEST)
{
	struct client *client = &self->client;

	for (u32 i = 1; i < client->info.max_channels; i++) {
		GIVES(0, CHANNEL_CREATE, channel_create, .group = client->group);
	}
	GIVES(ENOSPC, CHANNEL_CREATE, channel_create, .group = client->group);
	for (u32 i = 1; i < client->info.max_groups; i++) {
		GROUP(0);
	}
	GROUP(ENOSPC);
	for (u32 i = 1; i < client->info.max_spaces; i++) {
		GIVES(0, VM_CREATE, vm_create, 0);
	}
	GIVES(ENOSPC, VM_CREATE, vm_create, 0);
	EXPECT_TRUE(client_works(client));
}

TEST_F(arguments, submit)
{
	struct client *client = &self->client;
	struct {
		struct drm_heddle_push push;
		u64 future;
	} pushes[2] = { 0 };
	u64 entry;

#define SUBMIT(error, ...)                                                    \
	GIVES(error, SUBMIT, submit, .group = client->group, .push_count = 2, \
	      .push_size = sizeof(*pushes), .pushes = (uintptr_t)pushes, __VA_ARGS__)
#define SECOND_PUSH(error, field, value) \
	do {                             \
		pushes[1].field = value; \
		SUBMIT(error);           \
		pushes[1] = pushes[0];   \
	} while (0)
	push_release(client, &client->board->semaphores[0], 1);
	entry = push_end(client);
	pushes[0].push = (struct drm_heddle_push){ client->channel, 1, (uintptr_t)&entry };
	pushes[1] = pushes[0];

	SUBMIT(ENOENT, .group = NO_ID);
	SUBMIT(EINVAL, .flags = 1);
	SUBMIT(EINVAL, .push_count = 0);
	SUBMIT(EINVAL, .push_count = DRM_HEDDLE_MAX_PUSHES + 1);
	SUBMIT(EINVAL, .push_size = 8);
	SUBMIT(EINVAL, .push_size = PAGE + 8);
	SUBMIT(EFAULT, .pushes = BAD_POINTER);
	SECOND_PUSH(ENOENT, push.channel, 0);
	SECOND_PUSH(ENOENT, push.channel, client->channel + 1);
	SECOND_PUSH(EINVAL, push.count, 0);
	SECOND_PUSH(EINVAL, push.count, HEDDLE_RING_ENTRIES + 1);
	SECOND_PUSH(EBUSY, push.count, HEDDLE_RING_ENTRIES);
	SECOND_PUSH(EFAULT, push.entries, BAD_POINTER);
	SECOND_PUSH(E2BIG, future, 1);

	/* None of those first pushes has run. */
	ASSERT_EQ(0, client_finish(client));
	EXPECT_EQ(0, client->board->semaphores[0]);
	SUBMIT(0);
	EXPECT_EQ(0, client_wait(client, &client->board->semaphores[0], 1, patience()));
}

TEST_F(arguments, wait)
{
	struct client *client = &self->client;

#define WAIT(error, ...)                                                                        \
	GIVES(error, WAIT, wait, .group = client->group, .handle = client->board_buffer.handle, \
	      __VA_ARGS__)
	WAIT(ENOENT, .group = NO_ID);
	WAIT(ENOENT, .handle = NO_ID);
	WAIT(EINVAL, .handle = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 2 * MiB).handle);
	WAIT(EINVAL, .offset = 4);
	WAIT(EINVAL, .offset = client->board_buffer.size);
	WAIT(EINVAL, .offset = -8);
	WAIT(EINVAL, .flags = 1);
	WAIT(EINVAL, .pad = 1);
	WAIT(ETIME, .value = 1);
	WAIT(ETIME, .value = 1, .deadline_ns = INT64_MIN);
	WAIT(0);
}

TEST_HARNESS_MAIN
