// SPDX-License-Identifier: MIT
#include "libgpu/backend/nvidia/rm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libgpu/backend/backend.h"
#include "libgpu/util/diag.h"

/* RM's own handles lie above this one. */
#define HANDLE_LIMIT 0x80000000u

#define MEMORY_FLAGS \
	(RM_MEMORY_ANY_BANK | RM_MEMORY_ALIGNED | RM_MEMORY_OWN_HANDLE | RM_MEMORY_UNMAPPED)

static const struct {
	enum rm_status status;
	int error;
} errors[] = {
	{ RM_GPU_LOST, ENODEV },	  { RM_NO_RESOURCES, ENOMEM }, { RM_NO_PERMISSION, EACCES },
	{ RM_BAD_ADDRESS, EFAULT },	  { RM_BAD_ARGUMENT, EINVAL }, { RM_NO_MEMORY, ENOMEM },
	{ RM_NOT_SUPPORTED, EOPNOTSUPP }, { RM_BUSY, EBUSY },
};

int rm_check(u32 status, const char *action, u64 subject)
{
	int error = EIO;

	if (!status)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (errors[i].status == status)
			error = errors[i].error;
	return diag(-error, "NVIDIA's kernel driver could not %s %#lx: %s (status %#x)", action,
		    subject, strerror(error), status);
}

int rm_escape(int fd, enum rm_escape number, void *argument, size_t size)
{
	while (ioctl(fd, _IOC(_IOC_READ | _IOC_WRITE, RM_IOCTL_TYPE, number, size), argument))
		if (errno != EINTR && errno != EAGAIN)
			return diag(-errno, "NVIDIA's kernel driver refused ioctl %#x: %m", number);
	return 0;
}

static int open_node(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);

	return fd < 0 ? diag(-errno, "cannot open %s: %m", path) : fd;
}

static int open_gpu_node(struct rm *rm)
{
	char path[32];
	int fd, err;

	snprintf(path, sizeof(path), RM_GPU_NODE, rm->minor);
	fd = open_node(path);
	if (fd < 0)
		return fd;
	err = rm_escape(fd, RM_ESCAPE_REGISTER_FD, &rm->control_fd, sizeof(rm->control_fd));
	if (err)
		close(fd);
	return err ?: fd;
}

/* After the counter wraps, a handle may still be in use, and the caller takes another. */
static u32 next_handle(struct rm *rm)
{
	return atomic_fetch_add_explicit(&rm->handles, 1, memory_order_relaxed) % HANDLE_LIMIT + 1;
}

int rm_alloc(struct rm *rm, u32 parent, u32 class, void *params, u32 *handle)
{
	struct rm_alloc call;
	int err;

	do {
		call = (struct rm_alloc){
			.client = rm->client,
			.parent = parent,
			.handle = class == RM_CLASS_CLIENT ? 0 : next_handle(rm),
			.class = class,
			.params = params,
		};
		err = rm_escape(rm->control_fd, RM_ESCAPE_ALLOC, &call, sizeof(call));
	} while (!err && call.status == RM_HANDLE_IN_USE);
	err = err ?: rm_check(call.status, "make an object of class", class);
	if (!err && handle)
		*handle = call.handle;
	return err;
}

void rm_free(struct rm *rm, u32 parent, u32 handle)
{
	struct rm_free call = { .client = rm->client, .parent = parent, .handle = handle };

	/* It fails only when the GPU is lost, and then the object goes with the client. */
	if (handle)
		rm_escape(rm->control_fd, RM_ESCAPE_FREE, &call, sizeof(call));
}

int rm_control(struct rm *rm, u32 object, u32 command, void *params, u32 size)
{
	struct rm_control call = {
		.client = rm->client,
		.object = object,
		.command = command,
		.params = params,
		.size = size,
	};

	return rm_escape(rm->control_fd, RM_ESCAPE_CONTROL, &call, sizeof(call)) ?:
		       rm_check(call.status, "carry out command", command);
}

static int check_version(struct rm *rm)
{
	struct rm_version version = { .command = RM_VERSION_QUERY };
	int err = rm_escape(rm->control_fd, RM_ESCAPE_VERSION, &version, sizeof(version));

	if (err)
		return err;
	memcpy(rm->version, version.text, sizeof(rm->version) - 1);
	rm->branch = nv_branch_find(rm->version);
	return rm->branch ? 0 : -EOPNOTSUPP;
}

static int open_device(struct rm *rm, u32 gpu_id)
{
	struct rm_device_params params = { .share_client = rm->client };
	struct rm_id id = { .gpu_id = gpu_id };
	u32 first_subdevice = 0;
	int err;

	/* RM knows a GPU by its ID only while its node is open. */
	rm->gpu_fd = open_gpu_node(rm);
	if (rm->gpu_fd < 0)
		return rm->gpu_fd;
	err = rm_control(rm, rm->client, RM_GET_ID, &id, sizeof(id));
	params.instance = rm->instance = id.instance;
	err = err ?: rm_alloc(rm, rm->client, RM_CLASS_DEVICE, &params, &rm->device);
	return err   ?:
		       rm_alloc(rm, rm->device, RM_CLASS_SUBDEVICE, &first_subdevice,
				&rm->subdevice);
}

int rm_open(struct rm *rm, int control_fd, const struct rm_card *card)
{
	int err;

	*rm = (struct rm){ .control_fd = control_fd, .gpu_fd = -1, .minor = card->minor };
	err = check_version(rm);
	err = err ?: rm_alloc(rm, 0, RM_CLASS_CLIENT, NULL, &rm->client);
	err = err ?: open_device(rm, card->gpu_id);
	if (err)
		rm_close(rm);
	return err;
}

void rm_close(struct rm *rm)
{
	if (rm->gpu_fd >= 0)
		close(rm->gpu_fd);
	close(rm->control_fd);
}

/* RM clears VRAM when it is freed, and hands out only what it has cleared. */
int rm_alloc_vram(struct rm *rm, u64 size, u32 *handle)
{
	struct rm_memory_params params = {
		.owner = rm->client,
		.flags = MEMORY_FLAGS | RM_MEMORY_SURVIVES_SUSPEND,
		.attr = RM_ATTR_MAY_SCATTER | RM_ATTR_HUGE_PAGES,
		.attr2 =
			RM_ATTR2_HUGE_IS_2MIB | RM_ATTR2_GPU_CACHED | RM_ATTR2_NO_CLEAR_COMPRESSION,
		.kind = RM_KIND_GENERIC,
		.size = size,
		.alignment = BACKEND_VRAM_PAGE,
	};
	int err = rm_alloc(rm, rm->device, RM_CLASS_VRAM, &params, handle);

	return err == -ENOMEM ? diag(err, "there are not %lu MiB of free VRAM", size / MiB) : err;
}

int rm_alloc_notifier(struct rm *rm, u32 *handle)
{
	struct rm_memory_params params = {
		.owner = rm->client,
		.type = RM_MEMORY_NOTIFIER,
		.flags = MEMORY_FLAGS,
		.attr = RM_ATTR_MAY_SCATTER | RM_ATTR_SYSTEM | RM_ATTR_CPU_CACHED,
		.attr2 = RM_ATTR2_GPU_UNCACHED | RM_ATTR2_NO_CLEAR_COMPRESSION,
		.size = BACKEND_HOST_PAGE,
		.alignment = BACKEND_HOST_PAGE,
	};

	return rm_alloc(rm, rm->device, RM_CLASS_SYSTEM_MEMORY, &params, handle);
}

int rm_pin(struct rm *rm, void *pages, u64 size, u32 *handle)
{
	struct rm_pin call;
	int err;

	do {
		call = (struct rm_pin){
			.client = rm->client,
			.parent = rm->device,
			.handle = next_handle(rm),
			.class = RM_CLASS_USER_PAGES,
			.flags = RM_PIN_SCATTERED | RM_PIN_CACHED | RM_PIN_NO_MAP,
			.pages = pages,
			.limit = size - 1,
			.fd = -1,
		};
		err = rm_escape(rm->gpu_fd, RM_ESCAPE_PIN, &call, sizeof(call));
	} while (!err && call.status == RM_HANDLE_IN_USE);
	err = err ?: rm_check(call.status, "pin the pages at", (uintptr_t)pages);
	if (!err)
		*handle = call.handle;
	return err;
}

int rm_export(struct rm *rm, u32 handle, int *fd)
{
	struct rm_export call = { .object = { RM_SHARED_OBJECT, rm->device, rm->device, handle },
				  .fd = open_node(RM_CONTROL_NODE) };
	int err;

	if (call.fd < 0)
		return call.fd;
	err = rm_control(rm, rm->client, RM_EXPORT, &call, sizeof(call));
	if (err)
		close(call.fd);
	else
		*fd = call.fd;
	return err;
}

int rm_import(struct rm *rm, int fd, u32 *handle, u64 *size)
{
	struct rm_import call = { fd,
				  { RM_SHARED_OBJECT, rm->device, rm->device, next_handle(rm) } };
	struct rm_fact pages = { .index = RM_MEMORY_PAGES };
	struct rm_memory_info memory = { 1, &pages };
	struct rm_export_info source = { .fd = fd };
	int err;

	if (rm_control(rm, rm->client, RM_GET_EXPORT, &source, sizeof(source)) ||
	    source.instance != rm->instance)
		return diag(-EINVAL, "descriptor %d is not this GPU's memory", fd);
	err = rm_control(rm, rm->client, RM_IMPORT, &call, sizeof(call));
	if (err)
		return err;
	err = rm_control(rm, call.object.handle, RM_GET_MEMORY_INFO, &memory, sizeof(memory));
	*size = pages.value * BACKEND_HOST_PAGE;
	if (!err && (!*size || *size % BACKEND_VRAM_PAGE))
		err = diag(-EINVAL, "descriptor %d is not whole pages of VRAM", fd);
	if (err)
		rm_free(rm, rm->device, call.object.handle);
	else
		*handle = call.object.handle;
	return err;
}

/* Each mapping needs a file of its own, which it keeps alive without the descriptor. */
int rm_map(struct rm *rm, enum rm_mapping kind, u32 handle, u64 offset, u64 size, void **cpu)
{
	struct rm_map call = {
		.client = rm->client,
		.parent = kind == RM_MAPPING_DOORBELL ? rm->subdevice : rm->device,
		.memory = handle,
		.offset = offset,
		.size = size,
		.fd = kind == RM_MAPPING_SYSTEM ? open_node(RM_CONTROL_NODE) : open_gpu_node(rm),
	};
	void *pages;
	int err;

	if (call.fd < 0)
		return call.fd;
	err = rm_escape(rm->control_fd, RM_ESCAPE_MAP, &call, sizeof(call)) ?:
		      rm_check(call.status, "show the CPU a range of size", size);
	if (err)
		goto close_fd;
	pages = mmap(*cpu, size, PROT_READ | PROT_WRITE, MAP_SHARED | (*cpu ? MAP_FIXED : 0),
		     call.fd, 0);
	if (pages == MAP_FAILED) {
		err = diag(-errno, "cannot map GPU memory: %m");
		goto close_fd;
	}
	madvise(pages, size, MADV_DONTFORK);
	*cpu = pages;
close_fd:
	close(call.fd);
	return err;
}

int rm_bind(struct rm *rm, u32 range, u64 address, u32 memory, u64 offset, u64 size, u32 flags)
{
	struct rm_bind call = {
		.client = rm->client,
		.device = rm->device,
		.range = range,
		.memory = memory,
		.offset = offset,
		.size = size,
		.flags = flags | RM_BIND_FIXED,
	};
	struct rm_bind_tail *tail = (void *)&call.tail[rm->branch->bind_tail];

	tail->address = address;
	return rm_escape(rm->control_fd, RM_ESCAPE_BIND, &call, (char *)(tail + 1) - (char *)&call) ?:
		       rm_check(tail->status, "bind memory at", address);
}

int rm_unbind(struct rm *rm, u32 range, u64 address, u32 memory)
{
	struct rm_unbind call = {
		.client = rm->client,
		.device = rm->device,
		.range = range,
		.memory = memory,
		.address = address,
	};

	return rm_escape(rm->control_fd, RM_ESCAPE_UNBIND, &call, sizeof(call)) ?:
		       rm_check(call.status, "unbind the memory at", address);
}

int rm_open_event(struct rm *rm, int *fd, u32 *handle)
{
	int node = open_gpu_node(rm), err;
	struct rm_event_fd call = { .client = rm->client, .device = rm->device, .fd = node };
	struct rm_event_params params = {
		.client = rm->client,
		.source = rm->subdevice,
		.class = RM_CLASS_EVENT,
		.index = RM_EVENT_HOST_METHOD | RM_EVENT_NON_STALL | RM_EVENT_NO_DATA,
		.fd = node,
	};

	if (node < 0)
		return node;
	err = rm_escape(node, RM_ESCAPE_EVENT_FD, &call, sizeof(call)) ?:
		      rm_check(call.status, "send events to descriptor", node);
	err = err ?: rm_alloc(rm, rm->subdevice, RM_CLASS_EVENT, &params, handle);
	if (err)
		close(node);
	else
		*fd = node;
	return err;
}
