/* SPDX-License-Identifier: MIT */
/* The cpu backend: memory is memfds, and each address space is a run of the software GPU. */
#ifndef LIBGPU_BACKEND_CPU_CPU_H
#define LIBGPU_BACKEND_CPU_CPU_H

#include <pthread.h>

#include "libgpu/backend/cpu/protocol.h"

struct cpu_device {
	struct backend_device base;
	u64 host_size;
	_Atomic u64 vram_used;
	/* A bit for each descriptor held, which the child of a fork can read with no lock. */
	_Atomic u64 *fds;
};

struct cpu_memory {
	struct backend_memory base;
	int fd;
	u64 offset;
	bool attached; /* it counts against the VRAM of the process that made it */
};

struct cpu_space {
	struct backend_space base;
	struct cpu_doorbell *doorbell;
	int socket, pidfd;
	_Atomic bool lost;
	_Atomic u64 next_check_ns;
	pthread_mutex_t lock; /* one request at a time, and @bindings */
	void *bindings; /* a tsearch() tree */
};

static inline struct cpu_device *cpu_device(struct backend_device *device)
{
	return container_of(device, struct cpu_device, base);
}

static inline struct cpu_memory *cpu_memory(struct backend_memory *memory)
{
	return container_of(memory, struct cpu_memory, base);
}

static inline struct cpu_space *cpu_space(struct backend_space *space)
{
	return container_of(space, struct cpu_space, base);
}

/* device.c */

extern const struct backend cpu_backend;

/* Set the message from errno, and return the code for it that backend.h promises. */
int cpu_errno(const char *what);
/* Take over the result of a call that opens a descriptor. Returns it, or cpu_errno(@what). */
int cpu_fd_hold(struct backend_device *device, int fd, const char *what);
/* Does nothing for a negative @fd. */
void cpu_fd_close(struct backend_device *device, int fd);

/* machine.c: what this process may use, within its affinity and its cgroup's limits. */

unsigned int cpu_machine_cores(void);
u64 cpu_machine_memory(void);
void cpu_machine_describe(struct backend_info *info);

/* memory.c */

/* New pages to share with the software GPU. Returns their memfd or a negative errno. */
int cpu_pages_create(struct backend_device *device, u64 size, void **pages);
int cpu_memory_alloc(struct backend_device *device, enum backend_place place, u64 size, void *cpu,
		     struct backend_memory **memory);
int cpu_memory_import(struct backend_device *device, int fd, u64 offset, u64 size,
		      struct backend_memory **memory);
int cpu_memory_pin(struct backend_device *device, void *pages, u64 size,
		   struct backend_memory **memory);
int cpu_memory_map(struct backend_memory *memory, u64 offset, u64 size, void *cpu);
int cpu_memory_export(struct backend_memory *memory, int *fd);
int cpu_memory_attach(struct backend_device *device, int fd, struct backend_memory **memory);
void cpu_memory_free(struct backend_memory *memory);

/* space.c */

int cpu_space_request(struct cpu_space *space, const struct cpu_request *request, const int *fds,
		      unsigned int fd_count);
bool cpu_space_lost(struct cpu_space *space);
int cpu_space_create(struct backend_device *device, struct backend_space **space);
void cpu_space_destroy(struct backend_space *space);
int cpu_bind(struct backend_space *space, u64 address, struct backend_memory *memory, u64 offset,
	     u64 size, unsigned int flags);
int cpu_unbind(struct backend_space *space, u64 address, struct backend_memory *memory, u64 size);

/* group.c */

int cpu_group_open(struct backend_space *space, struct backend_group **group);
void cpu_group_close(struct backend_group *group);
int cpu_group_arm(struct backend_group *group, int *fd);
bool cpu_group_fault(struct backend_group *group, struct backend_fault *fault);
int cpu_channel_open(struct backend_group *group, enum backend_engine engine,
		     struct backend_channel **channel);
int cpu_kick(struct backend_channel *channel, const u64 *entries, unsigned int count);

#endif
