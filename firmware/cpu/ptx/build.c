// SPDX-License-Identifier: MIT
/* Shorthand for building LLVM IR. */
#include "firmware/cpu/ptx/emit.h"

#define MAX_SHUFFLE_DEPTH 16

#define MAX_ELEMENTS 512

LLVMTypeRef integer_type(struct ptx_emitter *e, u32 bits)
{
	return LLVMIntTypeInContext(e->l.context, bits);
}

LLVMTypeRef scalar_type(struct ptx_emitter *e, enum ptx_type type)
{
	if (type == PTX_F32)
		return LLVMFloatTypeInContext(e->l.context);
	return type == PTX_F64 ? LLVMDoubleTypeInContext(e->l.context) :
				 integer_type(e, ptx_types[type].bits);
}

LLVMTypeRef type_like(LLVMValueRef value, LLVMTypeRef scalar)
{
	return is_vector(value) ? LLVMVectorType(scalar, LLVMGetVectorSize(LLVMTypeOf(value))) :
				  scalar;
}

LLVMValueRef constant_vector(LLVMTypeRef type, const s64 *values, u32 count)
{
	LLVMValueRef elements[MAX_ELEMENTS];

	for (u32 i = 0; i < count; i++)
		elements[i] = LLVMConstInt(type, values[i], true);
	return LLVMConstVector(elements, count);
}

static LLVMValueRef series(LLVMTypeRef type, u64 first, u64 step, u32 count)
{
	s64 values[MAX_ELEMENTS];

	for (u32 i = 0; i < count; i++)
		values[i] = first + i * step;
	return constant_vector(type, values, count);
}

LLVMValueRef ramp(LLVMTypeRef type, s64 step, u32 count)
{
	return series(type, 0, step, count);
}

LLVMValueRef constant_like(LLVMValueRef value, u64 bits)
{
	if (!is_vector(value))
		return LLVMConstInt(LLVMTypeOf(value), bits, true);
	return series(element_type(value), bits, 0, LLVMGetVectorSize(LLVMTypeOf(value)));
}

LLVMValueRef op_with(struct ptx_emitter *e, LLVMOpcode opcode, LLVMValueRef a, u64 bits)
{
	return opcode == LLVMAdd && !bits ? a : op(e, opcode, a, constant_like(a, bits));
}

LLVMValueRef compare_with(struct ptx_emitter *e, LLVMIntPredicate predicate, LLVMValueRef a,
			  u64 bits)
{
	return compare(e, predicate, a, constant_like(a, bits));
}

LLVMValueRef resize(struct ptx_emitter *e, LLVMValueRef value, LLVMTypeRef scalar, bool is_signed)
{
	return LLVMBuildIntCast2(e->b, value, type_like(value, scalar), is_signed, "");
}

LLVMValueRef recast(struct ptx_emitter *e, LLVMValueRef value, LLVMTypeRef scalar)
{
	return LLVMBuildBitCast(e->b, value, type_like(value, scalar), "");
}

LLVMValueRef splat(struct ptx_emitter *e, LLVMValueRef scalar, u32 count)
{
	LLVMValueRef empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), count));

	return LLVMBuildShuffleVector(e->b,
				      LLVMBuildInsertElement(e->b, empty, scalar, i64(e, 0), ""),
				      empty, LLVMConstNull(LLVMVectorType(e->i32, count)), "");
}

/* Follow element *@index of @vector back through one shuffle. NULL if it comes from no vector. */
static LLVMValueRef shuffled_from(LLVMValueRef vector, s64 *index)
{
	s64 width;

	if (!LLVMIsAShuffleVectorInst(vector))
		return NULL;
	width = LLVMGetVectorSize(LLVMTypeOf(LLVMGetOperand(vector, 0)));
	*index = LLVMGetMaskValue(vector, *index);
	if (*index < 0)
		return NULL;
	vector = LLVMGetOperand(vector, *index / width);
	*index %= width;
	return vector;
}

/* Whether element @lane of @vector is, through shuffles, that element of @origin. */
static bool stays_in_place(LLVMValueRef vector, u32 lane, LLVMValueRef origin)
{
	s64 index = lane;

	for (u32 depth = 0; vector && vector != origin && depth < MAX_SHUFFLE_DEPTH; depth++)
		vector = shuffled_from(vector, &index);
	return vector == origin && index == lane;
}

/* A copy of vectors parts them into lanes and joins them again, which LLVM does not see through. */
static LLVMValueRef undo_shuffles(LLVMValueRef vector)
{
	u32 count = LLVMGetVectorSize(LLVMTypeOf(vector)), lane = 0;
	LLVMValueRef origin = vector;
	s64 index = 0;

	for (u32 depth = 0; origin && LLVMIsAShuffleVectorInst(origin); depth++)
		origin = depth < MAX_SHUFFLE_DEPTH ? shuffled_from(origin, &index) : NULL;
	if (!origin || LLVMTypeOf(origin) != LLVMTypeOf(vector))
		return vector;
	while (lane < count && stays_in_place(vector, lane, origin))
		lane++;
	return lane == count ? origin : vector;
}

LLVMValueRef shuffle(struct ptx_emitter *e, LLVMValueRef a, LLVMValueRef b, const s64 *picks,
		     u32 count)
{
	return undo_shuffles(LLVMBuildShuffleVector(e->b, a, b ?: LLVMConstNull(LLVMTypeOf(a)),
						    constant_vector(e->i32, picks, count), ""));
}

LLVMValueRef slice(struct ptx_emitter *e, LLVMValueRef vector, u32 first, u32 count)
{
	if (count == LLVMGetVectorSize(LLVMTypeOf(vector)))
		return vector;
	return undo_shuffles(LLVMBuildShuffleVector(e->b, vector, LLVMGetPoison(LLVMTypeOf(vector)),
						    series(e->i32, first, 1, count), ""));
}

LLVMValueRef concatenate(struct ptx_emitter *e, LLVMValueRef *vectors, u32 count)
{
	for (; count > 1; count /= 2) {
		LLVMValueRef all = ramp(e->i32, 1, 2 * LLVMGetVectorSize(LLVMTypeOf(vectors[0])));

		for (u32 i = 0; i < count / 2; i++)
			vectors[i] = LLVMBuildShuffleVector(e->b, vectors[2 * i],
							    vectors[2 * i + 1], all, "");
	}
	return vectors[0];
}

LLVMValueRef extract(struct ptx_emitter *e, LLVMValueRef vector, u32 lane)
{
	return is_vector(vector) ? LLVMBuildExtractElement(e->b, vector, i64(e, lane), "") : vector;
}

static LLVMValueRef packed(struct ptx_emitter *e, LLVMValueRef mask)
{
	if (!is_vector(mask))
		return mask;
	return LLVMBuildBitCast(e->b, mask, integer_type(e, LLVMGetVectorSize(LLVMTypeOf(mask))),
				"");
}

LLVMValueRef mask_bits(struct ptx_emitter *e, LLVMValueRef mask)
{
	return resize(e, packed(e, mask), e->i64, false);
}

LLVMValueRef bits_mask(struct ptx_emitter *e, LLVMValueRef bits, u32 count)
{
	return LLVMBuildBitCast(e->b, resize(e, bits, integer_type(e, count), false),
				LLVMVectorType(e->i1, count), "");
}

LLVMValueRef any_lane(struct ptx_emitter *e, LLVMValueRef mask)
{
	return compare_with(e, LLVMIntNE, packed(e, mask), 0);
}

bool is_all_ones(LLVMValueRef mask)
{
	return mask == LLVMConstAllOnes(LLVMTypeOf(mask));
}

LLVMValueRef element_at(struct ptx_emitter *e, LLVMTypeRef type, LLVMValueRef array,
			LLVMValueRef index)
{
	return LLVMBuildGEP2(e->b, type, array, &index, 1, "");
}

LLVMValueRef offset_by(struct ptx_emitter *e, LLVMValueRef pointer, LLVMValueRef bytes)
{
	return !is_vector(bytes) && LLVMIsNull(bytes) ? pointer :
							element_at(e, e->i8, pointer, bytes);
}

LLVMValueRef load(struct ptx_emitter *e, LLVMTypeRef type, LLVMValueRef pointer)
{
	LLVMValueRef value = LLVMBuildLoad2(e->b, type, pointer, "");

	LLVMSetAlignment(value, 1);
	return value;
}

LLVMValueRef store(struct ptx_emitter *e, LLVMValueRef pointer, LLVMValueRef value)
{
	LLVMValueRef insn = LLVMBuildStore(e->b, value, pointer);

	LLVMSetAlignment(insn, 1);
	return insn;
}

static void annotate(struct ptx_emitter *e, LLVMValueRef insn, const char *kind,
		     LLVMMetadataRef *items, u32 count)
{
	LLVMSetMetadata(insn, LLVMGetMDKindIDInContext(e->l.context, kind, strlen(kind)),
			LLVMMetadataAsValue(e->l.context,
					    LLVMMDNodeInContext2(e->l.context, items, count)));
}

LLVMValueRef invariant(struct ptx_emitter *e, LLVMValueRef value)
{
	annotate(e, value, "invariant.load", NULL, 0);
	return value;
}

LLVMValueRef variable(struct ptx_emitter *e, LLVMTypeRef type)
{
	LLVMValueRef place = LLVMBuildAlloca(e->entry, type, "");

	LLVMSetAlignment(place, min_u64(LLVMGetAlignment(place), 64));
	return place;
}

LLVMValueRef ptx_scratch(struct ptx_lower *l, u32 size)
{
	struct ptx_emitter *e = l->emitter;
	LLVMTypeRef type = LLVMArrayType2(LLVMInt8TypeInContext(l->context), size);
	LLVMValueRef place;
	u64 key;

	if (!e)
		return LLVMBuildAlloca(l->builder, type, "");
	key = (u64)e->scratch_count++ << 32 | size;
	place = map_get(&e->scratch, key, NULL, 0);
	if (!place) {
		place = LLVMBuildAlloca(e->entry, type, "");
		LLVMSetAlignment(place, 64);
		map_put(e->g->pool, &e->scratch, key, NULL, 0, place);
	}
	return place;
}

LLVMValueRef spill(struct ptx_emitter *e, LLVMValueRef value)
{
	LLVMValueRef place = ptx_scratch(
		&e->l, LLVMABISizeOfType(LLVMGetModuleDataLayout(e->l.module), LLVMTypeOf(value)));

	store(e, place, value);
	return place;
}

void compiler_fence(struct ptx_emitter *e)
{
	LLVMBuildFence(e->b, LLVMAtomicOrderingSequentiallyConsistent, true, "");
}

LLVMBasicBlockRef new_block(struct ptx_emitter *e)
{
	return LLVMAppendBasicBlockInContext(e->l.context, e->function, "");
}

void go_on_in(struct ptx_emitter *e, LLVMBasicBlockRef to)
{
	LLVMBuildBr(e->b, to);
	move_to(e, to);
}

LLVMValueRef phi_in(struct ptx_emitter *e, LLVMBasicBlockRef block, LLVMTypeRef type)
{
	LLVMBasicBlockRef current = LLVMGetInsertBlock(e->b);
	LLVMValueRef phi;

	move_to(e, block);
	phi = LLVMBuildPhi(e->b, type, "");
	move_to(e, current);
	return phi;
}

void phi_take(struct ptx_emitter *e, LLVMValueRef phi, LLVMValueRef value)
{
	LLVMAddIncoming(phi, &value, &(LLVMBasicBlockRef){ LLVMGetInsertBlock(e->b) }, 1);
}

void leave_if(struct ptx_emitter *e, LLVMValueRef condition, LLVMBasicBlockRef to, bool rare)
{
	LLVMBasicBlockRef rest = new_block(e);
	LLVMValueRef branch = LLVMBuildCondBr(e->b, condition, to, rest);

	if (rare)
		annotate(e, branch, "prof",
			 LIST(LLVMMetadataRef,
			      LLVMMDStringInContext2(e->l.context, "branch_weights", 14),
			      LLVMValueAsMetadata(LLVMConstInt(e->i32, 1, false)),
			      LLVMValueAsMetadata(LLVMConstInt(e->i32, 1000, false))));
	move_to(e, rest);
}

LLVMValueRef intrinsic(struct ptx_emitter *e, const char *name, LLVMTypeRef *types, u32 type_count,
		       LLVMValueRef *args, u32 count)
{
	LLVMValueRef function = LLVMGetIntrinsicDeclaration(
		e->l.module, LLVMLookupIntrinsicID(name, strlen(name)), types, type_count);

	return LLVMBuildCall2(e->b, LLVMGlobalGetValueType(function), function, args, count, "");
}

LLVMValueRef count_bits(struct ptx_emitter *e, LLVMValueRef bits)
{
	return intrinsic(e, "llvm.ctpop", TYPES(LLVMTypeOf(bits)), VALUES(bits));
}

LLVMValueRef lowest_bit(struct ptx_emitter *e, LLVMValueRef bits)
{
	return intrinsic(e, "llvm.cttz", TYPES(LLVMTypeOf(bits)),
			 VALUES(bits, LLVMConstNull(e->i1)));
}

struct lane_loop lanes_begin(struct ptx_emitter *e, LLVMValueRef mask)
{
	struct lane_loop loop = { .head = new_block(e) };

	loop.rest = phi_in(e, loop.head, e->i64);
	phi_take(e, loop.rest, mask_bits(e, mask));
	go_on_in(e, loop.head);
	loop.lane = e->g->lanes == 1 ? i64(e, 0) : lowest_bit(e, loop.rest);
	return loop;
}

void lanes_end(struct ptx_emitter *e, const struct lane_loop *loop)
{
	LLVMValueRef rest = loop->rest;

	if (e->g->lanes == 1)
		return;
	rest = op(e, LLVMAnd, rest, op_with(e, LLVMSub, rest, 1));
	phi_take(e, loop->rest, rest);
	leave_if(e, compare_with(e, LLVMIntNE, rest, 0), loop->head, false);
}
