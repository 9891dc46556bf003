// SPDX-License-Identifier: MIT
/*
 * Calls. A function is inlined, unless that would never end or would make the kernel too large.
 * Then it becomes a subroutine: one copy in the same graph, which is entered by a jump and left by
 * comparing the caller's number. A call by pointer compares that with each possible function, so
 * no value that a kernel can forge is ever jumped to.
 *
 * The stack is in local memory and grows down. Below the caller's frame lie its number, the
 * arguments and results, the registers that the subroutine saves, and the subroutine's frame.
 * What alloca takes lies directly below the frame of the function that asks.
 */
#include <stdio.h>

#include "firmware/cpu/ptx/flatten.h"

/* In statements: what a kernel may grow by, and the most that a call by pointer inlines. */
#define INLINE_BUDGET 20000
#define SMALL_FUNCTION 60
#define SLOT 16

struct subroutine {
	const struct function *function;
	struct block *entry, *dispatch;
	VEC(struct block *) returns;
};

static enum ptx_type type_of_size(u64 size)
{
	return size >= 16 ? PTX_B128 :
	       size >= 8  ? PTX_B64 :
	       size >= 4  ? PTX_B32 :
	       size >= 2  ? PTX_B16 :
			    PTX_B8;
}

static bool holds_predicate(struct place place)
{
	return !place.in_memory && place.atom.type == PTX_PRED;
}

static void copy(struct flattener *f, struct place to, struct place from)
{
	u64 size = min_u64(to.size, from.size);
	enum ptx_type type = type_of_size(size);
	struct graph *g = f->g;
	char opcode[16];

	if (!size)
		return;
	if (holds_predicate(from)) {
		from.atom =
			COMPUTE(g, f->at, PTX_B32, "selp.b32", integer(1), integer(0), from.atom);
		copy(f, to, from);
	} else if (holds_predicate(to)) {
		struct place byte = { .atom = graph_register(g, PTX_B32), .size = 1 };

		copy(f, byte, from);
		MAKE(g, f->at, "setp.ne.b32", to.atom, byte.atom, integer(0));
	} else if (to.in_memory && from.in_memory) {
		for (u64 done = 0, step; done < size; done += step) {
			struct ptx_atom word = graph_register(g, PTX_B32);

			step = size - done >= 4 ? 4 : 1;
			graph_access(g, f->at, false, type_of_size(step), word, from.atom,
				     from.offset + done);
			graph_access(g, f->at, true, type_of_size(step), word, to.atom,
				     to.offset + done);
		}
	} else if (to.in_memory) {
		graph_access(g, f->at, true, type, from.atom, to.atom, to.offset);
	} else if (from.in_memory) {
		graph_access(g, f->at, false, type, to.atom, from.atom, from.offset);
	} else {
		snprintf(opcode, sizeof(opcode), "mov.%s", ptx_types[type].name);
		MAKE(g, f->at, opcode, to.atom, from.atom);
	}
}

static struct place in_register(struct ptx_atom atom)
{
	return (struct place){ .atom = atom,
			       .size = atom.kind == PTX_REGISTER ?
					       div_round_up(ptx_types[atom.type].bits, 8) :
					       8 };
}

static struct place actual(struct flattener *f, struct instance *in, const struct ptx_insn *insn,
			   int operand, u32 index)
{
	struct ptx_atom atom = insn_atom(insn, operand)[index];
	const struct symbol *symbol =
		atom.kind == PTX_SYMBOL ? f->g->source->symbols.at[atom.index] : NULL;

	if (symbol && symbol->space == SPACE_LOCAL && symbol->is_param)
		return place_of_symbol(f, in, symbol);
	if (symbol && !operand)
		insn_fail(f->g->pool, insn);
	return in_register(flatten_atom(f, in, atom));
}

/* The next @size bytes down from @base. */
static struct place push(struct ptx_atom base, s64 *offset, u64 size)
{
	*offset -= align_up(size, SLOT);
	return (struct place){ .atom = base, .in_memory = true, .offset = *offset, .size = size };
}

static void call_service(struct flattener *f, struct instance *in, const struct ptx_insn *insn,
			 const struct call *call, enum ptx_service service)
{
	struct ptx_atom atoms[1 + PTX_SERVICE_ARGS];
	struct graph *g = f->g;
	struct node *node;

	atoms[0] = graph_register(g, PTX_B64);
	for (u32 i = 0; i < PTX_SERVICE_ARGS; i++) {
		atoms[1 + i] = integer(0);
		if (call->arguments < 0 || i >= insn->operands[call->arguments].count)
			continue;
		atoms[1 + i] = graph_register(g, PTX_B64);
		copy(f, in_register(atoms[1 + i]), actual(f, in, insn, call->arguments, i));
	}
	node = graph_internal(g, f->at, KIND_SERVICE, service, atoms, ARRAY_SIZE(atoms));
	node->insn.line = insn->line;
	node->insn.origin = origin_within(g->pool, insn->origin, in->call);
	if (!call->results && insn->operands[0].count)
		copy(f, actual(f, in, insn, 0, 0), in_register(atoms[0]));
	if (service == PTX_SERVICE_ASSERTFAIL)
		f->at = graph_block(g);
}

static void call_subroutine(struct flattener *f, struct instance *in, const struct ptx_insn *insn,
			    const struct call *call, const struct function *function)
{
	struct subroutine *subroutine = NULL;
	struct graph *g = f->g;
	s64 offset = 0;

	vec_for_each(known, &f->subroutines)
		if (known->function == function)
			subroutine = known;
	if (!subroutine) {
		subroutine = pool_new(g->pool, struct subroutine, 1);
		subroutine->function = function;
		subroutine->entry = graph_block(g);
		vec_push(g->pool, &f->subroutines, subroutine);
	}
	copy(f, push(in->frame->bottom, &offset, 4),
	     in_register(integer(subroutine->returns.count)));
	for (u32 i = 0; i < function->params.count; i++)
		copy(f, push(in->frame->bottom, &offset, function->params.at[i]->size),
		     actual(f, in, insn, call->arguments, i));
	MAKE(g, f->at, "mov.b64", f->stack, in->frame->bottom);
	graph_jump(f->at, subroutine->entry);
	f->at = graph_block(g);
	vec_push(g->pool, &subroutine->returns, f->at);
	for (u32 i = 0; i < function->results.count; i++)
		copy(f, actual(f, in, insn, 0, i),
		     push(f->stack, &offset, function->results.at[i]->size));
}

/* Its size with all that it calls inlined. A function that recurses is beyond any budget. */
static u32 full_size(struct flattener *f, const struct function *function)
{
	u32 *known = map_get(&f->sizes, function->symbol->index, NULL, 0), size = 1;

	if (known)
		return *known;
	known = pool_new(f->g->pool, u32, 1);
	*known = INLINE_BUDGET + 1;
	map_put(f->g->pool, &f->sizes, function->symbol->index, NULL, 0, known);
	vec_for_each(statement, &function->statements) {
		const struct function *callee = NULL;
		struct call call;

		if (!strcmp(statement->insn.op->name, "call") &&
		    call_decode(&statement->insn, &call) && call.target->kind == PTX_SYMBOL)
			callee = f->g->source->symbols.at[call.target->index]->function;
		size = min_u64(size + 1 + (callee ? full_size(f, callee) : 0), INLINE_BUDGET + 1);
	}
	return *known = size;
}

static void call_function(struct flattener *f, struct instance *in, const struct ptx_insn *insn,
			  const struct call *call, const struct function *function)
{
	struct ptx_atom bottom = {};
	struct instance callee;

	if (f->inlined + full_size(f, function) > INLINE_BUDGET) {
		call_subroutine(f, in, insn, call, function);
		return;
	}
	f->inlined += 1 + function->statements.count;
	instance_init(f, &callee, function, in->frame);
	callee.inlined = true;
	if (graph_is_watched(f->g))
		callee.call = origin_within(f->g->pool, insn->origin, in->call);
	for (u32 i = 0; i < function->params.count; i++)
		copy(f, place_of_symbol(f, &callee, function->params.at[i]),
		     actual(f, in, insn, call->arguments, i));
	if (function->allocates)
		bottom = COMPUTE(f->g, f->at, PTX_B64, "mov.b64", in->frame->bottom);
	flatten_body(f, &callee);
	if (function->allocates)
		MAKE(f->g, f->at, "mov.b64", in->frame->bottom, bottom);
	for (u32 i = 0; i < function->results.count; i++)
		copy(f, actual(f, in, insn, 0, i),
		     place_of_symbol(f, &callee, function->results.at[i]));
}

void flatten_call(struct flattener *f, struct instance *in, const struct ptx_insn *insn)
{
	struct graph *g = f->g;
	struct ptx_atom pointer;
	struct block *after;
	struct call call;

	call_decode(insn, &call);
	if (call.target->kind == PTX_SYMBOL) {
		const struct symbol *target = g->source->symbols.at[call.target->index];

		if (target->function)
			call_function(f, in, insn, &call, target->function);
		else
			call_service(f, in, insn, &call, symbol_service(target));
		return;
	}
	pointer = flatten_atom(f, in, *call.target);
	after = graph_block(g);
	vec_for_each(symbol, &g->reach.symbols) {
		struct block *found, *other;

		if (!symbol->address_taken || !symbol->function ||
		    !call_matches(insn, &call, symbol->function))
			continue;
		found = graph_block(g);
		other = graph_case(g, f->at, pointer, symbol->index + 1, found);
		f->at = found;
		if (full_size(f, symbol->function) > SMALL_FUNCTION || in->inlined)
			call_subroutine(f, in, insn, &call, symbol->function);
		else
			call_function(f, in, insn, &call, symbol->function);
		graph_jump(f->at, after);
		f->at = other;
	}
	flatten_fault(f, PTX_FAULT_CALL);
	f->at = after;
}

void frame_init(struct flattener *f, struct frame *frame)
{
	frame->pointer = graph_register(f->g, PTX_B64);
	frame->bottom = f->g->reach.allocates ? graph_register(f->g, PTX_B64) : frame->pointer;
	frame->align = SLOT;
}

static void overflow_if(struct flattener *f, struct ptx_atom condition, struct block *otherwise)
{
	struct block *overflow = graph_block(f->g);

	graph_branch(f->g, f->at, condition, overflow, otherwise);
	f->at = overflow;
	flatten_fault(f, PTX_FAULT_STACK);
	f->at = otherwise;
}

static struct ptx_atom is_past_limit(struct flattener *f, struct ptx_atom address)
{
	return COMPUTE(f->g, f->at, PTX_PRED, "setp.lt.s64", address, f->stack_limit);
}

void flatten_stack(struct flattener *f, struct frame *frame, enum kind kind,
		   const struct ptx_atom *atoms, u32 count)
{
	struct graph *g = f->g;
	struct ptx_atom size;

	if (kind == KIND_STACK_RESTORE) {
		MAKE(g, f->at, "mov.b64", frame->bottom, atoms[0]);
		return;
	}
	if (kind == KIND_ALLOCA) {
		/* A size that would wrap around overflows like any other. */
		size = COMPUTE(g, f->at, PTX_B64, "min.u64", atoms[1],
			       integer(2 * PTX_LOCAL_STRIDE));
		MAKE(g, f->at, "and.b64", frame->bottom,
		     COMPUTE(g, f->at, PTX_B64, "sub.u64", frame->bottom, size),
		     integer(-max_u64(SLOT, count > 2 ? atoms[2].bits : 0)));
		overflow_if(f, is_past_limit(f, frame->bottom), graph_block(g));
	}
	MAKE(g, f->at, "mov.b64", atoms[0], frame->bottom);
}

/* An outer call of the same subroutine may still need the registers from @first to @end. */
static void save_registers(struct flattener *f, u32 first, u32 end, s64 *offset,
			   struct block *entry, struct block *exit)
{
	for (u32 i = first; i < end && f->g->reach.unbounded_stack; i++) {
		struct register_info info = f->g->registers.at[i];
		struct place held, slot;

		if (!info.lasting || info.fixed)
			continue;
		held = in_register(
			(struct ptx_atom){ .kind = PTX_REGISTER, .type = info.type, .index = i });
		slot = push(f->stack, offset, held.size);
		f->at = entry;
		copy(f, slot, held);
		f->at = exit;
		copy(f, held, slot);
	}
}

static void flatten_subroutine(struct flattener *f, struct subroutine *subroutine)
{
	const struct function *function = subroutine->function;
	struct graph *g = f->g;
	struct block *body = graph_block(g);
	u32 first = g->registers.count;
	struct ptx_atom top = graph_register(g, PTX_B64);
	struct frame frame = {};
	struct instance in;
	s64 offset = -SLOT;

	frame_init(f, &frame);
	instance_init(f, &in, function, &frame);
	f->at = body;
	vec_for_each(param, &function->params)
		copy(f, place_of_symbol(f, &in, param), push(top, &offset, param->size));
	flatten_body(f, &in);
	vec_for_each(result, &function->results)
		copy(f, push(top, &offset, result->size), place_of_symbol(f, &in, result));
	MAKE(g, f->at, "mov.b64", f->stack, top);
	subroutine->dispatch = f->at;
	save_registers(f, first, g->registers.count, &offset, subroutine->entry,
		       subroutine->dispatch);

	f->at = subroutine->entry;
	MAKE(g, f->at, "mov.b64", top, f->stack);
	MAKE(g, f->at, "and.b64", frame.pointer,
	     COMPUTE(g, f->at, PTX_B64, "add.u64", top, integer(offset - frame.size)),
	     integer(-(u64)frame.align));
	if (g->reach.allocates)
		MAKE(g, f->at, "mov.b64", frame.bottom, frame.pointer);
	overflow_if(f, is_past_limit(f, frame.pointer), body);
}

void flatten_subroutines(struct flattener *f)
{
	vec_for_each(subroutine, &f->subroutines)
		flatten_subroutine(f, subroutine);
	vec_for_each(subroutine, &f->subroutines) {
		struct ptx_atom number = graph_register(f->g, PTX_B32);
		u32 last = subroutine->returns.count - 1;

		f->at = subroutine->dispatch;
		graph_access(f->g, f->at, false, PTX_B32, number, f->stack, -SLOT);
		for (u32 i = 0; i < last; i++)
			f->at = graph_case(f->g, f->at, number, i, subroutine->returns.at[i]);
		graph_jump(f->at, subroutine->returns.at[last]);
	}
}
