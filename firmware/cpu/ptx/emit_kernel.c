// SPDX-License-Identifier: MIT
/*
 * The loops around a kernel's code: over blocks, and for each region over the gangs.
 *
 * With barriers, a block runs in phases. Each gang has a position, which is the region that it is
 * to run next. A phase visits each gang once and runs it up to its next barrier, so gangs may wait
 * at different barriers or have exited. A run of gangs at one position is a plain loop.
 */
#include "firmware/cpu/ptx/emit.h"
#include "firmware/cpu/ptx/isa/flush.h"

enum {
	POSITION_EXITED = MAX_REGIONS,
	POSITION_END
};

static void add_attribute(struct ptx_emitter *e, const char *key, const char *value)
{
	LLVMAddAttributeAtIndex(
		e->function, LLVMAttributeFunctionIndex,
		LLVMCreateStringAttribute(e->l.context, key, strlen(key), value, strlen(value)));
}

static void add_flag(struct ptx_emitter *e, LLVMAttributeIndex index, const char *name)
{
	LLVMAddAttributeAtIndex(
		e->function, index,
		LLVMCreateEnumAttribute(e->l.context,
					LLVMGetEnumAttributeKindForName(name, strlen(name)), 0));
}

static void begin_function(struct ptx_emitter *e, const char *name)
{
	LLVMBasicBlockRef variables;

	e->function = LLVMAddFunction(e->l.module, name,
				      LLVMFunctionType(e->none, TYPES(e->ptr, e->i64), false));
	add_flag(e, LLVMAttributeFunctionIndex, "nounwind");
	add_flag(e, 1, "noalias");
	add_attribute(e, "probe-stack", "inline-asm");
	add_attribute(e, "no-builtins", "");
	add_attribute(e, "prefer-vector-width", "512");
	add_attribute(e, "min-legal-vector-width", "512");
	if (e->l.flushing)
		add_attribute(e, "denormal-fp-math", "preserve-sign,preserve-sign");
	e->context = LLVMGetParam(e->function, 0);
	variables = new_block(e);
	move_to(e, variables);
	go_on_in(e, new_block(e));
	LLVMPositionBuilderBefore(e->entry, LLVMGetFirstInstruction(variables));
}

static void set_window(struct ptx_emitter *e, enum space space, LLVMValueRef address)
{
	e->windows[space] = address;
	e->window_pointers[space] =
		offset_by(e, e->arena, op_with(e, LLVMAnd, address, PTX_ARENA_MASK));
}

static void read_context(struct ptx_emitter *e)
{
	e->arena = invariant(e, load(e, e->ptr, CONTEXT(e, arena)));
	set_window(e, SPACE_SHARED, invariant(e, load(e, e->i64, CONTEXT(e, shared))));
	set_window(e, SPACE_PARAM, invariant(e, load(e, e->i64, CONTEXT(e, launch.params))));
	e->mask_variable = variable(e, e->mask_type);
	e->tally = variable(e, e->i64);
}

static LLVMValueRef thread_count(struct ptx_emitter *e)
{
	LLVMValueRef count = i64(e, e->g->threads ?: 1);

	for (u32 i = 0; i < 3 && !e->g->threads; i++) {
		LLVMValueRef size =
			load(e, e->i32, element_at(e, e->i32, CONTEXT(e, launch.block), i64(e, i)));

		count = op(e, LLVMMul, count, resize(e, size, e->i64, false));
	}
	return count;
}

static LLVMValueRef first_mask(struct ptx_emitter *e, LLVMValueRef threads)
{
	u32 lanes = e->g->lanes;
	LLVMValueRef left;

	if (e->g->threads && e->g->threads % lanes == 0)
		return LLVMConstAllOnes(e->mask_type);
	left = resize(e, op(e, LLVMSub, threads, op_with(e, LLVMMul, e->gang, lanes)), e->i32,
		      false);
	return compare(e, LLVMIntSLT, ramp(e->i32, 1, lanes), splat(e, left, lanes));
}

/* Gangs that never wait for each other can all use the same local memory. */
static void start_gang(struct ptx_emitter *e, LLVMValueRef gang, LLVMValueRef mask)
{
	const struct graph *g = e->g;
	u64 size = g->fibers || g->regions.count > 1 ? (u64)g->lanes * g->local_stride : 0;

	set_window(e, SPACE_LOCAL,
		   op(e, LLVMAdd, invariant(e, load(e, e->i64, CONTEXT(e, local))),
		      op_with(e, LLVMMul, gang, size)));
	set(e, e->mask_variable, mask);
	emit_region_blocks(e);
}

static LLVMValueRef position_of(struct ptx_emitter *e, LLVMValueRef gang)
{
	return offset_by(e, e->positions, gang);
}

void emit_arrival(struct ptx_emitter *e, const struct block *resume)
{
	vec_for_each(value, &e->g->values)
		if ((value->regions >> resume->region & 1) &&
		    (value->node->block->regions >> e->region & 1))
			for (u32 part = 0; part < value_parts(value); part++)
				store(e, value_slot(e, value, part),
				      get(e, value_home(e, value, part)));
	if (!resume->intact)
		store(e, element_at(e, e->mask_type, e->masks, e->gang), e->mask);
	store(e, position_of(e, e->gang), LLVMConstInt(e->i8, resume->region, false));
	set(e, e->anyone_waits, LLVMConstAllOnes(e->i1));
	LLVMBuildBr(e->b, e->gang_end);
}

/* A loop over gangs from the one in @gang on, which leaves it at the first that it did not run. */
static void emit_region(struct ptx_emitter *e, u32 region, LLVMValueRef gang, LLVMValueRef threads,
			LLVMValueRef gangs)
{
	LLVMBasicBlockRef head = new_block(e);
	LLVMValueRef next;

	e->region = region;
	e->gang_exit = new_block(e);
	e->gang_end = new_block(e);
	go_on_in(e, head);
	e->gang = get(e, gang);
	start_gang(e, e->gang,
		   region ? load(e, e->mask_type, element_at(e, e->mask_type, e->masks, e->gang)) :
			    first_mask(e, threads));
	move_to(e, e->gang_exit);
	if (e->positions)
		store(e, position_of(e, e->gang), LLVMConstInt(e->i8, POSITION_EXITED, false));
	go_on_in(e, e->gang_end);
	next = LLVMBuildNUWAdd(e->b, e->gang, i64(e, 1), "");
	set(e, gang, next);
	leave_if(e,
		 region ? compare_with(e, LLVMIntEQ, load(e, e->i8, position_of(e, next)), region) :
			  compare(e, LLVMIntULT, next, gangs),
		 head, false);
}

static void emit_phases(struct ptx_emitter *e, LLVMValueRef gang)
{
	LLVMBasicBlockRef phase = new_block(e), dispatch = new_block(e), skip = new_block(e),
			  done = new_block(e);
	LLVMValueRef choice;

	go_on_in(e, phase);
	leave_if(e, LLVMBuildNot(e->b, get(e, e->anyone_waits), ""), done, false);
	set(e, e->anyone_waits, LLVMConstNull(e->i1));
	set(e, e->tally, get(e, e->next_tally));
	set(e, e->next_tally, i64(e, 0));
	set(e, gang, i64(e, 0));
	go_on_in(e, dispatch);
	choice = LLVMBuildSwitch(e->b, load(e, e->i8, position_of(e, get(e, gang))), skip,
				 e->g->regions.count);
	LLVMAddCase(choice, LLVMConstInt(e->i8, POSITION_END, false), phase);
	move_to(e, skip);
	set(e, gang, op_with(e, LLVMAdd, get(e, gang), 1));
	LLVMBuildBr(e->b, dispatch);
	for (u32 region = 1; region < e->g->regions.count; region++) {
		LLVMBasicBlockRef start = new_block(e);

		LLVMAddCase(choice, LLVMConstInt(e->i8, region, false), start);
		move_to(e, start);
		emit_region(e, region, gang, NULL, NULL);
		LLVMBuildBr(e->b, dispatch);
	}
	move_to(e, done);
}

static void advance_block(struct ptx_emitter *e)
{
	LLVMBasicBlockRef done = new_block(e);

	for (u32 i = 0; i < 3; i++) {
		LLVMValueRef id = element_at(e, e->i32, CONTEXT(e, block_id), i64(e, i));
		LLVMValueRef size =
			load(e, e->i32, element_at(e, e->i32, CONTEXT(e, launch.grid), i64(e, i)));
		LLVMValueRef next = op_with(e, LLVMAdd, load(e, e->i32, id), 1);

		store(e, id, next);
		leave_if(e, compare(e, LLVMIntNE, next, size), done, false);
		store(e, id, LLVMConstNull(e->i32));
	}
	go_on_in(e, done);
}

static void emit_loops(struct ptx_emitter *e)
{
	LLVMValueRef threads, gangs, gang, left;
	LLVMBasicBlockRef head;

	begin_function(e, PTX_ENTRY_SYMBOL);
	read_context(e);
	threads = thread_count(e);
	gangs = op_with(e, LLVMUDiv, op_with(e, LLVMAdd, threads, e->g->lanes - 1), e->g->lanes);
	gang = variable(e, e->i64);
	left = variable(e, e->i64);
	set(e, left, LLVMGetParam(e->function, 1));
	if (e->g->regions.count > 1) {
		e->positions = variable(e, LLVMArrayType2(e->i8, graph_most_gangs(e->g) + 1));
		e->masks = variable(e, LLVMArrayType2(e->mask_type, graph_most_gangs(e->g)));
		e->anyone_waits = variable(e, e->i1);
		e->next_tally = variable(e, e->i64);
		store(e, position_of(e, gangs), LLVMConstInt(e->i8, POSITION_END, false));
		set(e, e->anyone_waits, LLVMConstNull(e->i1));
		set(e, e->next_tally, i64(e, 0));
	}
	head = new_block(e);
	go_on_in(e, head);
	set(e, gang, i64(e, 0));
	emit_region(e, 0, gang, threads, gangs);
	if (e->positions)
		emit_phases(e, gang);
	advance_block(e);
	set(e, left, op_with(e, LLVMSub, get(e, left), 1));
	leave_if(e, compare_with(e, LLVMIntNE, get(e, left), 0), head, false);
	LLVMBuildRetVoid(e->b);
}

static void emit_fibers(struct ptx_emitter *e)
{
	LLVMValueRef warp;

	begin_function(e, "warp");
	warp = e->function;
	LLVMSetLinkage(warp, LLVMInternalLinkage);
	read_context(e);
	e->gang = LLVMGetParam(warp, 1);
	e->gang_exit = new_block(e);
	start_gang(e, e->gang, first_mask(e, thread_count(e)));
	move_to(e, e->gang_exit);
	LLVMBuildRetVoid(e->b);

	begin_function(e, PTX_ENTRY_SYMBOL);
	RUNTIME(e, ptx_rt_blocks, LLVMGetParam(e->function, 1), warp);
	LLVMBuildRetVoid(e->b);
}

static bool should_flush(const struct graph *g)
{
	u32 votes = 0;

	vec_for_each(block, &g->blocks) {
		vec_for_each(node, &block->nodes)
			votes |= isa_flush_vote(&node->insn);
	}
	return votes == FLUSH_FOR;
}

/* Put a new entry around the one just made. */
static void emit_flushing_entry(struct ptx_emitter *e)
{
	LLVMValueRef inner = e->function, args[2];

	LLVMSetValueName2(inner, "", 0);
	LLVMSetLinkage(inner, LLVMInternalLinkage);
	begin_function(e, PTX_ENTRY_SYMBOL);
	LLVMGetParams(e->function, args);
	isa_set_flushing(&e->l, true);
	LLVMBuildCall2(e->b, LLVMGlobalGetValueType(inner), inner, args, ARRAY_SIZE(args), "");
	isa_set_flushing(&e->l, false);
	LLVMBuildRetVoid(e->b);
}

void emit_kernel(struct graph *g, LLVMContextRef context, LLVMModuleRef module,
		 LLVMBuilderRef builders[2])
{
	struct ptx_emitter *e = pool_new(g->pool, struct ptx_emitter, 1);

	e->g = g;
	e->l.context = context;
	e->l.module = module;
	e->l.builder = e->b = builders[0];
	e->l.avx512 = g->avx512;
	e->l.flushing = should_flush(g);
	e->l.emitter = e;
	e->entry = builders[1];
	e->i1 = integer_type(e, 1);
	e->i8 = integer_type(e, 8);
	e->i32 = integer_type(e, 32);
	e->i64 = integer_type(e, 64);
	e->ptr = LLVMPointerTypeInContext(context, 0);
	e->none = LLVMVoidTypeInContext(context);
	e->mask_type = g->lanes > 1 ? LLVMVectorType(e->i1, g->lanes) : e->i1;
	if (g->fibers)
		emit_fibers(e);
	else
		emit_loops(e);
	if (e->l.flushing)
		emit_flushing_entry(e);
}
