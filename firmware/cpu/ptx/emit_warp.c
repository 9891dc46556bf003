// SPDX-License-Identifier: MIT
/*
 * Instructions in which a warp's lanes exchange values. The gang is a warp here. Unless it can
 * split, every member that will ever come is known to be present. Otherwise that is tested, and if
 * some are elsewhere the run-time library waits for them and brings their operands.
 */
#include "firmware/cpu/ptx/emit.h"

#define WARP 32

struct meeting {
	const struct node *node;
	LLVMValueRef members; /* an i32 if it is uniform, or else a vector */
	LLVMValueRef present; /* an i32 */
};

static LLVMValueRef everywhere(struct ptx_emitter *e, LLVMValueRef value)
{
	return is_vector(value) ? value : splat(e, value, WARP);
}

static LLVMValueRef word_of(struct ptx_emitter *e, LLVMValueRef mask)
{
	return resize(e, mask_bits(e, mask), e->i32, false);
}

static LLVMValueRef row_at(struct ptx_emitter *e, LLVMValueRef rows, u32 row)
{
	return offset_by(e, rows, i64(e, row * sizeof(u64[WARP])));
}

static LLVMTypeRef same_size(struct ptx_emitter *e, LLVMValueRef value)
{
	return integer_type(
		e, LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(e->l.module), element_type(value)));
}

/* Complete @values with those of members in other fibers. */
static void meet(struct ptx_emitter *e, struct meeting *m, LLVMValueRef *values, u32 count)
{
	LLVMValueRef wanted = m->members, live, rows, present, phis[PTX_MAX_MEET_ROWS];
	LLVMBasicBlockRef apart, done;

	m->present = word_of(e, e->mask);
	if (!e->g->splits || !node_meets(m->node))
		return;
	if (is_vector(wanted))
		wanted = reduce_lanes(e, ATOM_OR, false, wanted, e->mask);
	apart = new_block(e);
	done = new_block(e);
	live = load(e, e->i32, element_at(e, e->i32, CONTEXT(e, live), e->gang));
	wanted = op(e, LLVMAnd, op(e, LLVMAnd, wanted, live), LLVMBuildNot(e->b, m->present, ""));
	leave_if(e, compare_with(e, LLVMIntNE, wanted, 0), apart, true);
	present = phi_in(e, done, e->i32);
	phi_take(e, present, m->present);
	for (u32 i = 0; i < count; i++) {
		phis[i] = phi_in(e, done, LLVMTypeOf(values[i]));
		phi_take(e, phis[i], values[i]);
	}
	LLVMBuildBr(e->b, done);

	move_to(e, apart);
	emit_isolate(e);
	rows = ptx_scratch(&e->l, (count + 1) * sizeof(u64[WARP]));
	store(e, rows, resize(e, everywhere(e, m->members), e->i64, false));
	for (u32 i = 0; i < count; i++)
		store(e, row_at(e, rows, i + 1),
		      resize(e, recast(e, values[i], same_size(e, values[i])), e->i64, false));
	phi_take(e, present,
		 resize(e, RUNTIME(e, ptx_rt_meet, mask_bits(e, e->mask), rows, i64(e, count + 1)),
			e->i32, false));
	for (u32 i = 0; i < count; i++) {
		LLVMValueRef row = load(e, LLVMVectorType(e->i64, WARP), row_at(e, rows, i + 1));

		phi_take(e, phis[i],
			 recast(e, resize(e, row, same_size(e, values[i]), false),
				element_type(values[i])));
	}
	go_on_in(e, done);
	m->present = present;
	for (u32 i = 0; i < count; i++)
		values[i] = phis[i];
}

static LLVMValueRef meet_with(struct ptx_emitter *e, struct meeting *m, enum ptx_type type)
{
	LLVMValueRef value = ptx_get(&e->l, 1, type);

	meet(e, m, &value, 1);
	return value;
}

/* Those present that each lane names, in the same form as the members. */
static LLVMValueRef partners(struct ptx_emitter *e, const struct meeting *m)
{
	return op(e, LLVMAnd, m->members,
		  is_vector(m->members) ? splat(e, m->present, WARP) : m->present);
}

static LLVMValueRef permute(struct ptx_emitter *e, LLVMValueRef value, LLVMValueRef from)
{
	LLVMValueRef halves[2], pointers;

	if (LLVMIsConstant(from) && !LLVMIsAConstantExpr(from))
		return LLVMBuildShuffleVector(e->b, value, LLVMGetPoison(LLVMTypeOf(value)), from,
					      "");
	if (!e->g->avx512) {
		pointers = element_at(e, e->i32, spill(e, value), from);
		return intrinsic(e, "llvm.masked.gather",
				 TYPES(LLVMTypeOf(value), LLVMTypeOf(pointers)),
				 VALUES(pointers, LLVMConstInt(e->i32, 4, false),
					LLVMConstAllOnes(e->mask_type), value));
	}
	for (u32 i = 0; i < 2; i++)
		halves[i] = intrinsic(e, "llvm.x86.avx512.vpermi2var.d.512", NULL, 0,
				      VALUES(slice(e, value, 0, 16), slice(e, from, i * 16, 16),
					     slice(e, value, 16, 16)));
	return concatenate(e, halves, 2);
}

static void emit_shuffle(struct ptx_emitter *e, struct meeting *m)
{
	LLVMValueRef value = meet_with(e, m, PTX_B32), lane = ramp(e->i32, 1, WARP), from, valid;
	LLVMValueRef b = op_with(e, LLVMAnd, ptx_get(&e->l, 2, PTX_B32), WARP - 1),
		     c = ptx_get(&e->l, 3, PTX_B32);
	LLVMValueRef segment = op_with(e, LLVMAnd, op_with(e, LLVMLShr, c, 8), WARP - 1);
	LLVMValueRef within = op_with(e, LLVMXor, segment, WARP - 1),
		     first = op(e, LLVMAnd, lane, segment);
	LLVMValueRef limit = op(e, LLVMOr, first, op(e, LLVMAnd, c, within));
	u32 mode = m->node->decoded.mode;

	if (mode == SHUFFLE_IDX)
		from = op(e, LLVMOr, first, op(e, LLVMAnd, b, within));
	else
		from = op(e,
			  mode == SHUFFLE_UP   ? LLVMSub :
			  mode == SHUFFLE_DOWN ? LLVMAdd :
						 LLVMXor,
			  lane, b);
	valid = compare(e, mode == SHUFFLE_UP ? LLVMIntSGE : LLVMIntSLE, from, limit);
	ptx_set_part(&e->l, 0, PTX_B32, permute(e, value, choose(e, valid, from, lane)));
	if (ptx_parts(&e->l, 0) == 2)
		ptx_set_part(&e->l, 1, PTX_PRED, valid);
}

static void emit_vote(struct ptx_emitter *e, struct meeting *m)
{
	LLVMValueRef votes = word_of(e, meet_with(e, m, PTX_PRED)), voters = partners(e, m), all,
		     any;
	u32 mode = m->node->decoded.mode;

	votes = op(e, LLVMAnd, voters, is_vector(voters) ? splat(e, votes, WARP) : votes);
	if (mode == VOTE_BALLOT) {
		ptx_set(&e->l, PTX_B32, everywhere(e, votes));
		return;
	}
	all = compare(e, LLVMIntEQ, votes, voters);
	any = compare_with(e, LLVMIntNE, votes, 0);
	if (mode == VOTE_UNI)
		all = op(e, LLVMOr, all, LLVMBuildNot(e->b, any, ""));
	ptx_set(&e->l, PTX_PRED, everywhere(e, mode == VOTE_ANY ? any : all));
}

/* Show each present lane's value to all, for a match or a reduction with several groups. */
static LLVMValueRef fold_lanes(struct ptx_emitter *e, const struct meeting *m, LLVMValueRef value,
			       bool is_signed)
{
	LLVMValueRef result = variable(e, LLVMVectorType(e->i32, WARP)), values = spill(e, value),
		     bit, theirs, next;
	bool match = m->node->decoded.kind == KIND_MATCH;
	struct lane_loop loop;

	set(e, result,
	    reduction_identity(ramp(e->i32, 0, WARP), match ? ATOM_OR : m->node->decoded.mode,
			       is_signed));
	loop = lanes_begin(e, m->present);
	theirs = splat(
		e,
		load(e, element_type(value), element_at(e, element_type(value), values, loop.lane)),
		WARP);
	bit = splat(e, resize(e, op(e, LLVMShl, i64(e, 1), loop.lane), e->i32, false), WARP);
	bit = op(e, LLVMAnd, bit, everywhere(e, m->members));
	if (match)
		next = choose(e, compare(e, LLVMIntEQ, value, theirs),
			      op(e, LLVMOr, get(e, result), bit), get(e, result));
	else
		next = choose(e, compare_with(e, LLVMIntNE, bit, 0),
			      combine_integers(e, m->node->decoded.mode, is_signed, get(e, result),
					       theirs),
			      get(e, result));
	set(e, result, next);
	lanes_end(e, &loop);
	return get(e, result);
}

static void emit_match(struct ptx_emitter *e, struct meeting *m)
{
	LLVMValueRef value =
		meet_with(e, m, ptx_types[m->node->insn.types[0]].bits == 64 ? PTX_B64 : PTX_B32);
	LLVMValueRef equal = fold_lanes(e, m, value, false), all;

	if (m->node->decoded.mode == VOTE_ALL) {
		all = compare(e, LLVMIntEQ, equal, everywhere(e, partners(e, m)));
		equal = choose(e, all, equal, constant_like(equal, 0));
		if (ptx_parts(&e->l, 0) == 2)
			ptx_set_part(&e->l, 1, PTX_PRED, all);
	}
	ptx_set_part(&e->l, 0, PTX_B32, equal);
}

static void emit_redux(struct ptx_emitter *e, struct meeting *m)
{
	LLVMValueRef value = meet_with(e, m, PTX_B32);
	bool is_signed = m->node->insn.types[0] == PTX_S32;

	if (is_vector(m->members))
		value = fold_lanes(e, m, value, is_signed);
	else
		value = reduce_lanes(e, m->node->decoded.mode, is_signed, value,
				     bits_mask(e, partners(e, m), WARP));
	ptx_set(&e->l, PTX_B32, everywhere(e, value));
}

static void emit_elect(struct ptx_emitter *e, struct meeting *m)
{
	LLVMValueRef leader;

	meet(e, m, NULL, 0);
	leader = everywhere(e, lowest_bit(e, partners(e, m)));
	ptx_set_part(&e->l, 0, PTX_B32, leader);
	if (ptx_parts(&e->l, 0) == 2)
		ptx_set_part(&e->l, 1, PTX_PRED,
			     compare(e, LLVMIntEQ, leader, ramp(e->i32, 1, WARP)));
}

/* Whether all lanes of an input are right, even those that are in another fiber. */
static bool is_complete(const struct graph *g, const struct node *node, u32 index)
{
	const struct ptx_insn *insn = &node->insn;
	const struct value *input = node->values[index];
	const struct ptx_operand *operand = insn->operands;

	if (input->node && (input->node->insn.flags & PTX_OP_WARP))
		return true;
	while (index >= operand->first + operand->count)
		operand++;
	return (insn->flags & PTX_OP_ONE_ADDRESS) && operand->form != PTX_VECTOR &&
	       value_uniform(g, input);
}

static bool has_address(const struct ptx_insn *insn)
{
	return insn->operands[0].form == PTX_ADDRESS || insn->operands[1].form == PTX_ADDRESS;
}

static void emit_collective(struct ptx_emitter *e, struct meeting *m)
{
	LLVMValueRef values[PTX_MAX_MEET_ROWS];
	u32 count = 0, indices[PTX_MAX_MEET_ROWS];

	for_each_input(input, m->node) {
		if (is_complete(e->g, m->node, input_index))
			continue;
		if (count == PTX_MAX_MEET_ROWS - 1)
			insn_fail(e->g->pool, &m->node->insn);
		indices[count] = input_index;
		values[count++] = e->l.values[input_index];
	}
	if (count || has_address(&m->node->insn))
		meet(e, m, values, count);
	for (u32 i = 0; i < count; i++)
		e->l.values[indices[i]] = values[i];
	m->node->insn.op->lower(&e->l);
}

void emit_warp(struct ptx_emitter *e, struct node *node)
{
	struct meeting meeting = { .node = node, .members = LLVMConstAllOnes(e->i32) },
		       *m = &meeting;
	int members = node->decoded.members;

	node_begin(e, node, ALL_LANES);
	if (members >= 0 && operand_uniform(e->g, node, members))
		m->members = resize(e, uniform_operand(e, node, members), e->i32, false);
	else if (members >= 0)
		m->members = ptx_get(&e->l, members, PTX_B32);
	switch (node->decoded.kind) {
	case KIND_SYNC_WARP:
		meet(e, m, NULL, 0);
		break;
	case KIND_SHUFFLE:
		emit_shuffle(e, m);
		break;
	case KIND_VOTE:
		emit_vote(e, m);
		break;
	case KIND_MATCH:
		emit_match(e, m);
		break;
	case KIND_REDUX:
		emit_redux(e, m);
		break;
	case KIND_ELECT:
		emit_elect(e, m);
		break;
	case KIND_ACTIVEMASK:
		ptx_set(&e->l, PTX_B32, everywhere(e, word_of(e, e->mask)));
		break;
	default:
		emit_collective(e, m);
	}
	node_end(e, node, 0);
}
