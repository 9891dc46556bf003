// SPDX-License-Identifier: MIT
/*
 * The variant of a kernel that tells its host what it does (runtime/watch.h). It differs from the
 * ordinary one in these calls, in gaps between its variables, and in that a gang is always a warp.
 */
#include "firmware/cpu/ptx/runtime/watch.h"

#include "firmware/cpu/ptx/emit.h"
#include "firmware/cpu/ptx/flatten.h"
#include "libgpu/util/hash.h"
#include "uapi/hopper_launch.h"

#define SHARED_GAP 4096
#define LOCAL_GAP 64
#define MAX_DERIVATION 8

/* NOLINTNEXTLINE(misc-redundant-expression) */
static_assert((int)PTX_IN_SHARED == SPACE_SHARED && (int)PTX_IN_PARAM == SPACE_PARAM,
	      "both list the spaces in one order");

struct local {
	const struct symbol *symbol;
	u32 offset; /* in the kernel's frame */
};

/* The struct ptx_watched that is being made, and then its constant. */
struct watcher {
	struct pool *pool;
	VEC(u8) bytes;
	struct map strings, sites; /* to a u32 *: a string's offset, and a node's site */
	LLVMValueRef constant;
	const struct node *node; /* the one being emitted */
};

void watch_spread_shared(struct graph *g)
{
	u64 room = PTX_SHARED_SIZE - HOPPER_SM_SHARED, end = HOPPER_SHARED_RESERVED, align = 16;
	u32 *dynamic = NULL, gaps = 1, gap;

	vec_for_each(symbol, &g->reach.symbols)
		gaps += symbol->space == SPACE_SHARED && symbol->defined;
	gap = align_down(min_u64(room / 2 / gaps, SHARED_GAP), 16);
	vec_for_each(symbol, &g->reach.symbols) {
		u32 *address = map_get(&g->reach.shared, symbol->index, NULL, 0);

		if (address && symbol->defined) {
			*address = align_up(end + gap, symbol->align);
			end = *address + symbol->size;
		} else if (address) {
			dynamic = address;
			align = max_u64(align, symbol->align);
		}
	}
	/* Programs count on more alignment than they declare, which the card's layout gives them.
	 */
	if (dynamic)
		*dynamic = align_up(end + gap, max_u64(align, HOPPER_SHARED_RESERVED));
}

void watch_local(struct graph *g, struct frame *frame, const struct symbol *symbol)
{
	struct local local = { symbol, 0 };

	if (!frame->outermost)
		return;
	frame->size += symbol->is_param ? 0 : LOCAL_GAP;
	local.offset = align_up(frame->size, symbol->align);
	vec_push(g->pool, &g->locals, pool_copy(g->pool, &local, sizeof(local)));
}

static u32 add_bytes(struct watcher *w, const void *bytes, size_t size)
{
	u32 offset = align_up(w->bytes.count, sizeof(u32));

	while (w->bytes.count < offset + size)
		vec_push(w->pool, &w->bytes, 0);
	if (size)
		memcpy(w->bytes.at + offset, bytes, size);
	return offset;
}

static u32 add_string(struct watcher *w, const char *text)
{
	u32 length = strlen(text), *offset = map_get(&w->strings, 0, text, length);

	if (!offset) {
		offset = pool_new(w->pool, u32, 1);
		*offset = add_bytes(w, text, length + 1);
		map_put(w->pool, &w->strings, 0, text, length, offset);
	}
	return *offset;
}

#define ADD_SPAN(w, vec) \
	((struct ptx_span){ add_bytes(w, (vec).at, (vec).count * sizeof(*(vec).at)), (vec).count })

/* Cooperative groups keep their state in the part of shared memory that the card reserves. */
static bool uses_reserved_shared(const struct function *function)
{
	vec_for_each(statement, &function->statements) {
		for (u32 i = 0; i < statement->insn.atom_count; i++) {
			const struct ptx_atom *atom = &statement->insn.atoms[i];

			if (atom->kind == PTX_SPECIAL && atom->index >= SPECIAL_RESERVED_SMEM)
				return true;
		}
	}
	return false;
}

static void add_extents(struct watcher *w, const struct graph *g, struct ptx_watched *header)
{
	VEC(struct ptx_extent) shared = {}, locals = {}, params = {};
	struct ptx_extent dynamic = {};
	bool reserved = false;

	vec_for_each(symbol, &g->reach.symbols)
		reserved |= symbol->function && uses_reserved_shared(symbol->function);
	if (reserved)
		vec_push(w->pool, &shared,
			 { 0, HOPPER_SHARED_RESERVED, add_string(w, "%reserved_smem") });
	vec_for_each(symbol, &g->reach.symbols) {
		const u32 *address = map_get(&g->reach.shared, symbol->index, NULL, 0);

		if (address && !symbol->defined)
			dynamic = (struct ptx_extent){ *address, 0, add_string(w, symbol->name) };
		else if (address && symbol->size)
			vec_push(w->pool, &shared,
				 { *address, symbol->size, add_string(w, symbol->name) });
	}
	if (dynamic.name)
		vec_push(w->pool, &shared, dynamic);
	vec_for_each(local, &g->locals)
		vec_push(w->pool, &locals,
			 { g->frame_start + local->offset, local->symbol->size,
			   add_string(w, local->symbol->name) });
	vec_for_each(param, &g->kernel->params)
		vec_push(w->pool, &params,
			 { param->place, param->size, add_string(w, param->name) });
	header->extents[PTX_IN_SHARED] = ADD_SPAN(w, shared);
	header->extents[PTX_IN_LOCAL] = ADD_SPAN(w, locals);
	header->extents[PTX_IN_PARAM] = ADD_SPAN(w, params);
}

static bool is_matrix_move(const struct node *node)
{
	for (u32 i = 0; i < node->insn.operand_count; i++)
		if (node->insn.operands[i].form == PTX_ADDRESS)
			return node->insn.flags & PTX_OP_WARP;
	return false;
}

/*
 * Parameters can have no gaps between them, so an address is traced back through sums to the one
 * that it was taken from. Returns the index of its symbol plus one, or 0.
 */
static u32 trace_param(const struct value *value, u32 depth)
{
	const struct node *node = value ? value->node : NULL;
	u32 found = 0;

	if (!node || !depth ||
	    (node->algebra != ALG_COPY && node->algebra != ALG_CONVERT && node->algebra != ALG_ADD))
		return 0;
	for (u32 i = 1; i < node->insn.atom_count && !found; i++)
		found = node->insn.atoms[i].kind == PTX_INTEGER ?
				node->insn.atoms[i].index :
				trace_param(node->values[i], depth - 1);
	return found;
}

static u32 find_param(const struct graph *g, const struct node *node)
{
	u32 symbol = trace_param(node_value(node, address_operand(node)), MAX_DERIVATION);

	vec_for_each(param, &g->kernel->params)
		if (param->index + 1 == symbol)
			return param_index + 1;
	return 0;
}

/* Most loads of parameters are known to be right. */
static bool is_within_param(const struct graph *g, const struct node *node,
			    const struct ptx_site *site)
{
	u64 size = site->element_size * site->elements;
	u32 operand = address_operand(node);
	const struct symbol *param;
	s64 offset;

	if (site->space != PTX_IN_PARAM || !site->param ||
	    !operand_constant(g, node, operand, &offset))
		return false;
	param = g->kernel->params.at[site->param - 1];
	offset = (u64)offset + node->insn.operands[operand].offset;
	return offset % size == 0 && range_fits(offset - param->place, size, param->size);
}

static bool describe_access(const struct graph *g, const struct node *node, struct ptx_site *site)
{
	const struct ptx_insn *insn = &node->insn;
	enum kind kind = node->decoded.kind;

	site->action = kind == KIND_LOAD  ? PTX_DO_LOAD :
		       kind == KIND_STORE ? PTX_DO_STORE :
					    PTX_DO_ATOMIC;
	site->space = node->decoded.space;
	site->element_size = ptx_types[insn->types[0]].bits / 8;
	site->elements = insn->operands[!address_operand(node)].count;
	site->strong = node->decoded.ordered || kind == KIND_ATOMIC;
	site->releases = insn_has(insn, "release") || insn_has(insn, "acq_rel");
	site->param = find_param(g, node);
	for_each_result(result, node)
		site->used |= result->used << result_index;
	if (kind != KIND_LOAD || !site->used)
		site->used = (1u << site->elements) - 1;
	/* The compiler's own accesses, for calls, have no line. */
	return insn->line && !is_within_param(g, node, site);
}

/* False for a node that is of no interest. */
static bool describe(const struct graph *g, const struct node *node, struct ptx_site *site)
{
	struct ptx_lower l;

	if (node_accesses(node))
		return describe_access(g, node, site);
	if (node->decoded.kind == KIND_FENCE) {
		site->action = PTX_DO_FENCE;
	} else if (node->decoded.kind == KIND_BARRIER) {
		site->action =
			node->decoded.mode == BARRIER_ARRIVE ? PTX_DO_ARRIVE : PTX_DO_BARRIER;
	} else if (node->decoded.kind == KIND_SERVICE) {
		site->action = PTX_DO_FREE;
		return node->decoded.mode == PTX_SERVICE_FREE;
	} else if (is_matrix_move(node)) {
		lower_begin(&l, &node->insn, 1);
		site->action = PTX_DO_MATRIX;
		site->space = lower_space(&l);
	} else {
		site->action = PTX_DO_MEET;
		return node_meets(node);
	}
	return true;
}

static void add_sites(struct watcher *w, const struct graph *g, struct ptx_watched *header)
{
	u32 seed = hash_string(g->kernel->symbol->name);
	VEC(struct ptx_site) sites = {};

	vec_for_each(block, &g->blocks) {
		vec_for_each(node, &block->nodes) {
			struct ptx_site site = {};
			const char *place;

			if (!describe(g, node, &site))
				continue;
			place = insn_place(w->pool, &node->insn);
			site.place = add_string(w, place);
			site.hash = seed ^ hash_string(place);
			map_put(w->pool, &w->sites, (uintptr_t)node, NULL, 0,
				pool_copy(w->pool, &sites.count, sizeof(sites.count)));
			vec_push(w->pool, &sites, site);
		}
	}
	if (sites.count >> PTX_SITE_BITS)
		pool_fail(w->pool, -ENOTSUP, "it is too large to be checked");
	header->sites = ADD_SPAN(w, sites);
}

static struct watcher *create_watcher(struct ptx_emitter *e)
{
	const struct graph *g = e->g;
	struct watcher *w = pool_new(g->pool, struct watcher, 1);
	struct ptx_watched header = { .local_stride = g->local_stride,
				      .frame_start = g->frame_start };
	LLVMValueRef bytes;

	w->pool = g->pool;
	add_bytes(w, &header, sizeof(header));
	header.name = add_string(w, g->kernel->symbol->name);
	add_extents(w, g, &header);
	add_sites(w, g, &header);
	memcpy(w->bytes.at, &header, sizeof(header));
	bytes = LLVMConstStringInContext2(e->l.context, (char *)w->bytes.at, w->bytes.count, true);
	w->constant = ptx_named_constant(&e->l, "watched", bytes);
	LLVMSetAlignment(w->constant, sizeof(u32));
	return w;
}

/* @values is an i64 for each lane, or one for all. Either it or @data may be NULL. */
static void tell(struct ptx_emitter *e, LLVMValueRef mask, LLVMValueRef values, LLVMValueRef data)
{
	const struct watcher *w = e->watcher;
	const u32 *site = map_get(&w->sites, (uintptr_t)w->node, NULL, 0);
	LLVMValueRef none = LLVMConstNull(e->ptr);

	if (values)
		values = spill(e, is_vector(values) ? values : splat(e, values, PTX_WARP));
	RUNTIME(e, ptx_rt_watch, w->constant,
		op_with(e, LLVMOr, op_with(e, LLVMShl, mask_bits(e, mask), 32), *site), e->gang,
		e->windows[SPACE_LOCAL], values ?: none, data ?: none);
}

static LLVMValueRef as_words(struct ptx_emitter *e, struct value *value)
{
	return resize(e, recast(e, value_vector(e, value), integer_type(e, value_bits(value))),
		      e->i64, false);
}

static void watch_access(struct ptx_emitter *e, const struct node *node)
{
	const struct ptx_operand *operands = node->insn.operands;
	u32 operand = address_operand(node), row = PTX_WARP * node->step;
	enum space space = node->decoded.space;
	LLVMValueRef data = NULL;

	if (node->decoded.kind == KIND_STORE && (space == SPACE_SHARED || space == SPACE_GENERIC)) {
		data = ptx_scratch(&e->l, operands[1].count * row);
		node_begin(e, node, ALL_LANES);
		for (u32 part = 0; part < operands[1].count; part++)
			store(e, offset_by(e, data, i64(e, part * row)),
			      ptx_get_part(&e->l, 1, part, node->insn.types[0]));
	}
	tell(e, e->mask,
	     op_with(e, LLVMAdd, as_words(e, node_value(node, operand)), operands[operand].offset),
	     data);
}

static LLVMValueRef members_of(struct ptx_emitter *e, const struct node *node)
{
	if (node->decoded.members < 0)
		return i64(e, UINT32_MAX);
	node_begin(e, node, ALL_LANES);
	return resize(e, ptx_get(&e->l, node->decoded.members, PTX_B32), e->i64, false);
}

void emit_watch(struct ptx_emitter *e, const struct node *node)
{
	e->watcher = e->watcher ?: create_watcher(e);
	e->watcher->node = node;
	if (!map_get(&e->watcher->sites, (uintptr_t)node, NULL, 0) || is_matrix_move(node))
		return;
	if (node_accesses(node))
		watch_access(e, node);
	else if (node->decoded.kind == KIND_BARRIER)
		tell(e, e->mask,
		     op(e, LLVMOr, op_with(e, LLVMAnd, uniform_operand(e, node, 0), UINT32_MAX),
			op_with(e, LLVMShl, uniform_operand(e, node, 1), 32)),
		     NULL);
	else
		tell(e, e->mask, node_meets(node) ? members_of(e, node) : NULL, NULL);
}

/* By now the whole warp has met, and all lanes hold operands. */
void ptx_watch_matrix(struct ptx_lower *l, LLVMValueRef addresses, LLVMValueRef form)
{
	if (l->emitter && l->emitter->watcher)
		tell(l->emitter, LLVMConstAllOnes(l->emitter->mask_type), addresses, form);
}
