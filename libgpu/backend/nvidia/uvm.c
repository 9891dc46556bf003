// SPDX-License-Identifier: MIT
#include "libgpu/backend/nvidia/uvm.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libgpu/util/diag.h"

#define UVM_NODE "/dev/nvidia-uvm"

/* Where the driver may put the buffers that channels need: below the rings. */
#define CHANNEL_BUFFERS_START (BACKEND_FIRMWARE_BASE - 16 * GiB)
#define CHANNEL_BUFFERS_SIZE (8 * GiB)

/* The layouts are those of uvm_ioctl.h. */
enum uvm_ioctl {
	UVM_INITIALIZE = 0x30000001,
	UVM_REGISTER_SPACE = 25,
	UVM_UNREGISTER_SPACE = 26,
	UVM_REGISTER_CHANNEL = 27,
	UVM_UNREGISTER_CHANNEL = 28,
	UVM_MAP_EXTERNAL = 33,
	UVM_FREE = 34,
	UVM_REGISTER_GPU = 37,
	UVM_SET_PREFERRED = 42,
	UVM_UNSET_PREFERRED = 43,
	UVM_SET_DUPLICATION = 44,
	UVM_UNSET_DUPLICATION = 45,
	UVM_SET_ACCESSED_BY = 46,
	UVM_UNSET_ACCESSED_BY = 47,
	UVM_MIGRATE = 51,
	UVM_CREATE_EXTERNAL_RANGE = 73,
	UVM_ATTACH_PROCESS = 75,
};

enum {
	/* Otherwise a wild address from a kernel could reach any of the process's memory. */
	UVM_ONLY_MANAGED_MEMORY = 1,
	UVM_NOTHING_TO_DO = 0x10006,
	UVM_READ_WRITE_ATOMIC = 1,
	UVM_READ_ONLY = 3,
	UVM_MAX_GPUS = 256,
	UVM_ANY_NODE = -1,
};

struct uuid {
	u8 bytes[16];
};

struct uvm_range {
	u64 address, size;
	u32 status;
};

static const struct uuid cpu_uuid = { { 0xa6, 0x5e, 0x0f, 0x4e, 0xd7, 0xd4, 0x7b, 0xa2, 0x50, 0x47,
					0x41, 0x2c, 0x14, 0x2a, 0x77, 0x73 } };

static struct uuid gpu_uuid(const struct uvm *uvm)
{
	struct uuid uuid;

	memcpy(&uuid, uvm->gpu, sizeof(uuid));
	return uuid;
}

static int call(int fd, enum uvm_ioctl number, void *params, const u32 *status)
{
	while (ioctl(fd, number, params))
		if (errno != EINTR && errno != EAGAIN)
			return diag(-errno, "%s refused ioctl %d: %m", UVM_NODE, number);
	return *status == UVM_NOTHING_TO_DO ? 0 : rm_check(*status, "do UVM's ioctl", number);
}

#define CALL(fd, number, params) call(fd, number, &(params), &(params).status)

static int open_node(int *fd)
{
	*fd = open(UVM_NODE, O_RDWR | O_CLOEXEC);
	return *fd < 0 ? diag(-EOPNOTSUPP, "managed memory needs %s: %m", UVM_NODE) : 0;
}

static int start(struct uvm *uvm)
{
	struct {
		u64 flags;
		u32 status;
	} initialize = { .flags = UVM_ONLY_MANAGED_MEMORY };
	struct {
		int fd;
		u32 status;
	} attach = { .fd = uvm->fd };

	return CALL(uvm->fd, UVM_INITIALIZE, initialize) ?:
		       open_node(&uvm->process_fd)	 ?:
		       CALL(uvm->process_fd, UVM_ATTACH_PROCESS, attach);
}

int uvm_open(struct uvm *uvm, struct rm *rm, const u8 *uuid, u32 handle)
{
	struct {
		struct uuid gpu;
		bool numa;
		int node, control_fd;
		u32 client, partition, status;
	} gpu = { .control_fd = -1 };
	struct {
		struct uuid gpu;
		int control_fd;
		u32 client, space, status;
	} space = { .control_fd = rm->control_fd, .client = rm->client, .space = handle };

	*uvm = (struct uvm){ .rm = rm, .gpu = uuid, .fd = -1, .process_fd = -1 };
	gpu.gpu = space.gpu = gpu_uuid(uvm);
	return open_node(&uvm->fd)			    ?:
		       start(uvm)			    ?:
		       CALL(uvm->fd, UVM_REGISTER_GPU, gpu) ?:
		       CALL(uvm->fd, UVM_REGISTER_SPACE, space);
}

void uvm_abandon(struct uvm *uvm)
{
	if (uvm->fd >= 0)
		close(uvm->fd);
	if (uvm->process_fd >= 0)
		close(uvm->process_fd);
}

void uvm_close(struct uvm *uvm)
{
	struct {
		struct uuid gpu;
		u32 status;
	} space = { .gpu = gpu_uuid(uvm) };

	/* Its result is of no use, and its message would replace that of the first error. */
	if (uvm->fd >= 0)
		ioctl(uvm->fd, UVM_UNREGISTER_SPACE, &space);
	uvm_abandon(uvm);
}

int uvm_bind(struct uvm *uvm, u64 address, u32 memory, u64 offset, u64 size, bool writable)
{
	struct uvm_range range = { .address = address, .size = size };
	struct {
		u64 address, size, offset;
		struct {
			struct uuid gpu;
			u32 access, defaults[4];
		} gpus[UVM_MAX_GPUS];
		u64 gpu_count;
		int control_fd;
		u32 client, memory, status;
	} map = {
		.address = address,
		.size = size,
		.offset = offset,
		.gpus = { { .gpu = gpu_uuid(uvm),
			    .access = writable ? UVM_READ_WRITE_ATOMIC : UVM_READ_ONLY } },
		.gpu_count = 1,
		.control_fd = uvm->rm->control_fd,
		.client = uvm->rm->client,
		.memory = memory,
	};
	int err = CALL(uvm->fd, UVM_CREATE_EXTERNAL_RANGE, range);

	if (err)
		return err;
	err = CALL(uvm->fd, UVM_MAP_EXTERNAL, map);
	if (err)
		uvm_unbind(uvm, address, size);
	return err;
}

int uvm_unbind(struct uvm *uvm, u64 address, u64 size)
{
	struct uvm_range range = { .address = address, .size = size };
	struct {
		u64 address;
		u32 status;
	} brief = { .address = address };

	return uvm->rm->branch->brief_uvm ? CALL(uvm->fd, UVM_FREE, brief) :
					    CALL(uvm->fd, UVM_FREE, range);
}

int uvm_add_channel(struct uvm *uvm, u32 channel)
{
	struct {
		struct uuid gpu;
		int control_fd;
		u32 client, channel;
		u64 address, size;
		u32 status;
	} params = { gpu_uuid(uvm),
		     uvm->rm->control_fd,
		     uvm->rm->client,
		     channel,
		     CHANNEL_BUFFERS_START,
		     CHANNEL_BUFFERS_SIZE,
		     0 };

	return CALL(uvm->fd, UVM_REGISTER_CHANNEL, params);
}

void uvm_remove_channel(struct uvm *uvm, u32 channel)
{
	struct {
		struct uuid gpu;
		u32 client, channel, status;
	} params = { gpu_uuid(uvm), uvm->rm->client, channel, 0 };

	ioctl(uvm->fd, UVM_UNREGISTER_CHANNEL,
	      uvm->rm->branch->brief_uvm ? (void *)&params.client : &params);
}

/* The driver wants the file offset to be the address. */
int uvm_map(struct uvm *uvm, void *cpu, u64 size)
{
	if (mmap(cpu, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, uvm->fd, (off_t)cpu) ==
	    MAP_FAILED)
		return diag(-errno, "cannot map %lu bytes of managed memory: %m", size);
	madvise(cpu, size, MADV_DONTFORK);
	return 0;
}

int uvm_migrate(struct uvm *uvm, u64 address, u64 size, bool to_gpu)
{
	struct {
		u64 address, size;
		struct uuid to;
		u32 flags;
		u64 semaphore;
		u32 payload;
		int node;
		u64 left_over[2];
		u32 status;
	} params = {
		.address = address,
		.size = size,
		.to = to_gpu ? gpu_uuid(uvm) : cpu_uuid,
		.node = UVM_ANY_NODE,
	};

	return CALL(uvm->fd, UVM_MIGRATE, params);
}

int uvm_advise(struct uvm *uvm, u64 address, u64 size, enum backend_advice advice, bool on)
{
	struct uvm_range range = { .address = address, .size = size };
	struct {
		u64 address, size;
		struct uuid by;
		u32 status;
	} accessed = { address, size, gpu_uuid(uvm), 0 };
	struct {
		u64 address, size;
		struct uuid place;
		int node;
		u32 status;
	} preferred = { address, size, advice == BACKEND_PREFER_VRAM ? gpu_uuid(uvm) : cpu_uuid,
			UVM_ANY_NODE, 0 };

	if (advice == BACKEND_READ_MOSTLY)
		return CALL(uvm->fd, on ? UVM_SET_DUPLICATION : UVM_UNSET_DUPLICATION, range);
	if (advice == BACKEND_KEEP_MAPPED)
		return CALL(uvm->fd, on ? UVM_SET_ACCESSED_BY : UVM_UNSET_ACCESSED_BY, accessed);
	return on ? CALL(uvm->fd, UVM_SET_PREFERRED, preferred) :
		    CALL(uvm->fd, UVM_UNSET_PREFERRED, range);
}
