/* SPDX-License-Identifier: MIT */
/*
 * A loan is memory that is bound, at one address, in contexts that do not own it: a mapping of
 * virtual memory, host memory, or a peer's VRAM. Its terms say who borrows it. Whenever they
 * change, or a context comes or goes, the bindings are brought into line.
 *
 * LOCK_LOANS guards all of this, and each context's space against being replaced. No borrower's own
 * lock is needed, so two contexts can lend to each other from inside theirs.
 */
#ifndef LIBGPU_CORE_LOAN_H
#define LIBGPU_CORE_LOAN_H

#include <gpu/memory.h>

#include "libgpu/backend/backend.h"
#include "libgpu/util/list.h"

struct terms {
	gpu_context *lender; /* NULL for none; its peers borrow too */
	u64 readers, writers; /* a bit for each device; writers are readers too */
};

struct loan {
	u64 address, size; /* first, for virtual.c's tree */
	struct backend_memory *memory; /* NULL unless the loan is open */
	u64 offset;
	void *cpu;
	struct terms terms;
	struct list link, bindings;
};

/* A context's part. */
struct borrower {
	struct list link, bindings;
	unsigned int waiters; /* threads that wait for it, and keep it from leaving */
};

/* Host memory goes to as many borrowers as can take it. Other loans open for all or not at all. */
gpu_status loan_open_locked(struct loan *loan, const struct loan *model);
void loan_close_locked(struct loan *loan);
/* On failure the old terms hold. */
gpu_status loan_change_locked(struct loan *loan, struct terms terms);

static inline gpu_access terms_for_device(const struct terms *terms, unsigned int index)
{
	if (terms->writers >> index & 1)
		return GPU_ACCESS_READ_WRITE;
	return terms->readers >> index & 1 ? GPU_ACCESS_READ : GPU_ACCESS_NONE;
}

gpu_access terms_allow_locked(const struct terms *terms, const gpu_context *context);
/* A context that has @access, @preferred if possible; or NULL. */
gpu_context *terms_find_locked(const struct terms *terms, gpu_access access,
			       gpu_context *preferred);
/* Wait for the work of all who borrow on these terms. The caller holds no lock. */
gpu_status terms_wait(const struct terms *terms);

bool loans_have_several_borrowers(void);

/* The caller of the second does not hold the context's lock, and may not have called the first. */
gpu_status borrower_join(gpu_context *context);
void borrower_leave(gpu_context *context);

/* Bind all that it borrows in @space, and make that the context's. It has no work. */
gpu_status borrower_move(gpu_context *context, struct backend_space *space);

bool device_reaches(const struct backend_device *device, const struct backend_device *peer);
void loans_disown(void);

#endif
