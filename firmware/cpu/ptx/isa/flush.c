// SPDX-License-Identifier: MIT
/*
 * Flushing operands and results for .ftz makes a multiply-add a dozen instructions, and nvcc's
 * --use_fast_math puts .ftz everywhere. x86 has a mode that flushes just as the card does, at no
 * cost, but for all instructions and for doubles too. A kernel runs in it if nothing objects.
 */
#include "firmware/cpu/ptx/isa/flush.h"

#include "firmware/cpu/ptx/isa/number.h"
#include "firmware/cpu/ptx/source.h"

static bool only_moves(const struct ptx_insn *insn)
{
	const char *name = insn->op->name;

	if (!insn->op->lower)
		return strcmp(name, "atom") != 0 && strcmp(name, "red") != 0;
	return !strcmp(name, "mov") || insn->op->lower == isa_selp ||
	       insn->op->lower == isa_copysign;
}

/* An f16 is never subnormal as a float, and the CPU's conversions to and from it ignore the mode.
 */
static bool objects(const struct ptx_insn *insn)
{
	const u64 wide = IEEE_TYPES | BF16_TYPES | TYPE(TF32);
	u64 types = 0;

	for (u32 i = 0; i < insn->type_count; i++)
		types |= UINT64_C(1) << insn->types[i];
	if (!(types & wide) || only_moves(insn))
		return false;
	if (insn->op->lower == isa_cvt) {
		if (!type_in(insn->types[1], wide))
			return false;
		if (type_in(insn->types[0], F16_TYPES))
			return !insn_has(insn, "rn");
	}
	if ((types & wide) != TYPE(F32))
		return true;
	/* Atomics flush in global memory. tanh passes a subnormal number on without computing. */
	return !insn_has(insn, "ftz") && !insn_has(insn, "global") &&
	       strcmp(insn->op->name, "tanh") != 0;
}

enum flush_vote isa_flush_vote(const struct ptx_insn *insn)
{
	if (!insn->op)
		return FLUSH_INDIFFERENT;
	if (objects(insn))
		return FLUSH_AGAINST;
	return insn->types[0] == PTX_F32 && insn_has(insn, "ftz") ? FLUSH_FOR : FLUSH_INDIFFERENT;
}

void isa_set_flushing(struct ptx_lower *l, bool flushing)
{
	ir_value word = number_control_word(l, flushing, ROUND_NEAREST);

	ir_call(l, "llvm.x86.sse.ldmxcsr", word);
}
