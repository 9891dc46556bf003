/* SPDX-License-Identifier: MIT */
/* Descriptors that this process holds out to whoever shows their pass. */
#ifndef LIBGPU_CORE_PASS_H
#define LIBGPU_CORE_PASS_H

#include <gpu/memory.h>

#include "libgpu/backend/backend.h"

enum goods_kind {
	GOODS_MEMORY = 1,
	GOODS_EVENT,
};

/* What comes with the descriptor. */
struct goods {
	u64 kind, offset, size, in_host;
	u8 uuid[16];
};

struct offer {
	gpu_pass pass; /* first, for the tree */
	struct goods goods;
	struct backend_memory *memory; /* exported for each taker; or if NULL: */
	int fd;
};

/* Fills in the pass. The offer, and what it names, must last until it is withdrawn. */
gpu_status offer_make(struct offer *offer);
void offer_withdraw(struct offer *offer);

/* Get a new descriptor from the process that made the pass. The caller holds no lock. */
gpu_status pass_redeem(const gpu_pass *pass, enum goods_kind kind, struct goods *goods, int *fd);

int pass_compare(const void *left, const void *right);
void passes_disown(void);

#endif
