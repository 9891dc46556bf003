// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "libgpu/backend/cpu/cpu.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/install.h"
#include "libgpu/util/number.h"

#define MAX_DEVICES 16
#define MAX_FDS (1 << 20)
#define MAX_VRAM (1024 * GiB)
/* A waiter that spins takes a core from the device, so it spins only for the shortest work. */
#define SPIN_NS 20000

int cpu_errno(const char *what)
{
	bool ran_out = errno == EMFILE || errno == ENFILE || errno == ENOSPC || errno == EAGAIN;

	return diag(ran_out ? -ENOMEM : -errno, "the software GPU cannot %s: %m", what);
}

int cpu_fd_hold(struct backend_device *device, int fd, const char *what)
{
	if (fd >= MAX_FDS) {
		close(fd);
		fd = -1;
		errno = EMFILE;
	}
	if (fd < 0)
		return cpu_errno(what);
	cpu_device(device)->fds[fd / 64] |= UINT64_C(1) << fd % 64;
	return fd;
}

void cpu_fd_close(struct backend_device *device, int fd)
{
	if (fd < 0)
		return;
	cpu_device(device)->fds[fd / 64] &= ~(UINT64_C(1) << fd % 64);
	close(fd);
}

static void cpu_abandon(struct backend_device *device)
{
	_Atomic u64 *fds = cpu_device(device)->fds;

	for (int word = 0; word < MAX_FDS / 64; word++)
		while (fds[word])
			cpu_fd_close(device, word * 64 + __builtin_ctzll(fds[word]));
}

/* If the variable is set, read it into @value: a number, which K, M or G may follow. */
static int read_setting(const char *name, u64 least, u64 most, u64 *value)
{
	const char *text = secure_getenv(name);

	if (!text || !*text || number_parse(text, true, least, most, value))
		return 0;
	return diag(-EINVAL, "%s is \"%s\", and must be a number from %lu to %lu", name, text,
		    least, most);
}

static int count_devices(u64 *count)
{
	*count = 1;
	return read_setting("HEDDLE_CPU_DEVICES", 1, MAX_DEVICES, count);
}

static unsigned int cpu_count(void)
{
	u64 count;

	/* After a bad setting there is one device, and opening it says what is wrong. */
	count_devices(&count);
	return count;
}

static int find_program(void)
{
	char path[PATH_MAX];
	int error = install_path(CPU_PROGRAM, path);

	if (error || !access(path, F_OK))
		return error;
	return diag(
		-ENODEV,
		"the software GPU is not installed (there is no %s): install the package heddle-cpu, or build Heddle with LLVM",
		path);
}

static int cpu_open(unsigned int index, struct backend_device **result)
{
	u64 host_size = cpu_machine_memory(), cores = cpu_machine_cores(), devices, vram_size;
	struct cpu_device *device;
	int error = count_devices(&devices) ?: find_program();

	if (error)
		return error;
	if (index >= devices)
		return diag(-ENODEV, "there is no software GPU %u", index);
	vram_size = min_u64(host_size / 2 / devices, MAX_VRAM);
	error = read_setting("HEDDLE_CPU_VRAM", BACKEND_VRAM_PAGE, MAX_VRAM, &vram_size) ?:
			read_setting("HEDDLE_CPU_CORES", 1, CPU_MAX_CORES, &cores);
	if (error)
		return error;

	device = calloc(1, sizeof(*device));
	if (device)
		device->fds = calloc(MAX_FDS / 64, sizeof(*device->fds));
	if (!device || !device->fds) {
		free(device);
		return diag(-ENOMEM, "out of memory");
	}
	device->host_size = host_size;
	device->base.ops = &cpu_backend;
	device->base.info = (struct backend_info){
		.name = "Heddle software GPU",
		.uuid = "heddle-cpu",
		.capabilities = BACKEND_MAPS_VRAM | BACKEND_PEERS,
		.code_format = BACKEND_CODE_PTX,
		.sm_version = 90,
		.sm_count = cores,
		.local_tpcs = 1,
		.copy_engines = 2,
		.memory_bus_bits = 64,
		.spin_ns = cores > 1 ? SPIN_NS : 0,
		.vram_size = align_down(vram_size, BACKEND_VRAM_PAGE),
	};
	device->base.info.uuid[15] = index;
	cpu_machine_describe(&device->base.info);
	*result = &device->base;
	return 0;
}

static void cpu_close(struct backend_device *device)
{
	free((void *)cpu_device(device)->fds);
	free(cpu_device(device));
}

static int cpu_vram_free(struct backend_device *device, u64 *bytes)
{
	*bytes = device->info.vram_size - cpu_device(device)->vram_used;
	return 0;
}

const struct backend cpu_backend = {
	.name = "cpu",
	.count = cpu_count,
	.open = cpu_open,
	.close = cpu_close,
	.abandon = cpu_abandon,
	.vram_free = cpu_vram_free,
	.memory_alloc = cpu_memory_alloc,
	.memory_import = cpu_memory_import,
	.memory_pin = cpu_memory_pin,
	.memory_map = cpu_memory_map,
	.memory_export = cpu_memory_export,
	.memory_attach = cpu_memory_attach,
	.memory_free = cpu_memory_free,
	.space_create = cpu_space_create,
	.space_destroy = cpu_space_destroy,
	.bind = cpu_bind,
	.unbind = cpu_unbind,
	.group_open = cpu_group_open,
	.group_close = cpu_group_close,
	.group_arm = cpu_group_arm,
	.group_fault = cpu_group_fault,
	.channel_open = cpu_channel_open,
	.kick = cpu_kick,
};
