// SPDX-License-Identifier: MIT
/*
 * Atomics. Only one host thread ever runs a block, so those on shared memory are plain reads and
 * writes. Lanes with one address take their turns in a register and change memory once.
 */
#include <stdio.h>

#include "firmware/cpu/ptx/emit.h"

struct atomic {
	const struct node *node;
	enum ptx_type ptx_type;
	LLVMTypeRef type; /* always an integer */
	u32 mode;
	bool locked, is_float, is_signed;
};

/* The operands of one lane, and of one element of a vector. */
struct operands {
	LLVMValueRef value, swap;
};

static LLVMValueRef apply_float(struct ptx_emitter *e, const struct atomic *a, LLVMValueRef old,
				LLVMValueRef value, bool ftz)
{
	static const char *const names[] = { [ATOM_ADD] = "add.rn",
					     [ATOM_MIN] = "min",
					     [ATOM_MAX] = "max" };
	static const struct ptx_operand operands[] = { { .count = 1 },
						       { .first = 1, .count = 1 },
						       { .first = 2, .count = 1 } };
	struct ptx_atom atom = { .kind = PTX_REGISTER, .type = a->ptx_type },
			atoms[] = { atom, atom, atom };
	struct ptx_lower l = e->l;
	struct ptx_insn insn;
	char opcode[32];

	snprintf(opcode, sizeof(opcode), "%s%s.%s", names[a->mode], ftz ? ".ftz" : "",
		 ptx_types[a->ptx_type].name);
	opcode_parse(e->g->pool, &e->g->opcodes, opcode, strlen(opcode), &insn);
	atoms[0].written = true;
	insn.atoms = atoms;
	insn.operands = operands;
	insn.atom_count = insn.operand_count = ARRAY_SIZE(atoms);
	lower_begin(&l, &insn, 1);
	l.values[1] = recast(e, old, scalar_type(e, a->ptx_type));
	l.values[2] = recast(e, value, scalar_type(e, a->ptx_type));
	insn.op->lower(&l);
	if (!lower_end(&l))
		insn_fail(e->g->pool, &a->node->insn);
	return recast(e, l.values[0], a->type);
}

static LLVMValueRef nan_or(struct ptx_emitter *e, LLVMValueRef bits, LLVMValueRef other)
{
	LLVMValueRef number = recast(e, bits, scalar_type(e, PTX_F64));

	return choose(e, LLVMBuildFCmp(e->b, LLVMRealUNO, number, number, ""), bits, other);
}

/* In global memory only, the card flushes subnormal floats and leaves a double's NaN as it is. */
static LLVMValueRef combine_floats(struct ptx_emitter *e, const struct atomic *a,
				   LLVMValueRef pointer, LLVMValueRef old, LLVMValueRef value)
{
	LLVMValueRef result = apply_float(e, a, old, value, false), global = result, offset;

	if (a->ptx_type == PTX_F32)
		global = apply_float(e, a, old, value, true);
	else if (a->ptx_type == PTX_F64)
		global = nan_or(e, value, nan_or(e, old, result));
	if (a->node->decoded.space == SPACE_GENERIC) {
		offset = LLVMBuildPtrDiff2(e->b, e->i8, pointer, e->window_pointers[SPACE_SHARED],
					   "");
		result = choose(e, compare_with(e, LLVMIntULT, offset, PTX_SHARED_SIZE), result,
				global);
	} else if (a->locked) {
		result = global;
	}
	return a->ptx_type == PTX_F32 ? canonical_nan(e, result) : result;
}

LLVMValueRef combine_integers(struct ptx_emitter *e, u32 mode, bool is_signed, LLVMValueRef a,
			      LLVMValueRef b)
{
	switch (mode) {
	case ATOM_MIN:
	case ATOM_MAX:
		return choose(e, compare(e, is_signed ? LLVMIntSLT : LLVMIntULT, a, b),
			      mode == ATOM_MIN ? a : b, mode == ATOM_MIN ? b : a);
	case ATOM_INC:
		return choose(e, compare(e, LLVMIntUGE, a, b), constant_like(a, 0),
			      op_with(e, LLVMAdd, a, 1));
	case ATOM_DEC:
		a = op_with(e, LLVMSub, a, 1);
		return choose(e, compare(e, LLVMIntUGE, a, b), b, a);
	case ATOM_EXCH:
		return b;
	default:
		return op(e,
			  mode == ATOM_ADD ? LLVMAdd :
			  mode == ATOM_AND ? LLVMAnd :
			  mode == ATOM_OR  ? LLVMOr :
					     LLVMXor,
			  a, b);
	}
}

LLVMValueRef reduction_identity(LLVMValueRef like, u32 mode, bool is_signed)
{
	u64 sign = (u64)is_signed << (LLVMGetIntTypeWidth(element_type(like)) - 1);

	return constant_like(like, mode == ATOM_AND ? UINT64_MAX :
				   mode == ATOM_MIN ? ~sign :
				   mode == ATOM_MAX ? sign :
						      0);
}

LLVMValueRef reduce_lanes(struct ptx_emitter *e, u32 mode, bool is_signed, LLVMValueRef vector,
			  LLVMValueRef mask)
{
	static const char *const names[] = { "add", "min", "max", "and", "or", "xor" };
	const char *sign = mode != ATOM_MIN && mode != ATOM_MAX ? "" : is_signed ? "s" : "u";
	char name[32];

	snprintf(name, sizeof(name), "llvm.vector.reduce.%s%s", sign, names[mode]);
	return intrinsic(
		e, name, TYPES(LLVMTypeOf(vector)),
		VALUES(choose(e, mask, vector, reduction_identity(vector, mode, is_signed))));
}

static LLVMValueRef combine(struct ptx_emitter *e, const struct atomic *a, LLVMValueRef pointer,
			    LLVMValueRef old, struct operands in)
{
	if (a->mode == ATOM_CAS)
		return choose(e, compare(e, LLVMIntEQ, old, in.value), in.swap, old);
	return a->is_float ? combine_floats(e, a, pointer, old, in.value) :
			     combine_integers(e, a->mode, a->is_signed, old, in.value);
}

struct update {
	LLVMValueRef pointer, old;
	LLVMBasicBlockRef again;
};

static struct update update_begin(struct ptx_emitter *e, const struct atomic *a,
				  LLVMValueRef pointer)
{
	struct update update = { .pointer = pointer };

	if (a->locked) {
		update.again = new_block(e);
		go_on_in(e, update.again);
	}
	update.old = LLVMBuildLoad2(e->b, a->type, pointer, "");
	LLVMSetVolatile(update.old, a->locked);
	return update;
}

/* An update that changes nothing is only a read, which spares contended locks and maxima. */
static void update_end(struct ptx_emitter *e, const struct atomic *a, const struct update *update,
		       LLVMValueRef value)
{
	LLVMBasicBlockRef done;
	LLVMValueRef result;

	if (!a->locked) {
		store(e, update->pointer, value);
		return;
	}
	done = new_block(e);
	if (a->ptx_type != PTX_B128)
		leave_if(e, compare(e, LLVMIntEQ, value, update->old), done, false);
	result = LLVMBuildAtomicCmpXchg(e->b, update->pointer, update->old, value,
					LLVMAtomicOrderingSequentiallyConsistent,
					LLVMAtomicOrderingSequentiallyConsistent, false);
	leave_if(e, LLVMBuildNot(e->b, LLVMBuildExtractValue(e->b, result, 1, ""), ""),
		 update->again, true);
	go_on_in(e, done);
}

static LLVMValueRef update_once(struct ptx_emitter *e, const struct atomic *a, LLVMValueRef pointer,
				struct operands in)
{
	struct update update;

	if (a->locked && a->mode == ATOM_ADD && !a->is_float)
		return LLVMBuildAtomicRMW(e->b, LLVMAtomicRMWBinOpAdd, pointer, in.value,
					  LLVMAtomicOrderingSequentiallyConsistent, false);
	update = update_begin(e, a, pointer);
	update_end(e, a, &update, combine(e, a, pointer, update.old, in));
	return update.old;
}

/* An operand as a scalar if it is uniform, or else spilled. */
static LLVMValueRef stage(struct ptx_emitter *e, const struct atomic *a, u32 operand, u32 part)
{
	const struct value *value = a->node->values[a->node->insn.operands[operand].first + part];
	LLVMValueRef all = recast(e, ptx_get_part(&e->l, operand, part, a->ptx_type), a->type);

	return !value || value_uniform(e->g, value) ? extract(e, all, 0) : spill(e, all);
}

static LLVMValueRef of_lane(struct ptx_emitter *e, LLVMTypeRef type, LLVMValueRef staged,
			    LLVMValueRef lane)
{
	return staged && LLVMTypeOf(staged) == e->ptr ?
		       load(e, type, element_at(e, type, staged, lane)) :
		       staged;
}

static struct operands lane_operands(struct ptx_emitter *e, const struct atomic *a,
				     struct operands staged, LLVMValueRef lane)
{
	return (struct operands){ of_lane(e, a->type, staged.value, lane),
				  of_lane(e, a->type, staged.swap, lane) };
}

static void update_together(struct ptx_emitter *e, const struct atomic *a, LLVMValueRef pointer,
			    struct operands staged, LLVMValueRef results)
{
	struct update update = update_begin(e, a, pointer);
	LLVMValueRef current = variable(e, a->type);
	struct lane_loop loop;

	set(e, current, update.old);
	loop = lanes_begin(e, e->mask);
	if (results)
		store(e, element_at(e, a->type, results, loop.lane), get(e, current));
	set(e, current,
	    combine(e, a, pointer, get(e, current), lane_operands(e, a, staged, loop.lane)));
	lanes_end(e, &loop);
	update_end(e, a, &update, get(e, current));
}

static void update_apart(struct ptx_emitter *e, const struct atomic *a, u32 offset,
			 struct operands staged, LLVMValueRef results)
{
	struct spread spread = access_spread(e, a->node);
	LLVMValueRef indices = spill(e, spread.index), pointer, old;
	struct lane_loop loop = lanes_begin(e, e->mask);

	pointer = spread_pointer(e, &spread,
				 of_lane(e, element_type(spread.index), indices, loop.lane));
	old = update_once(e, a, offset_by(e, pointer, i64(e, offset)),
			  lane_operands(e, a, staged, loop.lane));
	if (results)
		store(e, element_at(e, a->type, results, loop.lane), old);
	lanes_end(e, &loop);
}

static void add_later(struct ptx_emitter *e, const struct atomic *a, LLVMValueRef pointer,
		      LLVMValueRef values)
{
	LLVMValueRef mask = pointer ? i64(e, 1) : mask_bits(e, e->mask);

	if (!pointer) {
		struct spread spread = access_spread(e, a->node);

		pointer = spread_pointer(e, &spread, spread.index);
	} else if (is_vector(values)) {
		values = reduce_lanes(e, ATOM_ADD, false, values, e->mask);
	}
	RUNTIME(e, ptx_rt_add_later, mask, spill(e, pointer), spill(e, values));
}

static void emit_element(struct ptx_emitter *e, const struct atomic *a, u32 part)
{
	const struct node *node = a->node;
	u32 operand = address_operand(node) + 1, offset = part * node->step;
	bool wanted = operand == 2 && node->values[part] && node->values[part]->used;
	LLVMTypeRef all = type_like(e->mask, a->type);
	LLVMValueRef pointer = NULL, results;
	struct operands in = {};

	if (access_is_uniform(e->g, node))
		pointer = offset_by(e, access_pointer(e, node, 0), i64(e, offset));
	if (node->deferred) {
		add_later(e, a, pointer, ptx_get(&e->l, operand, a->ptx_type));
		return;
	}
	if (pointer && !wanted && !a->is_float && a->mode <= ATOM_XOR && e->g->lanes > 1) {
		in.value = reduce_lanes(e, a->mode, a->is_signed,
					ptx_get(&e->l, operand, a->ptx_type), e->mask);
		update_once(e, a, pointer, in);
		return;
	}
	in.value = stage(e, a, operand, part);
	in.swap = a->mode == ATOM_CAS ? stage(e, a, operand + 1, part) : NULL;
	results = wanted ? spill(e, LLVMConstNull(all)) : NULL;
	if (!pointer) {
		update_apart(e, a, offset, in, results);
	} else if (e->g->lanes > 1) {
		update_together(e, a, pointer, in, results);
	} else {
		LLVMValueRef old = update_once(e, a, pointer, in);

		if (results)
			store(e, results, old);
	}
	if (results)
		ptx_set_part(&e->l, part, a->ptx_type, load(e, all, results));
}

void emit_atomic(struct ptx_emitter *e, struct node *node)
{
	enum ptx_type type = node->insn.types[0];
	struct atomic atomic = {
		.node = node,
		.ptx_type = type,
		.type = integer_type(e, ptx_types[type].bits),
		.mode = node->decoded.mode,
		.locked = node->decoded.space < SPACE_SHARED,
		.is_float = ptx_types[type].kind == 'f',
		.is_signed = ptx_types[type].kind == 's',
	};

	node_begin(e, node, ALL_LANES);
	if (atomic.locked)
		compiler_fence(e);
	for (u32 part = 0; part < node->insn.operands[address_operand(node) + 1].count; part++)
		emit_element(e, &atomic, part);
	if (atomic.locked)
		compiler_fence(e);
	node_end(e, node, 0);
}
