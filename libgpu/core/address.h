/* SPDX-License-Identifier: MIT */
/*
 * The process's reservation: PROT_NONE pages that stand for user memory on every device, so that
 * a pointer means one thing to the CPU and to all GPUs. CPU views of GPU-only memory lie here too.
 */
#ifndef LIBGPU_CORE_ADDRESS_H
#define LIBGPU_CORE_ADDRESS_H

#include "libgpu/util/range.h"

/* Whole huge pages, or NULL with a message. */
struct range *address_alloc(u64 size);

/* @mapped says that something was mapped over the range. */
void address_free(struct range *range, bool mapped);

bool address_is_reserved(const void *pointer);

/* Where kernels see shared and local memory. Valid once any address has been allocated. */
u64 address_shared_window(void);
u64 address_local_window(void);

void addresses_disown(void);

#endif
