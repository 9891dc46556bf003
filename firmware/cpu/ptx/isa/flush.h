/* SPDX-License-Identifier: MIT */
/* Leaving .ftz to the CPU, for a whole kernel. */
#ifndef FIRMWARE_CPU_PTX_ISA_FLUSH_H
#define FIRMWARE_CPU_PTX_ISA_FLUSH_H

#include "firmware/cpu/ptx/lower.h"

/* A kernel is to flush if its instructions' votes, ORed, are exactly FLUSH_FOR. */
enum flush_vote {
	FLUSH_INDIFFERENT,
	FLUSH_FOR,
	FLUSH_AGAINST
};

enum flush_vote isa_flush_vote(const struct ptx_insn *insn);
/* Switch the CPU's mode. Arithmetic may move across this, so it must be in a function apart. */
void isa_set_flushing(struct ptx_lower *l, bool flushing);

#endif
