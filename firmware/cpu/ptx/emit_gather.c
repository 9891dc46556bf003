// SPDX-License-Identifier: MIT
/*
 * Accesses whose lanes are not known to be near each other. Gathers and scatters are slow, so a
 * test at run time first looks for consecutive or equal addresses in each row of the block, unless
 * they come from loaded data. Lanes that want 16 bytes each read them whole, and are transposed.
 */

#include "firmware/cpu/ptx/access.h"

/* Outside loops, kernels with more nodes than this go without tests at run time. */
#define SMALL_KERNEL 600
#define MIN_SEGMENT 8

/* For what the CPU has no instruction for. */
static void access_each_lane(struct ptx_emitter *e, struct access *a, const struct spread *spread)
{
	LLVMTypeRef vector = type_like(e->mask, a->type), index_type = element_type(spread->index);
	LLVMValueRef indices = spill(e, spread->index), rows[MAX_VECTOR], pointer;
	struct lane_loop loop;

	for (u32 part = 0; part < a->count; part++)
		rows[part] = spill(e, a->is_store ? a->data[part] : LLVMConstNull(vector));
	loop = lanes_begin(e, e->mask);
	pointer = spread_pointer(
		e, spread, load(e, index_type, element_at(e, index_type, indices, loop.lane)));
	for (u32 part = 0; part < a->count; part++) {
		LLVMValueRef own = element_at(e, a->type, rows[part], loop.lane),
			     other = part_pointer(e, a, pointer, part);

		store(e, a->is_store ? other : own, load(e, a->type, a->is_store ? own : other));
	}
	lanes_end(e, &loop);
	for (u32 part = 0; part < a->count && !a->is_store; part++)
		a->data[part] = load(e, vector, rows[part]);
}

/* Exchange the vectors' positions with those of the elements within each row. */
static void transpose(struct ptx_emitter *e, LLVMValueRef *vectors, u32 count)
{
	u32 lanes = e->g->lanes;

	for (u32 stage = 1; stage < count; stage *= 2) {
		LLVMValueRef zipped[MAX_VECTOR];

		for (u32 i = 0; i < count; i++) {
			s64 picks[MAX_LANES];

			for (u32 j = 0; j < lanes; j++)
				picks[j] = j / count * count + i % 2 * count / 2 + j % count / 2 +
					   j % 2 * lanes;
			zipped[i] = shuffle(e, vectors[i / 2], vectors[i / 2 + count / 2], picks,
					    lanes);
		}
		memcpy(vectors, zipped, count * sizeof(zipped[0]));
	}
}

/* Hide a pointer from LLVM, which would turn loads through it into slower extractions. */
static LLVMValueRef opaque(struct ptx_emitter *e, LLVMValueRef pointer)
{
	LLVMTypeRef type = LLVMFunctionType(e->ptr, TYPES(e->ptr), false);

	return LLVMBuildCall2(e->b, type,
			      LLVMGetInlineAsm(type, "", 0, "=r,0", 4, false, false,
					       LLVMInlineAsmDialectATT, false),
			      VALUES(pointer), "");
}

/* Inactive lanes of a load repeat an active one, and those of a store go below shared memory. */
static void lane_pointers(struct ptx_emitter *e, const struct access *a,
			  const struct spread *spread, LLVMValueRef *pointers)
{
	LLVMValueRef all = spread->index, table;
	bool direct = is_all_ones(e->mask) || may_overread(e->g, a);
	u32 lanes = e->g->lanes;

	if (!direct && a->is_store)
		all = choose(
			e, e->mask, spread_pointer(e, spread, all),
			splat(e,
			      offset_by(e, e->window_pointers[SPACE_SHARED], i64(e, -CACHE_LINE)),
			      lanes));
	else if (!direct)
		all = choose(e, e->mask, all,
			     splat(e,
				   LLVMBuildExtractElement(
					   e->b, all, lowest_bit(e, mask_bits(e, e->mask)), ""),
				   lanes));
	if (element_type(all) == e->i64)
		all = spread_pointer(e, spread, all);
	table = direct && LLVMIsConstant(all) ? NULL : opaque(e, spill(e, all));
	for (u32 i = 0; i < lanes; i++) {
		LLVMValueRef one =
			table ? load(e, element_type(all),
				     element_at(e, element_type(all), table, i64(e, i))) :
				extract(e, all, i);

		pointers[i] = element_type(all) == e->ptr ? one : spread_pointer(e, spread, one);
	}
}

static void access_rows(struct ptx_emitter *e, struct access *a, const struct spread *spread)
{
	LLVMValueRef pointers[MAX_LANES] = {}, rows[MAX_VECTOR][MAX_LANES];
	LLVMTypeRef row = LLVMVectorType(a->type, a->count);
	u32 lanes = e->g->lanes;

	lane_pointers(e, a, spread, pointers);
	if (a->is_store)
		transpose(e, a->data, a->count);
	for (u32 i = 0; i < lanes; i++) {
		if (a->is_store)
			store(e, pointers[i],
			      slice(e, a->data[i % a->count], i / a->count * a->count, a->count));
		else
			rows[i % a->count][i / a->count] = load(e, row, pointers[i]);
	}
	if (a->is_store)
		return;
	for (u32 part = 0; part < a->count; part++)
		a->data[part] = concatenate(e, rows[part], lanes / a->count);
	transpose(e, a->data, a->count);
}

static void access_scalars(struct ptx_emitter *e, struct access *a, const struct spread *spread)
{
	LLVMValueRef pointers[MAX_LANES] = {};

	lane_pointers(e, a, spread, pointers);
	for (u32 part = 0; part < a->count; part++) {
		if (!a->is_store)
			a->data[part] = LLVMGetPoison(type_like(e->mask, a->type));
		for (u32 i = 0; i < e->g->lanes; i++) {
			LLVMValueRef pointer = part_pointer(e, a, pointers[i], part);

			if (a->is_store)
				store(e, pointer, extract(e, a->data[part], i));
			else
				a->data[part] = LLVMBuildInsertElement(e->b, a->data[part],
								       load(e, a->type, pointer),
								       i64(e, i), "");
		}
	}
}

static void access_words(struct ptx_emitter *e, struct access *a, struct spread spread)
{
	LLVMValueRef base = spread.base, align = LLVMConstInt(e->i32, 1, false);
	LLVMTypeRef vector = type_like(e->mask, a->type);

	for (u32 part = 0; part < a->count; part++) {
		LLVMValueRef pointers;

		spread.base = part_pointer(e, a, base, part);
		pointers = spread_pointer(e, &spread, spread.index);
		if (a->is_store)
			intrinsic(e, "llvm.masked.scatter", TYPES(vector, LLVMTypeOf(pointers)),
				  VALUES(a->data[part], pointers, align, e->mask));
		else
			a->data[part] = intrinsic(
				e, "llvm.masked.gather", TYPES(vector, LLVMTypeOf(pointers)),
				VALUES(pointers, align, e->mask, LLVMConstNull(vector)));
	}
}

/* Gather the aligned word around each element, which cannot be on another page. */
static void load_narrow(struct ptx_emitter *e, struct access *a, struct spread spread)
{
	LLVMValueRef skew = op_with(e, LLVMAnd, LLVMBuildPtrToInt(e->b, spread.base, e->i64, ""),
				    3),
		     within;
	struct access word = { .node = a->node, .type = e->i32, .size = 4, .count = 1 };
	u32 shift = 2 - __builtin_ctz(spread.scale);

	within = op_with(e, LLVMMul, op_with(e, LLVMAnd, spread.index, (1 << shift) - 1),
			 spread.scale);
	within = op(e, LLVMAdd, within,
		    splat(e, resize(e, skew, element_type(within), false), e->g->lanes));
	spread.base = offset_by(e, spread.base, LLVMBuildNeg(e->b, skew, ""));
	if (element_type(within) == e->i64) {
		spread.index = op(e, LLVMAdd, op_with(e, LLVMAnd, spread.index, -4),
				  op_with(e, LLVMAnd, within, 4));
	} else {
		spread.index =
			op_with(e, spread.is_signed ? LLVMAShr : LLVMLShr, spread.index, shift);
		spread.index = op(e, LLVMAdd, spread.index, op_with(e, LLVMLShr, within, 2));
		spread.is_signed |= shift > 1;
		spread.scale = 4;
	}
	access_words(e, &word, spread);
	within = op_with(e, LLVMShl, op_with(e, LLVMAnd, resize(e, within, e->i32, false), 3), 3);
	a->data[0] = resize(e, op(e, LLVMLShr, word.data[0], within), a->type, false);
}

static void access_scattered(struct ptx_emitter *e, struct access *a, const struct spread *spread);

/* Elements that make up a word or two are moved as one. */
static void access_packed(struct ptx_emitter *e, struct access *a, const struct spread *spread)
{
	LLVMTypeRef element = integer_type(e, a->size * 8);
	struct access whole = *a;

	whole.size = a->size * a->count;
	whole.type = integer_type(e, whole.size * 8);
	whole.count = 1;
	whole.data[0] = LLVMConstNull(type_like(e->mask, whole.type));
	for (u32 part = 0; part < a->count && a->is_store; part++)
		whole.data[0] =
			op(e, LLVMOr, whole.data[0],
			   op_with(e, LLVMShl,
				   resize(e, recast(e, a->data[part], element), whole.type, false),
				   part * a->size * 8));
	access_scattered(e, &whole, spread);
	for (u32 part = 0; part < a->count && !a->is_store; part++)
		a->data[part] =
			recast(e,
			       resize(e, op_with(e, LLVMLShr, whole.data[0], part * a->size * 8),
				      element, false),
			       a->type);
}

static void access_scattered(struct ptx_emitter *e, struct access *a, const struct spread *spread)
{
	u32 row = a->count > 1 && a->node->step == a->size ? a->size * a->count : 0;
	bool known =
		LLVMIsConstant(spread->index) && (is_all_ones(e->mask) || may_overread(e->g, a));
	bool is_word = a->size == 4 || a->size == 8;

	if (row == ROW_BYTES)
		access_rows(e, a, spread);
	else if (row == 4 || row == 8)
		access_packed(e, a, spread);
	else if (known)
		access_scalars(e, a, spread);
	else if (a->size < 4 && !a->is_store && a->count == 1 && spread->scale <= 2)
		load_narrow(e, a, *spread);
	else if (is_word && (!a->is_store || e->g->avx512))
		access_words(e, a, *spread);
	else
		access_each_lane(e, a, spread);
}

/* Whether each active lane's index is that of its segment's first, plus @step for each lane
 * between. */
static LLVMValueRef in_step(struct ptx_emitter *e, const struct spread *spread, u32 segment,
			    u32 step)
{
	s64 firsts[MAX_LANES] = {}, steps[MAX_LANES] = {};
	LLVMValueRef first, differ;
	u32 lanes = e->g->lanes;

	for (u32 i = 0; i < lanes; i++) {
		firsts[i] = i & -segment;
		steps[i] = i % segment * step;
	}
	first = shuffle(e, spread->index, NULL, firsts, lanes);
	differ = compare(e, LLVMIntNE, spread->index,
			 op(e, LLVMAdd, first, constant_vector(element_type(first), steps, lanes)));
	differ = any_lane(e, op(e, LLVMAnd, e->mask, differ));
	for (u32 i = 0; i < lanes && step && element_type(first) == e->i32; i += segment)
		differ = op(e, LLVMOr, differ,
			    compare_with(e, spread->is_signed ? LLVMIntSGT : LLVMIntUGT,
					 extract(e, spread->index, i),
					 (spread->is_signed ? INT32_MAX : UINT32_MAX) -
						 segment * step));
	return LLVMBuildNot(e->b, differ, "");
}

static void access_segments(struct ptx_emitter *e, struct access *a, const struct spread *spread,
			    u32 segment, bool equal)
{
	LLVMValueRef loaded[MAX_VECTOR][MAX_LANES / MIN_SEGMENT], out[MAX_VECTOR];
	struct access one = *a;
	s64 offsets[MAX_LANES];

	one.count = a->grouped ? 1 : a->count;
	for (u32 i = 0; i < e->g->lanes; i++)
		offsets[i] = i % segment * one.count * a->size;
	for (u32 first = 0; first < e->g->lanes; first += segment) {
		struct chunk chunk = { .first = first,
				       .lanes = segment,
				       .span = segment * one.count };
		LLVMValueRef pointer = spread_pointer(e, spread, extract(e, spread->index, first));
		LLVMValueRef mask = slice(e, e->mask, first, segment);

		if (!equal)
			prefetch_ahead(e, a, pointer, chunk.span * a->size);
		else if (segment < e->g->lanes)
			pointer = choose(e, any_lane(e, mask), pointer,
					 e->window_pointers[SPACE_SHARED]);
		if (a->is_store) {
			store_span(e, a, offsets, &chunk, pointer, mask);
			continue;
		}
		for (u32 part = 0; part < a->count; part++) {
			if (equal)
				out[part] = splat(
					e, load(e, a->type, part_pointer(e, a, pointer, part)),
					segment);
			else if (!part || a->grouped)
				load_span(e, &one, offsets, &chunk,
					  part_pointer(e, a, pointer, part), mask, &out[part]);
			loaded[part][first / segment] = out[part];
		}
	}
	for (u32 part = 0; part < a->count && !a->is_store; part++)
		a->data[part] = concatenate(e, loaded[part], e->g->lanes / segment);
}

static void access_tested(struct ptx_emitter *e, struct access *a, const struct spread *spread,
			  u32 step)
{
	const u32 *block = e->g->variant.block;
	u32 segment = e->g->lanes, row = block[0] & -block[0];
	struct paths paths = paths_begin(e, a);

	if (e->g->threads != block[0] && row >= MIN_SEGMENT)
		segment = min_u64(segment, row);

	for (u32 equal = 0; equal <= !a->is_store; equal++) {
		LLVMBasicBlockRef other = new_block(e);

		leave_if(e, LLVMBuildNot(e->b, in_step(e, spread, segment, equal ? 0 : step), ""),
			 other, false);
		access_segments(e, a, spread, segment, equal);
		paths_next(e, a, &paths, other);
	}
	access_scattered(e, a, spread);
	paths_next(e, a, &paths, paths.done);
}

void access_apart(struct ptx_emitter *e, struct access *a, bool dense)
{
	const struct node *node = a->node;
	struct spread spread = access_spread(e, node);
	u32 bytes = a->grouped ? a->size : a->size * a->count, scale = node->scale ?: 1;

	/* Lane 0 steers the tests even when it is inactive and so undefined. */
	if (!LLVMIsConstant(spread.index) && !spread.scattered)
		spread.index = LLVMBuildFreeze(e->b, spread.index, "");
	if (dense && !spread.scattered && bytes % scale == 0 &&
	    !(a->grouped && node_varying_address(node)->strided) &&
	    (node->block->loop || e->g->node_count < SMALL_KERNEL))
		access_tested(e, a, &spread, bytes / scale);
	else
		access_scattered(e, a, &spread);
}
