// SPDX-License-Identifier: MIT
/*
 * The device thread, and its states. While the guest or the GPU shows life, it watches their
 * memory, so that a busy guest needs no doorbell. After options.spin_ns with none, it sleeps.
 */
#include "firmware/server/device.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#include "libgpu/backend/protocol.h"
#include "libgpu/util/diag.h"

/* QEMU gives up on a reply after five. */
#define SETTLE_SECONDS 3

/* Faults and the firmware's own releases raise no interrupt, so it sleeps in naps if it has groups.
 */
#define SHORTEST_NAP_MS 1
#define LONGEST_NAP_MS 50

void device_wake(struct device *device)
{
	eventfd_write(device->wake, 1);
}

void device_request(struct device *device, enum device_request request, u64 control_address)
{
	pthread_mutex_lock(&device->lock);
	if (request == DEVICE_START)
		device->control_address = control_address;
	__atomic_store_n(&device->requests,
			 request == DEVICE_STOP ? request : device->requests | request,
			 __ATOMIC_RELAXED);
	device->changing = true;
	pthread_mutex_unlock(&device->lock);
	device_wake(device);
}

void device_settle(struct device *device)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += SETTLE_SECONDS;
	pthread_mutex_lock(&device->lock);
	while (device->changing &&
	       !pthread_cond_clockwait(&device->settled, &device->lock, CLOCK_MONOTONIC, &deadline))
		;
	pthread_mutex_unlock(&device->lock);
}

enum heddle_pci_state device_state(struct device *device)
{
	enum heddle_pci_state state;

	pthread_mutex_lock(&device->lock);
	state = device->changing ? HEDDLE_STATE_CHANGING : device->state;
	pthread_mutex_unlock(&device->lock);
	return state;
}

void device_set_vector(struct device *device, enum heddle_pci_vector vector, int fd)
{
	pthread_mutex_lock(&device->lock);
	if (device->vectors[vector] >= 0)
		close(device->vectors[vector]);
	device->vectors[vector] = fd;
	pthread_mutex_unlock(&device->lock);
}

void device_raise(struct device *device, enum heddle_pci_vector vector)
{
	pthread_mutex_lock(&device->lock);
	if (device->vectors[vector] >= 0)
		eventfd_write(device->vectors[vector], 1);
	pthread_mutex_unlock(&device->lock);
	device->counts.interrupts++;
}

static void release_guest(struct device *device)
{
	group_destroy_all(device);
	space_destroy_all(device);
	vram_release_all(device);
	dma_window_close(&device->dma, &device->control);
	device->answered = 0;
	device->broken = false;
}

static bool attach_guest(struct device *device, u64 address)
{
	struct heddle_pci_control *control;

	if (dma_window_open(&device->dma, address, sizeof(*control), &device->control))
		return false;
	control = device->control.cpu;
	control->info = device->info;
	return true;
}

/* False when it is time to quit. */
static bool serve_requests(struct device *device)
{
	enum heddle_pci_state state;
	unsigned int requests;
	u64 address;

	if (!__atomic_load_n(&device->requests, __ATOMIC_RELAXED))
		return true;
	pthread_mutex_lock(&device->lock);
	requests = __atomic_exchange_n(&device->requests, 0, __ATOMIC_RELAXED);
	address = device->control_address;
	state = device->state;
	pthread_mutex_unlock(&device->lock);

	if (requests & (DEVICE_STOP | DEVICE_QUIT)) {
		release_guest(device);
		state = HEDDLE_STATE_STOPPED;
	}
	if (requests & DEVICE_QUIT)
		return false;
	if (requests & DEVICE_START && state == HEDDLE_STATE_STOPPED)
		state = attach_guest(device, address) ? HEDDLE_STATE_RUNNING : HEDDLE_STATE_FAILED;
	if (requests & DEVICE_FAIL && state == HEDDLE_STATE_RUNNING) {
		release_guest(device);
		state = HEDDLE_STATE_FAILED;
	}

	pthread_mutex_lock(&device->lock);
	device->state = state;
	device->changing = device->requests;
	pthread_cond_broadcast(&device->settled);
	pthread_mutex_unlock(&device->lock);
	return true;
}

static bool serve_guest(struct device *device)
{
	bool moved = false;

	/* Stopping one group takes time, which must not count against the next one's limit. */
	list_for_each(struct group, group, &device->by_rank, link)
		moved |= group_serve(device, group, now_ns());
	return mailbox_serve(device) || moved;
}

/*
 * Wait for the doorbell or the GPU's interrupts. A guest arms without ringing, so a sleep must
 * listen to every busy group. A look, with no @timeout_ms, needs only those that are armed now.
 */
static void listen_for(struct device *device, int timeout_ms)
{
	struct pollfd fds[1 + HEDDLE_PCI_MAX_GROUPS];
	struct group *groups[1 + HEDDLE_PCI_MAX_GROUPS];
	nfds_t count = 1;
	eventfd_t unused;

	fds[0] = (struct pollfd){ .fd = device->wake, .events = POLLIN };
	list_for_each(struct group, group, &device->by_rank, link) {
		if (group->busy && (timeout_ms || group_is_armed(group))) {
			groups[count] = group;
			fds[count++] = (struct pollfd){ .fd = group->interrupt, .events = POLLIN };
		}
	}
	if (count == 1 && !timeout_ms)
		return;
	if (poll(fds, count, list_empty(&device->by_rank) ? -1 : timeout_ms) <= 0)
		return;
	if (fds[0].revents)
		eventfd_read(device->wake, &unused);
	for (nfds_t i = 1; i < count; i++)
		if (fds[i].revents)
			group_interrupted(device, groups[i]);
}

/* Sleep, unless a last look finds something to do; and say whether it did. */
static bool nap(struct device *device, u64 quiet_ns)
{
	struct heddle_pci_control *control = device->control.cpu;
	u64 timeout_ms = min_u64(SHORTEST_NAP_MS + quiet_ns / 1000000 / 16, LONGEST_NAP_MS);
	bool moved;

	if (!++device->naps)
		device->naps++;
	guest_write(control->asleep, device->naps);
	/* Either the guest sees that the device sleeps, or the device sees what the guest wrote. */
	guest_barrier();
	moved = serve_guest(device);
	if (!moved)
		listen_for(device, timeout_ms);
	guest_write(control->asleep, 0);
	return moved;
}

static void *run(void *argument)
{
	struct device *device = argument;
	u64 alive_at = 0;

	while (serve_requests(device)) {
		u64 now = now_ns();
		bool moved;

		if (!device->control.cpu) {
			listen_for(device, -1);
			continue;
		}
		moved = serve_guest(device);
		if (moved || now - alive_at < device->options.spin_ns) {
			listen_for(device, 0);
			cpu_relax();
		} else {
			moved = nap(device, now - alive_at);
		}
		if (moved)
			alive_at = now_ns();
		if (device->broken)
			device_request(device, DEVICE_FAIL, 0);
	}
	return NULL;
}

static void describe(struct device *device)
{
	const struct backend_info *gpu = &device->gpu->info;
	struct heddle_gpu_info *info = &device->info;

	*info = (struct heddle_gpu_info){
		PROTOCOL_INFO(gpu),
		.vram_size = device->options.vram,
		.va_start = BACKEND_RESERVED_LIMIT,
		.va_end = DEVICE_VA_END,
		.flags = gpu->ecc ? HEDDLE_GPU_ECC : 0,
		.max_spaces = device->options.groups,
		.max_groups = device->options.groups,
		.max_channels = DEVICE_MAX_CHANNELS,
	};
	snprintf(info->name, sizeof(info->name), "%s", gpu->name);
	snprintf(info->host_driver, sizeof(info->host_driver), "%s", gpu->driver);
	snprintf(info->firmware, sizeof(info->firmware), "%d.%d", HEDDLE_PCI_MAJOR,
		 HEDDLE_PCI_MINOR);
}

int device_start(struct device *device, struct backend_device *gpu,
		 const struct device_options *options)
{
	*device = (struct device){
		.options = *options,
		.ops = gpu->ops,
		.gpu = gpu,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.settled = PTHREAD_COND_INITIALIZER,
		.by_rank = LIST_INIT(device->by_rank),
		.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	for (size_t i = 0; i < ARRAY_SIZE(device->vectors); i++)
		device->vectors[i] = -1;
	dma_init(&device->dma);
	describe(device);

	/* Virtual GPUs on one card are different devices, so they do not get its UUID. */
	if (device->wake < 0 || getrandom(device->info.uuid, sizeof(device->info.uuid), 0) < 0)
		return diag(-errno, "cannot set up the device: %m");
	errno = pthread_create(&device->thread, NULL, run, device);
	return errno ? diag(-errno, "cannot start the device: %m") : 0;
}

void device_finish(struct device *device)
{
	device_request(device, DEVICE_QUIT, 0);
	pthread_join(device->thread, NULL);
}
