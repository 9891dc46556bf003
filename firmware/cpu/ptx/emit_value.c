// SPDX-License-Identifier: MIT
/* Values in the form that their shapes give them, and the nodes that only compute them. */

#include "firmware/cpu/ptx/emit.h"

LLVMTypeRef part_type(struct ptx_emitter *e, const struct value *value)
{
	LLVMTypeRef scalar = scalar_type(e, value->type);

	return value_varies(value) ? LLVMVectorType(scalar, e->g->lanes) : scalar;
}

LLVMValueRef value_home(struct ptx_emitter *e, struct value *value, u32 part)
{
	if (!value->homes[part])
		value->homes[part] = variable(e, part_type(e, value));
	return value->homes[part];
}

LLVMValueRef value_slot(struct ptx_emitter *e, struct value *value, u32 part)
{
	struct value *owner = value_slot_owner(value);

	if (!owner->slots[part])
		owner->slots[part] =
			variable(e, LLVMArrayType2(part_type(e, value), graph_most_gangs(e->g)));
	return element_at(e, part_type(e, value), owner->slots[part], e->gang);
}

static LLVMValueRef value_part(struct ptx_emitter *e, struct value *value, u32 part)
{
	if (!(value->node->block->regions >> e->region & 1))
		return load(e, part_type(e, value), value_slot(e, value, part));
	if (value->node->block == e->block && value->node->decoded.kind != KIND_PHI)
		return value->parts[part];
	return get(e, value_home(e, value, part));
}

LLVMValueRef value_base(struct ptx_emitter *e, struct value *value, u32 lane)
{
	if (!value->shape.bases)
		return NULL;
	return recast(e, value_part(e, value, lane * value->shape.bases / e->g->lanes),
		      integer_type(e, value_bits(value)));
}

static LLVMValueRef base_plus(struct ptx_emitter *e, struct value *value, u32 lane, s64 offset)
{
	LLVMValueRef base =
		value_base(e, value, lane) ?: LLVMConstNull(integer_type(e, value_bits(value)));

	return recast(e, op_with(e, LLVMAdd, base, offset), scalar_type(e, value->type));
}

LLVMValueRef value_lane(struct ptx_emitter *e, struct value *value, u32 lane)
{
	return base_plus(e, value, lane, value->shape.offsets[lane]);
}

LLVMValueRef value_vector(struct ptx_emitter *e, struct value *value)
{
	u32 lanes = e->g->lanes, bases = value->shape.bases;
	LLVMValueRef segments[MAX_BASES], vector;

	if (value_varies(value))
		return value_part(e, value, 0);
	if (lanes == 1)
		return value_lane(e, value, 0);
	if (value_uniform(e->g, value))
		return splat(e, value_lane(e, value, 0), lanes);
	vector = constant_vector(integer_type(e, value_bits(value)), value->shape.offsets, lanes);
	for (u32 i = 0; i < bases; i++)
		segments[i] = splat(e, value_base(e, value, i * lanes / bases), lanes / bases);
	return bases ? op(e, LLVMAdd, concatenate(e, segments, bases), vector) : vector;
}

LLVMValueRef canonical_nan(struct ptx_emitter *e, LLVMValueRef bits)
{
	LLVMValueRef number = recast(e, bits, scalar_type(e, PTX_F32));
	LLVMValueRef nan =
		recast(e, constant_like(recast(e, bits, e->i32), INT32_MAX), element_type(bits));

	return choose(e, LLVMBuildFCmp(e->b, LLVMRealUNO, number, number, ""), nan, bits);
}

LLVMValueRef node_input(struct ptx_emitter *e, const struct node *node, u32 index, int lane)
{
	struct value *value = node->values[index];
	LLVMValueRef input =
		lane == ALL_LANES ? value_vector(e, value) : value_lane(e, value, lane);

	return value->loose && node_observes(node, index) ? canonical_nan(e, input) : input;
}

LLVMValueRef uniform_operand(struct ptx_emitter *e, const struct node *node, u32 operand)
{
	struct value *value = node_value(node, operand);
	LLVMValueRef scalar;

	if (!value)
		return i64(e, insn_atom(&node->insn, operand)->bits);
	if (value_varies(value) || !value_uniform(e->g, value))
		scalar = LLVMBuildExtractElement(e->b, value_vector(e, value),
						 lowest_bit(e, mask_bits(e, e->mask)), "");
	else
		scalar = value_lane(e, value, 0);
	return resize(e, recast(e, scalar, integer_type(e, value_bits(value))), e->i64, false);
}

void node_begin(struct ptx_emitter *e, const struct node *node, int lane)
{
	lower_begin(&e->l, &node->insn, lane == ALL_LANES ? e->g->lanes : 1);
	for_each_input(input, node)
		if (input_index < node->insn.atom_count &&
		    !(node_accesses(node) &&
		      input_index == node->insn.operands[address_operand(node)].first))
			e->l.values[input_index] = node_input(e, node, input_index, lane);
}

void node_end(struct ptx_emitter *e, const struct node *node, u32 part)
{
	if (e->l.rejected)
		insn_fail(e->g->pool, &node->insn);
	for_each_result(result, node) {
		LLVMValueRef value = e->l.values[result_index];

		if (!result->used || part >= value_parts(result))
			continue;
		if (!value)
			insn_fail(e->g->pool, &node->insn);
		result->parts[part] = value_varies(result) ? value : extract(e, value, 0);
		if (result->crosses)
			set(e, value_home(e, result, part), result->parts[part]);
	}
}

static LLVMValueRef canonical_base(struct ptx_emitter *e, struct value *value, u32 lane, s64 bias)
{
	LLVMValueRef bits = recast(e, canonical_nan(e, base_plus(e, value, lane, 0)), e->i32);

	return recast(e, op_with(e, LLVMAdd, bits, bias), scalar_type(e, value->type));
}

/* Constants are shown as such, so that an instruction can choose better code for them. */
static void lower_bases(struct ptx_emitter *e, struct node *node, u32 lane)
{
	struct ptx_atom atoms[3];
	struct ptx_insn insn = node->insn;

	insn.atoms = memcpy(atoms, insn.atoms, insn.atom_count * sizeof(atoms[0]));
	lower_begin(&e->l, &insn, 1);
	for (u32 i = 1; i < insn.atom_count; i++) {
		if (node->values[i] && node->values[i]->loose && node_observes(node, i))
			e->l.values[i] =
				canonical_base(e, node->values[i], lane, node->bias[i - 1]);
		else if (node->values[i])
			e->l.values[i] = base_plus(e, node->values[i], lane, node->bias[i - 1]);
		else
			atoms[i] = integer(node->bias[i - 1]);
	}
	insn.op->lower(&e->l);
	e->l.insn = &node->insn;
}

/* Comparing consecutive numbers with a uniform one gives a run of lanes, which scalars can work
 * out. */
static bool compare_run(struct ptx_emitter *e, const struct node *node)
{
	enum {
		EQ,
		NE,
		LT,
		GE,
		LE,
		GT
	};
	struct ptx_lower *l = &e->l;
	bool swapped, is_signed;
	LLVMValueRef first, limit, distance, bits;
	int relation;

	if (node->algebra != ALG_COMPARE || !e->g->avx512)
		return false;
	swapped = operand_uniform(e->g, node, 1);
	is_signed = ptx_types[node->insn.types[0]].kind == 's';
	if (!operand_uniform(e->g, node, 2 - swapped) || !operand_is_run(e->g, node, 1 + swapped))
		return false;
	node_begin(e, node, 0);
	relation = ptx_pick(l, "eq ne lt ge le gt");
	if (relation < 0 || node->insn.modifier_count > 1)
		return false;
	if (swapped && relation >= LT)
		relation = LT + GT - relation;
	first = ptx_get(l, 1 + swapped, node->insn.types[0]);
	limit = ptx_get(l, 2 - swapped, node->insn.types[0]);
	distance = resize(e, op(e, LLVMSub, limit, first), e->i64, false);
	bits = op(e, LLVMShl,
		  i64(e, relation < LT ? 1 :
			 relation < LE ? ~UINT64_C(0) :
					 ~UINT64_C(1)),
		  op_with(e, LLVMAnd, distance, 63));
	bits = choose(e, compare_with(e, LLVMIntULT, distance, e->g->lanes), bits, i64(e, 0));
	if (relation >= LT)
		bits = choose(e, compare(e, is_signed ? LLVMIntSLT : LLVMIntULT, limit, first),
			      i64(e, UINT64_MAX), bits);
	if (relation == NE || relation == LT || relation == LE)
		bits = LLVMBuildNot(e->b, bits, "");
	l->values[0] = bits_mask(e, bits, e->g->lanes);
	node_end(e, node, 0);
	return true;
}

static const struct value *first_result(const struct node *node)
{
	for_each_result(result, node)
		return result;
	return NULL;
}

static void emit_computation(struct ptx_emitter *e, struct node *node)
{
	const struct value *result = first_result(node);

	if (!result || value_varies(result)) {
		if (compare_run(e, node))
			return;
		node_begin(e, node, ALL_LANES);
		node->insn.op->lower(&e->l);
		node_end(e, node, 0);
		return;
	}
	for (u32 part = 0; part < result->shape.bases; part++) {
		u32 size = e->g->lanes / result->shape.bases, lane = part * size;

		if (node->recipe == RECIPE_BASES) {
			lower_bases(e, node, lane);
		} else {
			if (node->recipe == RECIPE_HIGHEST)
				lane = shape_highest_lane(&node->values[1]->shape, lane, size);
			node_begin(e, node, lane);
			node->insn.op->lower(&e->l);
		}
		node_end(e, node, part);
	}
}

static LLVMValueRef launch_word(struct ptx_emitter *e, LLVMValueRef array, u32 index)
{
	return invariant(e, load(e, e->i32, element_at(e, e->i32, array, i64(e, index))));
}

static LLVMValueRef first_thread(struct ptx_emitter *e)
{
	return op_with(e, LLVMMul, e->gang, e->g->lanes);
}

static LLVMValueRef read_special(struct ptx_emitter *e, enum special special, u32 part)
{
	LLVMValueRef table;

	switch (special) {
	case SPECIAL_THREAD:
		return resize(e, first_thread(e), e->i32, false);
	case SPECIAL_CTAID:
		return load(e, e->i32, element_at(e, e->i32, CONTEXT(e, block_id), i64(e, part)));
	case SPECIAL_NTID:
		return launch_word(e, CONTEXT(e, launch.block), part);
	case SPECIAL_NCTAID:
		return launch_word(e, CONTEXT(e, launch.grid), part);
	case SPECIAL_ENVREG:
		return launch_word(e, CONTEXT(e, launch.envreg), part);
	case SPECIAL_SMID:
		return launch_word(e, CONTEXT(e, sm_id), 0);
	case SPECIAL_NSMID:
		return launch_word(e, CONTEXT(e, launch.sm_count), 0);
	case SPECIAL_DYNAMIC_SMEM:
		return launch_word(e, CONTEXT(e, launch.dynamic_shared), 0);
	case SPECIAL_GRIDID:
		return load(e, e->i64, CONTEXT(e, launch.grid_id));
	case SPECIAL_GLOBALTIMER:
		return ptx_call(&e->l, "ptx_rt_nanoseconds", e->i64, NULL, 0);
	case SPECIAL_WINDOW:
		return e->windows[part];
	case SPECIAL_VARIABLE:
		table = invariant(e, load(e, e->ptr, CONTEXT(e, launch.variables)));
		return invariant(e, load(e, e->i64, element_at(e, e->i64, table, i64(e, part))));
	default:
		return LLVMConstNull(e->i32);
	}
}

static void emit_service(struct ptx_emitter *e, struct node *node)
{
	u32 row = e->g->lanes * sizeof(u64);
	LLVMValueRef rows = ptx_scratch(&e->l, PTX_SERVICE_ARGS * row);

	node_begin(e, node, ALL_LANES);
	for (u32 i = 0; i < PTX_SERVICE_ARGS; i++)
		store(e, offset_by(e, rows, i64(e, i * row)), ptx_get(&e->l, 1 + i, PTX_B64));
	RUNTIME(e, ptx_rt_service, i64(e, node->decoded.mode), first_thread(e),
		mask_bits(e, e->mask), rows, i64(e, e->g->lanes));
	ptx_set(&e->l, PTX_B64, load(e, ptx_llvm_type(&e->l, PTX_B64), rows));
	node_end(e, node, 0);
}

static void emit_barrier(struct ptx_emitter *e, struct node *node)
{
	LLVMValueRef votes;

	if (e->g->fibers)
		emit_isolate(e);
	node_begin(e, node, ALL_LANES);
	votes = count_bits(e, op(e, LLVMAnd, mask_bits(e, ptx_get(&e->l, 2, PTX_PRED)),
				 mask_bits(e, e->mask)));
	if (e->g->fibers)
		set(e, e->tally,
		    RUNTIME(e, ptx_rt_barrier, mask_bits(e, e->mask), uniform_operand(e, node, 0),
			    uniform_operand(e, node, 1), votes,
			    i64(e, node->decoded.mode != BARRIER_ARRIVE)));
	else if (node->decoded.mode < BARRIER_SYNC)
		set(e, e->next_tally, op(e, LLVMAdd, get(e, e->next_tally), votes));
}

static void set_scalar(struct ptx_emitter *e, const struct node *node, LLVMValueRef value)
{
	lower_begin(&e->l, &node->insn, 1);
	e->l.values[0] = value;
	node_end(e, node, 0);
}

void emit_node(struct ptx_emitter *e, struct node *node)
{
	e->scratch_count = 0;
	if (graph_is_watched(e->g))
		emit_watch(e, node);
	switch (node->decoded.kind) {
	case KIND_VALUE:
		if (node_meets(node))
			emit_warp(e, node);
		else
			emit_computation(e, node);
		break;
	case KIND_LOAD:
	case KIND_STORE:
		emit_access(e, node);
		break;
	case KIND_ATOMIC:
		emit_atomic(e, node);
		break;
	case KIND_FENCE:
		LLVMBuildFence(e->b, LLVMAtomicOrderingSequentiallyConsistent,
			       node->decoded.mode == FENCE_COMPILER, "");
		break;
	case KIND_BARRIER:
		emit_barrier(e, node);
		break;
	case KIND_SYNC_WARP ... KIND_ACTIVEMASK:
		emit_warp(e, node);
		break;
	case KIND_TRAP:
		RUNTIME(e, ptx_rt_fault, i64(e, node->decoded.mode),
			op(e, LLVMAdd, first_thread(e), lowest_bit(e, mask_bits(e, e->mask))));
		break;
	case KIND_TEXTURE:
		emit_texture(e, node);
		break;
	case KIND_SERVICE:
		emit_service(e, node);
		break;
	case KIND_SPECIAL:
		set_scalar(e, node, read_special(e, node->decoded.mode, node->insn.atoms[1].bits));
		break;
	case KIND_TALLY:
		set_scalar(e, node, resize(e, get(e, e->tally), e->i32, false));
		break;
	default:
		break;
	}
}
