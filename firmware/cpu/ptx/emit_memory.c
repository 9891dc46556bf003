// SPDX-License-Identifier: MIT
/*
 * Loads and stores. The best form that the address's shape allows is used:
 *  - uniform: one scalar access;
 *  - affine: the gang is cut into chunks, each of which is a broadcast, or a masked vector access
 *    to the span of memory that its lanes touch and a constant shuffle;
 *  - otherwise a gather or a scatter (emit_gather.c).
 *
 * A global address is confined by one AND on its base. Shared, local and parameter addresses are
 * signed 32-bit offsets from a window in the arena. What is added afterwards fits in the guard.
 */
#include "firmware/cpu/ptx/access.h"

#define MAX_SPAN 512
#define MIN_CHUNK 4
#define MAX_DISPLACEMENT (1 << 24)

/* How far ahead memory is asked for: in turns of a loop or blocks with rows, or else in bytes. */
#define PREFETCH_TURNS 4
#define PREFETCH_BYTES 2048
/* Each in a loop keeps an address from turn to turn, and an unrolled kernel may have thousands. */
#define MAX_PREFETCHES 128

static bool is_windowed(const struct node *node)
{
	return node->decoded.space >= SPACE_SHARED;
}

static LLVMValueRef confine(struct ptx_emitter *e, enum space space, LLVMValueRef address)
{
	if (space >= SPACE_SHARED)
		return offset_by(e, e->window_pointers[space],
				 resize(e, resize(e, address, e->i32, false), e->i64, true));
	return offset_by(e, e->arena, op_with(e, LLVMAnd, address, PTX_ARENA_MASK));
}

LLVMValueRef ptx_pointer(struct ptx_lower *l, LLVMValueRef address)
{
	u32 read = l->modifiers_read;
	enum space space;

	l->modifiers_read = 0;
	space = lower_space(l);
	l->modifiers_read |= read;
	if (!l->emitter)
		return LLVMGetUndef(type_like(address, LLVMPointerTypeInContext(l->context, 0)));
	return confine(l->emitter, space, address);
}

static bool is_within(s64 offset, s64 limit)
{
	return offset > -limit && offset < limit;
}

/* The pointer for a segment's base plus *@offset, less what is left in *@offset for later. */
static LLVMValueRef base_pointer(struct ptx_emitter *e, const struct node *node, u32 lane,
				 s64 *offset, s64 limit)
{
	u32 operand = address_operand(node);
	LLVMValueRef base = value_base(e, node_value(node, operand), lane) ?: i64(e, 0);

	*offset = (u64)*offset + node->insn.operands[operand].offset;
	if (!is_within(*offset, limit)) {
		base = op_with(e, LLVMAdd, base, *offset);
		*offset = 0;
	}
	return confine(e, node->decoded.space, base);
}

static LLVMValueRef pointer_at(struct ptx_emitter *e, const struct node *node, u32 lane, s64 offset)
{
	LLVMValueRef base = base_pointer(e, node, lane, &offset, MAX_DISPLACEMENT);

	return offset_by(e, base, i64(e, offset));
}

static LLVMValueRef low_word(struct ptx_emitter *e, struct value *value)
{
	return resize(e, recast(e, value_vector(e, value), integer_type(e, value_bits(value))),
		      e->i32, false);
}

LLVMValueRef access_pointer(struct ptx_emitter *e, const struct node *node, u32 lane)
{
	LLVMValueRef pointer = pointer_at(
		e, node, lane, node_value(node, address_operand(node))->shape.offsets[lane]);
	struct spread spread = { .base = pointer,
				 .scale = node->scale,
				 .is_signed = node->signed_index };

	if (!node->scale || e->g->lanes > 1)
		return pointer;
	return spread_pointer(e, &spread, low_word(e, node_varying_address(node)));
}

bool access_is_uniform(const struct graph *g, const struct node *node)
{
	return g->lanes == 1 || (!node->scale && operand_uniform(g, node, address_operand(node)));
}

static bool offsets_within(const struct graph *g, const struct shape *shape, s64 limit)
{
	for (u32 i = 0; i < g->lanes; i++)
		if (!is_within(shape->offsets[i], limit))
			return false;
	return true;
}

struct spread access_spread(struct ptx_emitter *e, const struct node *node)
{
	u32 operand = address_operand(node);
	struct value *address = node_value(node, operand), *index = node->values[node->count - 1];
	s64 offset = node->insn.operands[operand].offset;
	struct spread spread = { .scale = 1,
				 .is_signed = true,
				 .scattered = address->scattered || !value_varies(address) };

	if (index)
		return (struct spread){ access_pointer(e, node, 0), low_word(e, index), node->scale,
					node->signed_index, index->scattered };
	if (!value_varies(address) && address->shape.bases <= 1 &&
	    offsets_within(e->g, &address->shape, INT32_MAX)) {
		spread.base = pointer_at(e, node, 0, 0);
		spread.index = constant_vector(e->i32, address->shape.offsets, e->g->lanes);
		return spread;
	}
	spread.base = is_windowed(node) ? e->window_pointers[node->decoded.space] : e->arena;
	spread.index = is_windowed(node) ? low_word(e, address) :
					   recast(e, value_vector(e, address), e->i64);
	if (is_within(offset, MAX_DISPLACEMENT))
		spread.base = offset_by(e, spread.base, i64(e, offset));
	else
		spread.index = op_with(e, LLVMAdd, spread.index, offset);
	return spread;
}

LLVMValueRef spread_pointer(struct ptx_emitter *e, const struct spread *spread, LLVMValueRef index)
{
	if (element_type(index) == e->i64)
		index = op_with(e, LLVMAnd, index, PTX_ARENA_MASK);
	else if (!spread->is_signed)
		index = resize(e, index, e->i64, false);
	return element_at(e, LLVMArrayType2(e->i8, spread->scale), spread->base, index);
}

static LLVMValueRef load_masked(struct ptx_emitter *e, LLVMTypeRef element, LLVMValueRef pointer,
				LLVMValueRef mask)
{
	LLVMTypeRef type = type_like(mask, element);

	if (is_all_ones(mask))
		return load(e, type, pointer);
	return intrinsic(
		e, "llvm.masked.load", TYPES(type, e->ptr),
		VALUES(pointer, LLVMConstInt(e->i32, 1, false), mask, LLVMConstNull(type)));
}

static void store_masked(struct ptx_emitter *e, LLVMValueRef pointer, LLVMValueRef value,
			 LLVMValueRef mask)
{
	if (is_all_ones(mask))
		store(e, pointer, value);
	else
		intrinsic(e, "llvm.masked.store", TYPES(LLVMTypeOf(value), e->ptr),
			  VALUES(value, pointer, LLVMConstInt(e->i32, 1, false), mask));
}

LLVMValueRef part_pointer(struct ptx_emitter *e, const struct access *a, LLVMValueRef pointer,
			  u32 part)
{
	return offset_by(e, pointer, i64(e, part * a->node->step));
}

bool may_overread(const struct graph *g, const struct access *a)
{
	return !a->is_store && a->node->decoded.space == SPACE_SHARED &&
	       !value_varies(a->address) && a->address->shape.bases <= 1 &&
	       offsets_within(g, &a->address->shape, PTX_SHARED_MARGIN / 4);
}

static bool measure_chunk(const struct graph *g, const struct access *a, const s64 *offsets,
			  struct chunk *chunk)
{
	bool taken[MAX_SPAN] = {};
	s64 high = offsets[chunk->first];

	chunk->low = high;
	for (u32 i = chunk->first; i < chunk->first + chunk->lanes; i++) {
		chunk->low = offsets[i] < chunk->low ? offsets[i] : chunk->low;
		high = offsets[i] > high ? offsets[i] : high;
	}
	chunk->uniform = high == chunk->low;
	if (chunk->uniform || (u64)high - chunk->low >= (u64)MAX_SPAN * a->size)
		return chunk->uniform;
	chunk->span = (high - chunk->low) / a->size + a->count;
	if (chunk->span > MAX_SPAN)
		return false;
	for (u32 i = chunk->first; i < chunk->first + chunk->lanes; i++) {
		u32 at = (offsets[i] - chunk->low) / a->size;

		if ((offsets[i] - chunk->low) % a->size)
			return false;
		for (u32 part = 0; part < a->count && !may_overread(g, a); part++) {
			if (taken[at + part])
				return false;
			taken[at + part] = true;
		}
	}
	chunk->span = 1u << (32 - __builtin_clz(chunk->span - 1));
	return true;
}

/* The number of lanes in each chunk that is cheapest, in vector accesses; or 0 if a gather is. */
static u32 choose_chunk(const struct graph *g, const struct access *a)
{
	const struct shape *shape = &a->address->shape;
	u32 best = 0, best_cost = g->lanes * a->count * 3 / 2 + 1, width = g->avx512 ? 64 : 32;

	for (u32 lanes = g->lanes / (shape->bases ?: 1); lanes >= MIN_CHUNK; lanes /= 2) {
		u32 cost = 0;

		for (u32 first = 0; first < g->lanes && cost < best_cost; first += lanes) {
			struct chunk chunk = { .first = first, .lanes = lanes };

			if (!measure_chunk(g, a, shape->offsets, &chunk))
				cost = best_cost;
			else if (chunk.uniform)
				cost += a->count * div_round_up(lanes * a->size, width);
			else
				cost += div_round_up(chunk.span * a->size, width) *
					(chunk.span == lanes ? 1 : 3);
		}
		if (cost < best_cost) {
			best = lanes;
			best_cost = cost;
		}
	}
	return best;
}

/* Move a chunk's lanes to where they lie in its span. Elements that no lane has become zero. */
static LLVMValueRef to_span(struct ptx_emitter *e, const struct access *a, const s64 *offsets,
			    const struct chunk *chunk, LLVMValueRef *parts, bool is_mask)
{
	u32 count = is_mask ? 1 : a->count;
	s64 picks[MAX_SPAN];

	for (u32 i = 0; i < chunk->span; i++)
		picks[i] = chunk->lanes * count;
	for (u32 i = 0; i < chunk->lanes; i++)
		for (u32 part = 0; part < a->count; part++)
			picks[(offsets[chunk->first + i] - chunk->low) / a->size + part] =
				i + (is_mask ? 0 : part * chunk->lanes);
	return shuffle(e, concatenate(e, parts, count), NULL, picks, chunk->span);
}

void load_span(struct ptx_emitter *e, const struct access *a, const s64 *offsets,
	       const struct chunk *chunk, LLVMValueRef pointer, LLVMValueRef mask,
	       LLVMValueRef *out)
{
	LLVMValueRef span;
	s64 picks[MAX_LANES];

	mask = may_overread(e->g, a) ? LLVMConstAllOnes(LLVMVectorType(e->i1, chunk->span)) :
				       to_span(e, a, offsets, chunk, &mask, true);
	span = load_masked(e, a->type, pointer, mask);
	for (u32 part = 0; part < a->count; part++) {
		for (u32 i = 0; i < chunk->lanes; i++)
			picks[i] = (offsets[chunk->first + i] - chunk->low) / a->size + part;
		out[part] = shuffle(e, span, NULL, picks, chunk->lanes);
	}
}

void store_span(struct ptx_emitter *e, const struct access *a, const s64 *offsets,
		const struct chunk *chunk, LLVMValueRef pointer, LLVMValueRef mask)
{
	LLVMValueRef parts[MAX_VECTOR];

	for (u32 part = 0; part < a->count; part++)
		parts[part] = slice(e, a->data[part], chunk->first, chunk->lanes);
	store_masked(e, pointer, to_span(e, a, offsets, chunk, parts, false),
		     to_span(e, a, offsets, chunk, &mask, true));
}

/*
 * Left to itself the CPU asks for memory too late: other gangs and regions come between one access
 * and the next, a grid-stride loop jumps far, and a block has many short rows. In a loop the stride
 * is taken from this access's last address. The rows of a block mostly reuse what their loops read.
 */
void prefetch_ahead(struct ptx_emitter *e, const struct access *a, LLVMValueRef pointer, u32 bytes)
{
	const struct value *address = node_varying_address(a->node);
	const struct loop *loop = a->node->block->loop;
	u32 width = e->g->variant.block[0];
	LLVMValueRef distance = i64(e, PREFETCH_BYTES);

	if (a->node->decoded.space > SPACE_GLOBAL ||
	    (loop && e->g->threads != width && !address->sweeps) ||
	    (loop && !a->node->scale && address->node &&
	     !loop_contains(loop, address->node->block)) ||
	    e->prefetch_count++ >= MAX_PREFETCHES)
		return;
	if (loop) {
		LLVMValueRef last = variable(e, e->i64),
			     now = LLVMBuildPtrToInt(e->b, pointer, e->i64, "");

		LLVMBuildStore(e->entry, i64(e, 0), last);
		distance = op_with(e, LLVMMul, op(e, LLVMSub, now, get(e, last)), PREFETCH_TURNS);
		set(e, last, now);
	} else if (e->g->threads != width) {
		distance =
			i64(e, PREFETCH_TURNS * align_up(width * a->size * a->count, CACHE_LINE));
	}
	pointer = offset_by(e, pointer, distance);
	for (u32 done = 0; done < bytes; done += CACHE_LINE)
		intrinsic(e, "llvm.prefetch", TYPES(e->ptr),
			  VALUES(offset_by(e, pointer, i64(e, done)),
				 LLVMConstInt(e->i32, 0, false), LLVMConstInt(e->i32, 3, false),
				 LLVMConstInt(e->i32, 1, false)));
}

/* When no lane of @mask is active its address may be bad, so shared memory is read in its place. */
static LLVMValueRef guarded_pointer(struct ptx_emitter *e, const struct access *a, u32 lane,
				    LLVMValueRef mask)
{
	s64 offset = a->address->shape.offsets[lane];
	LLVMValueRef base;

	if (!mask || is_all_ones(mask) || may_overread(e->g, a))
		return access_pointer(e, a->node, lane);
	base = base_pointer(e, a->node, lane, &offset, PTX_SHARED_MARGIN / 2);
	return offset_by(e, choose(e, any_lane(e, mask), base, e->window_pointers[SPACE_SHARED]),
			 i64(e, offset));
}

/* Any active lane's value will do. */
static void store_one(struct ptx_emitter *e, const struct access *a, const struct chunk *chunk,
		      LLVMValueRef mask)
{
	LLVMBasicBlockRef done = new_block(e);
	LLVMValueRef pointer, lane;

	leave_if(e, LLVMBuildNot(e->b, any_lane(e, mask), ""), done, false);
	pointer = access_pointer(e, a->node, chunk->first);
	lane = lowest_bit(e, mask_bits(e, mask));
	for (u32 part = 0; part < a->count; part++)
		store(e, part_pointer(e, a, pointer, part),
		      LLVMBuildExtractElement(
			      e->b, slice(e, a->data[part], chunk->first, chunk->lanes), lane, ""));
	go_on_in(e, done);
}

static bool same_chunk(const struct graph *g, const struct shape *shape, u32 a, u32 b, u32 lanes)
{
	return a * shape->bases / g->lanes == b * shape->bases / g->lanes &&
	       !memcmp(&shape->offsets[a], &shape->offsets[b], lanes * sizeof(shape->offsets[0]));
}

/* Chunks that read the same memory, as the rows of a block often do, share one load. */
static void access_chunks(struct ptx_emitter *e, struct access *a, u32 lanes)
{
	const struct shape *shape = &a->address->shape;
	LLVMValueRef loaded[MAX_LANES / MIN_CHUNK][MAX_VECTOR] = {}, parts[MAX_LANES / MIN_CHUNK];
	u32 count = e->g->lanes / lanes;

	for (u32 i = 0; i < count; i++) {
		struct chunk chunk = { .first = i * lanes, .lanes = lanes };
		LLVMValueRef mask = slice(e, e->mask, chunk.first, lanes), pointer;

		if (loaded[i][0])
			continue;
		measure_chunk(e->g, a, shape->offsets, &chunk);
		if (!chunk.uniform)
			prefetch_ahead(e, a, pointer_at(e, a->node, chunk.first, chunk.low),
				       chunk.span * a->size);
		if (a->is_store && chunk.uniform) {
			store_one(e, a, &chunk, mask);
			continue;
		}
		if (a->is_store) {
			store_span(e, a, shape->offsets, &chunk,
				   pointer_at(e, a->node, chunk.first, chunk.low), mask);
			continue;
		}
		for (u32 j = i + 1; j < count; j++)
			if (same_chunk(e->g, shape, chunk.first, j * lanes, lanes))
				mask = op(e, LLVMOr, mask, slice(e, e->mask, j * lanes, lanes));
		if (chunk.uniform) {
			pointer = guarded_pointer(e, a, chunk.first, mask);
			for (u32 part = 0; part < a->count; part++)
				loaded[i][part] = splat(
					e, load(e, a->type, part_pointer(e, a, pointer, part)),
					lanes);
		} else {
			load_span(e, a, shape->offsets, &chunk,
				  pointer_at(e, a->node, chunk.first, chunk.low), mask, loaded[i]);
		}
		for (u32 j = i + 1; j < count; j++)
			if (same_chunk(e->g, shape, chunk.first, j * lanes, lanes))
				memcpy(loaded[j], loaded[i], sizeof(loaded[i]));
	}
	for (u32 part = 0; part < a->count && !a->is_store; part++) {
		for (u32 i = 0; i < count; i++)
			parts[i] = loaded[i][part];
		a->data[part] = concatenate(e, parts, count);
	}
}

struct paths paths_begin(struct ptx_emitter *e, const struct access *a)
{
	struct paths paths = { .done = new_block(e) };

	for (u32 part = 0; part < a->count && !a->is_store; part++)
		paths.results[part] = phi_in(e, paths.done, type_like(e->mask, a->type));
	return paths;
}

void paths_next(struct ptx_emitter *e, struct access *a, const struct paths *paths,
		LLVMBasicBlockRef next)
{
	for (u32 part = 0; part < a->count && !a->is_store; part++)
		phi_take(e, paths->results[part], a->data[part]);
	LLVMBuildBr(e->b, paths->done);
	move_to(e, next);
	for (u32 part = 0; part < a->count && !a->is_store && next == paths->done; part++)
		a->data[part] = paths->results[part];
}

static void access_masked(struct ptx_emitter *e, struct access *a)
{
	const struct node *node = a->node;

	bool dense = (a->count == 1 || node->step == a->size) && a->size <= 8 &&
		     (e->g->avx512 || a->size >= 4 || is_all_ones(e->mask));
	u32 chunk = dense && !node->scale && !value_varies(a->address) ? choose_chunk(e->g, a) : 0;

	if (chunk)
		access_chunks(e, a, chunk);
	else
		access_apart(e, a, dense);
}

/* AVX2 can mask nothing smaller than a word, so there it pays to look for a full mask first. */
static void access_lanes(struct ptx_emitter *e, struct access *a)
{
	LLVMValueRef mask = e->mask;
	LLVMBasicBlockRef partial;
	struct paths paths;

	if (e->g->avx512 || a->size >= 4 || is_all_ones(mask) ||
	    node_varying_address(a->node)->scattered) {
		access_masked(e, a);
		return;
	}
	paths = paths_begin(e, a);
	partial = new_block(e);
	leave_if(e, any_lane(e, LLVMBuildNot(e->b, mask, "")), partial, false);
	e->mask = LLVMConstAllOnes(e->mask_type);
	access_masked(e, a);
	e->mask = mask;
	paths_next(e, a, &paths, partial);
	access_masked(e, a);
	paths_next(e, a, &paths, paths.done);
}

/* A load whose result has a base for each segment, such as a uniform one. */
static void load_scalars(struct ptx_emitter *e, struct access *a, u32 count)
{
	const struct node *node = a->node;
	u32 lanes = e->g->lanes / count;

	for (u32 i = 0; i < count; i++) {
		LLVMValueRef pointer = guarded_pointer(
			e, a, i * lanes, count > 1 ? slice(e, e->mask, i * lanes, lanes) : NULL);

		lower_begin(&e->l, &node->insn, 1);
		for (u32 part = 0; part < a->count; part++) {
			LLVMValueRef value = load(e, a->type, part_pointer(e, a, pointer, part));

			ptx_set_part(&e->l, part, node->insn.types[0],
				     node->decoded.space == SPACE_PARAM ? invariant(e, value) :
									  value);
		}
		node_end(e, node, i);
	}
}

static void emit_load(struct ptx_emitter *e, struct access *a)
{
	const struct node *node = a->node;

	for_each_result(result, node) {
		if (!value_varies(result)) {
			load_scalars(e, a, result->shape.bases);
			return;
		}
	}
	lower_begin(&e->l, &node->insn, e->g->lanes);
	if (e->g->lanes == 1)
		return;
	if (node->group.count) {
		struct access all = *a;

		all.node = node->group.at[0];
		all.count = node->group.count;
		all.grouped = true;
		access_lanes(e, &all);
		vec_for_each(member, &node->group)
			member->loaded = all.data[member_index];
	}
	if (node->leader)
		a->data[0] = node->loaded;
	else
		access_lanes(e, a);
	for (u32 part = 0; part < a->count; part++)
		ptx_set_part(&e->l, part, node->insn.types[0], a->data[part]);
	node_end(e, node, 0);
}

static void emit_store(struct ptx_emitter *e, struct access *a)
{
	const struct node *node = a->node;
	bool uniform = access_is_uniform(e->g, node), same = uniform;

	for_each_input(input, node)
		same &= value_uniform(e->g, input);
	node_begin(e, node, same ? 0 : ALL_LANES);
	for (u32 part = 0; part < a->count; part++)
		a->data[part] = ptx_get_part(&e->l, 1, part, node->insn.types[0]);
	if (!uniform)
		access_lanes(e, a);
	for (u32 part = 0; part < a->count && uniform; part++) {
		LLVMValueRef value = a->data[part];

		if (!same)
			value = LLVMBuildExtractElement(e->b, value,
							lowest_bit(e, mask_bits(e, e->mask)), "");
		store(e, part_pointer(e, a, access_pointer(e, node, 0), part), value);
	}
}

void emit_access(struct ptx_emitter *e, struct node *node)
{
	u32 operand = address_operand(node);
	struct access access = {
		.node = node,
		.address = node_value(node, operand),
		.type = scalar_type(e, node->insn.types[0]),
		.size = ptx_types[node->insn.types[0]].bits / 8,
		.count = node->insn.operands[!operand].count,
		.is_store = node->decoded.kind == KIND_STORE,
	};

	if (node->decoded.ordered)
		compiler_fence(e);
	if (access.is_store)
		emit_store(e, &access);
	else
		emit_load(e, &access);
	if (node->decoded.ordered)
		compiler_fence(e);
}
