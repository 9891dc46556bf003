/* SPDX-License-Identifier: MIT */
/*
 * NVIDIA's unified memory driver, which pages memory between the CPU and the GPU on demand. It has
 * to own the address space, so in such a space every bind and every channel goes through it too.
 * Each space has descriptors of its own. Calls follow backend.h's errors.
 */
#ifndef LIBGPU_BACKEND_NVIDIA_UVM_H
#define LIBGPU_BACKEND_NVIDIA_UVM_H

#include "libgpu/backend/backend.h"
#include "libgpu/backend/nvidia/rm.h"

struct uvm {
	struct rm *rm; /* NULL in a space that RM owns */
	const u8 *gpu; /* its UUID */
	int fd, process_fd;
};

/* Take over @space. Whether this succeeds or not, uvm_close() follows. */
int uvm_open(struct uvm *uvm, struct rm *rm, const u8 *gpu, u32 space);
void uvm_close(struct uvm *uvm);
/* Closes the descriptors and makes no other call, so the child of a fork may use it. */
void uvm_abandon(struct uvm *uvm);

int uvm_bind(struct uvm *uvm, u64 address, u32 memory, u64 offset, u64 size, bool writable);
int uvm_unbind(struct uvm *uvm, u64 address, u64 size);

int uvm_add_channel(struct uvm *uvm, u32 channel);
void uvm_remove_channel(struct uvm *uvm, u32 channel);

int uvm_map(struct uvm *uvm, void *cpu, u64 size);
int uvm_migrate(struct uvm *uvm, u64 address, u64 size, bool to_gpu);
int uvm_advise(struct uvm *uvm, u64 address, u64 size, enum backend_advice advice, bool on);

#endif
