// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "selftests/kmod/lib/client.h"
#include "uapi/hopper_methods.h"

#define PUSH(client, method, ...)                                    \
	push_method(client, HOPPER_##method, (u32[]){ __VA_ARGS__ }, \
		    sizeof((u32[]){ __VA_ARGS__ }) / sizeof(u32))

/* More than any test pushes for one entry. */
#define ENTRY_WORDS_MAX 1024

int call(int fd, unsigned long request, void *argument)
{
	return ioctl(fd, request, argument) ? errno : 0;
}

int node_open(unsigned int device)
{
	int fd = open(text("/dev/dri/renderD%u", FIRST_RENDER_MINOR + device), O_RDWR | O_CLOEXEC);

	MUST(fd >= 0);
	return fd;
}

int handle_close(int fd, u32 handle)
{
	return call(fd, DRM_IOCTL_GEM_CLOSE, &(struct drm_gem_close){ .handle = handle });
}

int handle_export(int fd, u32 handle, int *dma_buf)
{
	struct drm_prime_handle prime = { .handle = handle, .flags = DRM_RDWR };
	int error = call(fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime);

	*dma_buf = prime.fd;
	return error;
}

int handle_import(int fd, int dma_buf, u32 *handle)
{
	struct drm_prime_handle prime = { .fd = dma_buf };
	int error = call(fd, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime);

	*handle = prime.handle;
	return error;
}

struct buffer client_adopt(struct client *client, u32 handle)
{
	struct drm_heddle_gem_info info = { .handle = handle };
	struct buffer buffer = { .handle = handle, .address = client->next_address };

	MUST(!call(client->fd, DRM_IOCTL_HEDDLE_GEM_INFO, &info));
	buffer.size = info.size;
	if (info.mmap_offset) {
		buffer.cpu = mmap(NULL, info.size, PROT_READ | PROT_WRITE, MAP_SHARED, client->fd,
				  info.mmap_offset);
		MUST(buffer.cpu != MAP_FAILED);
		MUST(client->mapping_count < ARRAY_SIZE(client->mappings));
		client->mappings[client->mapping_count++] = buffer;
	}
	MUST(!CALL(client->fd, VM_BIND, vm_bind, .vm = client->vm, .handle = handle,
		   .address = buffer.address, .size = buffer.size));
	client->next_address += align_up(buffer.size, HEDDLE_VRAM_PAGE);
	return buffer;
}

struct buffer client_alloc(struct client *client, enum drm_heddle_place place, u64 size)
{
	struct drm_heddle_gem_create create = { .size = size, .place = place };

	MUST(!call(client->fd, DRM_IOCTL_HEDDLE_GEM_CREATE, &create));
	return client_adopt(client, create.handle);
}

struct buffer client_pin(struct client *client, void *pages, u64 size)
{
	struct drm_heddle_gem_pin pin = { .pointer = (uintptr_t)pages, .size = size };

	MUST(!call(client->fd, DRM_IOCTL_HEDDLE_GEM_PIN, &pin));
	return client_adopt(client, pin.handle);
}

void client_free(struct client *client, struct buffer *buffer)
{
	MUST(!CALL(client->fd, VM_UNBIND, vm_unbind, .vm = client->vm, .address = buffer->address,
		   .size = buffer->size));
	MUST(!handle_close(client->fd, buffer->handle));
	for (unsigned int i = 0; i < client->mapping_count; i++) {
		if (client->mappings[i].cpu == buffer->cpu) {
			munmap(buffer->cpu, buffer->size);
			client->mappings[i] = client->mappings[--client->mapping_count];
		}
	}
}

void client_new_group(struct client *client, u32 timeout_ms)
{
	struct drm_heddle_group_create group = {
		.vm = client->vm,
		.flags = DRM_HEDDLE_GROUP_EVENTFD,
		.timeout_ms = timeout_ms,
		.eventfd = client->eventfd,
		.fault_handle = client->board_buffer.handle,
	};
	struct drm_heddle_channel_create channel = { .engine = HEDDLE_ENGINE_COMPUTE };

	MUST(!call(client->fd, DRM_IOCTL_HEDDLE_GROUP_CREATE, &group));
	client->group = channel.group = group.group;
	MUST(!call(client->fd, DRM_IOCTL_HEDDLE_CHANNEL_CREATE, &channel));
	client->channel = channel.channel;
}

void client_open(struct client *client, unsigned int device, u32 timeout_ms)
{
	struct drm_heddle_vm_create vm = { 0 };

	*client = (struct client){ .fd = node_open(device), .eventfd = eventfd(0, EFD_NONBLOCK) };
	MUST(!CALL(client->fd, QUERY, query, .type = DRM_HEDDLE_QUERY_GPU,
		   .size = sizeof(client->info), .pointer = (uintptr_t)&client->info));
	/* Tests cause faults and send garbage, which is not for a real GPU. */
	MUST(client->info.code_format == HEDDLE_CODE_PTX);
	MUST(!call(client->fd, DRM_IOCTL_HEDDLE_VM_CREATE, &vm));
	client->vm = vm.vm;
	client->next_address = client->info.va_start;
	client->board_buffer = client_alloc(client, DRM_HEDDLE_PLACE_SYSTEM,
					    align_up(sizeof(struct board), HEDDLE_SYSTEM_PAGE));
	client->board = client->board_buffer.cpu;
	client_new_group(client, timeout_ms);
}

void client_close(struct client *client)
{
	for (unsigned int i = 0; i < client->mapping_count; i++)
		munmap(client->mappings[i].cpu, client->mappings[i].size);
	close(client->eventfd);
	close(client->fd);
}

struct heddle_fault client_fault(struct client *client)
{
	struct drm_heddle_group_state state = { .group = client->group };

	MUST(!call(client->fd, DRM_IOCTL_HEDDLE_GROUP_STATE, &state));
	return state.fault;
}

u64 client_address(struct client *client, const void *field)
{
	return client->board_buffer.address + ((const char *)field - (char *)client->board);
}

void push_word(struct client *client, u32 word)
{
	MUST(client->next_word < ARRAY_SIZE(client->board->words));
	client->board->words[client->next_word++] = word;
}

static void push_method(struct client *client, u32 method, const u32 *data, u32 count)
{
	push_word(client,
		  HOPPER_PUT(HEADER_MODE, HOPPER_MODE_INCREMENT) | HOPPER_PUT(HEADER_COUNT, count) |
			  HOPPER_PUT(HEADER_SUBCHANNEL, HOPPER_METHOD_SUBCHANNEL(method)) |
			  HOPPER_PUT(HEADER_OFFSET_WORDS, HOPPER_METHOD_OFFSET(method) / 4));
	for (u32 i = 0; i < count; i++)
		push_word(client, data[i]);
}

static void push_semaphore(struct client *client, const u64 *semaphore, u64 value, u32 operation)
{
	u64 address = client_address(client, semaphore);

	PUSH(client, SEM_ADDRESS_LOW, address, address >> 32, value, value >> 32,
	     operation | HOPPER_PUT(SEM_PAYLOAD_64, 1));
}

void push_acquire(struct client *client, const u64 *semaphore, u64 value)
{
	push_semaphore(client, semaphore, value,
		       HOPPER_SEM_ACQUIRE_GEQ | HOPPER_PUT(SEM_ACQUIRE_SWITCH_GROUP, 1));
}

void push_release(struct client *client, const u64 *semaphore, u64 value)
{
	push_semaphore(client, semaphore, value,
		       HOPPER_SEM_RELEASE | HOPPER_PUT(SEM_RELEASE_WFI, 1));
	PUSH(client, NON_STALL_INTERRUPT, 0);
}

void push_copy(struct client *client, u64 to, u64 from, u32 size)
{
	PUSH(client, COPY_SET_OBJECT, HOPPER_COPY_CLASS);
	PUSH(client, COPY_SOURCE_HIGH, from >> 32, from, to >> 32, to);
	PUSH(client, COPY_LINE_LENGTH, size);
	PUSH(client, COPY_LAUNCH,
	     HOPPER_PUT(COPY_TRANSFER, HOPPER_COPY_IN_ORDER) | HOPPER_PUT(COPY_FLUSH, 1) |
		     HOPPER_PUT(COPY_SOURCE_PITCH_LAYOUT, 1) |
		     HOPPER_PUT(COPY_TARGET_PITCH_LAYOUT, 1));
}

u64 push_end(struct client *client)
{
	u64 entry = client_address(client, &client->board->words[client->first_word]) |
		    HOPPER_PUT(ENTRY_WORDS, client->next_word - client->first_word);

	if (client->next_word + ENTRY_WORDS_MAX > ARRAY_SIZE(client->board->words))
		client->next_word = 0;
	client->first_word = client->next_word;
	return entry;
}

int client_submit(struct client *client, const u64 *entries, u32 count)
{
	struct drm_heddle_push push = { client->channel, count, (uintptr_t)entries };

	return CALL(client->fd, SUBMIT, submit, .group = client->group, .push_count = 1,
		    .push_size = sizeof(push), .pushes = (uintptr_t)&push);
}

int client_kick(struct client *client)
{
	return client_submit(client, &(u64){ push_end(client) }, 1);
}

int client_wait(struct client *client, const u64 *semaphore, u64 value, s64 deadline_ns)
{
	return CALL(client->fd, WAIT, wait, .group = client->group,
		    .handle = client->board_buffer.handle,
		    .offset = client_address(client, semaphore) - client->board_buffer.address,
		    .value = value, .deadline_ns = deadline_ns);
}

int client_finish(struct client *client)
{
	push_release(client, &client->board->done, ++client->finishes);
	return client_kick(client) ?:
		       client_wait(client, &client->board->done, client->finishes, patience());
}

void client_stall(struct client *client)
{
	push_acquire(client, &client->board->semaphores[0], 1);
	push_release(client, &client->board->semaphores[1], 1);
	MUST(!client_kick(client));
}

bool client_works(struct client *client)
{
	struct buffer vram = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, HEDDLE_VRAM_PAGE);
	u64 *from = &client->board->semaphores[CLIENT_SEMAPHORES - 2], *to = from + 1;
	bool works;

	*from = now_ns();
	push_copy(client, vram.address, client_address(client, from), sizeof(*from));
	push_copy(client, client_address(client, to), vram.address, sizeof(*to));
	works = !client_finish(client) && *to == *from;
	client_free(client, &vram);
	return works;
}
