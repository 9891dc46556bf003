// SPDX-License-Identifier: MIT
/*
 * From statements to a graph. Afterwards every atom is a register or a constant, every address is
 * in a register, guards are branches, and integer multiply-adds are in the steps that shapes
 * follow.
 *
 * A local address is an offset in the gang's memory. Each thread has a stretch of its own there,
 * unless no generic address can show the layout: then the threads' elements are interleaved, so
 * that an access at a uniform index is a plain vector.
 */
#include "firmware/cpu/ptx/flatten.h"

#include <stdio.h>

#include "uapi/hopper_launch.h"

void instance_init(struct flattener *f, struct instance *in, const struct function *function,
		   struct frame *frame)
{
	*in = (struct instance){
		.function = function,
		.frame = frame,
		.registers = pool_new(f->g->pool, struct ptx_atom, function->register_count),
		.blocks = pool_new(f->g->pool, struct block *, function->statements.count + 1),
		.end = graph_block(f->g),
	};
	in->blocks[function->statements.count] = in->end;
}

static struct ptx_atom map_register(struct flattener *f, struct instance *in, struct ptx_atom atom)
{
	if (!in->registers[atom.index].kind)
		in->registers[atom.index] = graph_register(f->g, atom.type);
	atom.index = in->registers[atom.index].index;
	return atom;
}

static bool fits_register(const struct symbol *symbol)
{
	return symbol->space == SPACE_LOCAL && symbol->is_param && !symbol->address_taken &&
	       (symbol->size == 4 || symbol->size == 8);
}

struct place place_of_symbol(struct flattener *f, struct instance *in, const struct symbol *symbol)
{
	struct place *place = map_get(&in->places, symbol->index, NULL, 0);
	struct frame *frame = in->frame;

	if (place)
		return *place;
	place = pool_new(f->g->pool, struct place, 1);
	place->size = symbol->size;
	if (symbol->space == SPACE_REGISTER) {
		place->atom = map_register(f, in,
					   (struct ptx_atom){ .kind = PTX_REGISTER,
							      .type = symbol->type,
							      .index = symbol->place });
	} else if (fits_register(symbol)) {
		place->atom = graph_register(f->g, symbol->size == 4 ? PTX_B32 : PTX_B64);
	} else {
		if (graph_is_watched(f->g))
			watch_local(f->g, frame, symbol);
		place->in_memory = true;
		place->atom = frame->pointer;
		place->offset = align_up(frame->size, symbol->align);
		frame->size = place->offset + symbol->size;
		frame->align = max_u64(frame->align, symbol->align);
		if (frame->size > HOPPER_MAX_LOCAL)
			pool_fail(f->g->pool, -ENOTSUP,
				  "it needs too much local memory: the limit is %d KiB",
				  HOPPER_MAX_LOCAL >> 10);
	}
	map_put(f->g->pool, &in->places, symbol->index, NULL, 0, place);
	return *place;
}

static struct ptx_atom symbol_address(struct flattener *f, struct instance *in,
				      struct ptx_atom atom)
{
	const struct symbol *symbol = f->g->source->symbols.at[atom.index];
	struct ptx_atom base;
	struct place place;

	switch (symbol->space) {
	case SPACE_CODE:
		return integer(symbol->index + 1);
	case SPACE_PARAM:
		return (struct ptx_atom){ .kind = PTX_INTEGER,
					  .index = symbol->index + 1,
					  .bits = symbol->place + atom.bits };
	case SPACE_SHARED:
		return integer(*(u32 *)map_get(&f->g->reach.shared, symbol->index, NULL, 0) +
			       atom.bits);
	case SPACE_LOCAL:
		place = place_of_symbol(f, in, symbol);
		base = place.atom;
		atom.bits += place.offset;
		break;
	default:
		base = flatten_special(f, SPECIAL_VARIABLE, symbol->place);
	}
	return COMPUTE(f->g, f->at, PTX_B64, "add.u64", base, integer(atom.bits));
}

struct ptx_atom flatten_atom(struct flattener *f, struct instance *in, struct ptx_atom atom)
{
	if (atom.kind == PTX_REGISTER)
		return map_register(f, in, atom);
	if (atom.kind == PTX_SYMBOL)
		return symbol_address(f, in, atom);
	return atom.kind == PTX_SPECIAL ? flatten_special(f, atom.index, atom.bits) : atom;
}

void flatten_fault(struct flattener *f, enum ptx_fault fault)
{
	graph_internal(f->g, f->at, KIND_TRAP, fault, NULL, 0);
	f->at = graph_block(f->g);
}

static struct ptx_atom widen(struct flattener *f, struct ptx_atom atom)
{
	if (atom.kind != PTX_REGISTER)
		return COMPUTE(f->g, f->at, PTX_B64, "mov.b64", atom);
	if (ptx_types[atom.type].bits < 64)
		return COMPUTE(f->g, f->at, PTX_B64, "cvt.u64.u32", atom);
	return atom;
}

static bool is_windowed(enum space space)
{
	return space == SPACE_SHARED || space == SPACE_LOCAL || space == SPACE_PARAM;
}

static struct ptx_atom to_generic(struct flattener *f, struct ptx_atom address, enum space space)
{
	if (!is_windowed(space))
		return address;
	return COMPUTE(f->g, f->at, PTX_B64, "add.u64", widen(f, address),
		       flatten_special(f, SPECIAL_WINDOW, space));
}

static struct ptx_atom in_window(struct flattener *f, struct ptx_atom address, enum space space)
{
	u64 size = space == SPACE_SHARED ? PTX_SHARED_SIZE :
		   space == SPACE_LOCAL	 ? MAX_LANES * PTX_LOCAL_STRIDE :
					   f->g->kernel->kernel.params_size;
	struct ptx_atom offset = COMPUTE(f->g, f->at, PTX_B64, "sub.u64", address,
					 flatten_special(f, SPECIAL_WINDOW, space));

	return COMPUTE(f->g, f->at, PTX_PRED, "setp.lt.u64", offset, integer(size));
}

static struct ptx_atom in_constants(struct flattener *f, struct ptx_atom address)
{
	struct ptx_atom found = integer(0);
	struct graph *g = f->g;

	vec_for_each(symbol, &g->source->symbols) {
		struct ptx_atom offset;

		if (symbol->space != SPACE_CONST || !symbol->defined)
			continue;
		offset = COMPUTE(g, f->at, PTX_B64, "sub.u64", address,
				 flatten_special(f, SPECIAL_VARIABLE, symbol->place));
		found = COMPUTE(g, f->at, PTX_PRED, "setp.lt.or.u64", offset, integer(symbol->size),
				found);
	}
	return found;
}

static struct ptx_atom in_space(struct flattener *f, struct ptx_atom address, enum space space)
{
	struct ptx_atom other;

	if (space != SPACE_GLOBAL)
		return space == SPACE_CONST ? in_constants(f, address) :
					      in_window(f, address, space);
	other = COMPUTE(f->g, f->at, PTX_PRED, "or.pred", in_window(f, address, SPACE_SHARED),
			in_window(f, address, SPACE_LOCAL));
	other = COMPUTE(f->g, f->at, PTX_PRED, "or.pred", other, in_constants(f, address));
	return COMPUTE(f->g, f->at, PTX_PRED, "not.pred", other);
}

/* mad.lo, mad.wide and mul.wide of 32 bits or more, and the negations. */
static bool split_integer(struct flattener *f, const struct ptx_insn *insn)
{
	const char *name = insn->op->name,
		   *extend = insn->types[0] == PTX_S32 ? "cvt.s64.s32" : "cvt.u64.u32";
	bool adds = !strcmp(name, "mad"), wide = insn_has(insn, "wide");
	const struct ptx_type_info *type = &ptx_types[insn->types[0]];
	bool long_result = wide || type->bits == 64;
	struct ptx_atom *atoms = insn->atoms;
	struct graph *g = f->g;

	if (type->kind == 'f' || type->bits < 32 || type->name[3] ||
	    insn->atom_count != insn->operand_count ||
	    ptx_types[atoms[0].type].bits != (long_result ? 64 : 32))
		return false;
	if (!strcmp(name, "neg") || !strcmp(name, "not")) {
		MAKE(g, f->at, long_result ? "sub.u64" : "sub.u32", atoms[0],
		     integer(-(name[1] == 'o')), atoms[1]);
		return true;
	}
	if (insn->modifier_count != 1 ||
	    !(adds ? wide || insn_has(insn, "lo") : wide && !strcmp(name, "mul")))
		return false;
	for (u32 i = 1; wide && i <= 2; i++)
		atoms[i] = COMPUTE(g, f->at, PTX_B64, extend, atoms[i]);
	atoms[1] = COMPUTE(g, f->at, long_result ? PTX_B64 : PTX_B32,
			   long_result ? "mul.lo.u64" : "mul.lo.u32", atoms[1], atoms[2]);
	MAKE(g, f->at, long_result ? "add.u64" : "add.u32", atoms[0], atoms[1],
	     adds ? atoms[3] : integer(0));
	return true;
}

static void flatten_barrier(struct flattener *f, struct ptx_insn *insn, u32 mode)
{
	struct ptx_atom *atoms = insn->atoms, result = atoms[0], vote = integer(0);
	u32 count = insn->atom_count;
	struct graph *g = f->g;
	struct block *after = graph_block(g);

	if (mode < BARRIER_SYNC) {
		vote = atoms[--count];
		if (mode == BARRIER_AND)
			vote = COMPUTE(g, f->at, PTX_PRED, "not.pred", vote);
		atoms++, count--;
	}
	graph_internal(g, f->at, KIND_BARRIER, mode,
		       ATOMS(atoms[0], count > 1 ? atoms[1] : integer(0), vote));
	graph_jump(f->at, after);
	after->resumes = true;
	f->at = after;
	if (mode < BARRIER_SYNC) {
		static const char *const opcodes[] = { "add.u32", "setp.eq.u32", "setp.ne.u32" };
		struct node *tally =
			graph_internal(g, after, KIND_TALLY, 0, ATOMS(graph_register(g, PTX_B32)));

		MAKE(g, after, opcodes[mode], result, insn_result(tally), integer(0));
	}
}

static struct block *block_at(struct flattener *f, struct instance *in, u32 label)
{
	u32 statement = in->function->labels.at[label]->definition->statement;

	if (!in->blocks[statement])
		in->blocks[statement] = graph_block(f->g);
	return in->blocks[statement];
}

/* A parameter that lives in a register is read and written by a move. */
static bool move_param(struct flattener *f, struct instance *in, const struct ptx_insn *insn,
		       const struct decoded *d)
{
	const struct ptx_atom *address = &insn->atoms[d->kind == KIND_LOAD];
	const struct symbol *symbol;
	struct ptx_atom data, held;
	char opcode[16];

	if (d->space != SPACE_PARAM || insn->atom_count != 2 || address->kind != PTX_SYMBOL)
		return false;
	symbol = f->g->source->symbols.at[address->index];
	if (!fits_register(symbol))
		return false;
	held = place_of_symbol(f, in, symbol).atom;
	data = flatten_atom(f, in, insn->atoms[d->kind != KIND_LOAD]);
	snprintf(opcode, sizeof(opcode), "mov.%s", ptx_types[insn->types[0]].name);
	MAKE(f->g, f->at, opcode, d->kind == KIND_LOAD ? data : held,
	     d->kind == KIND_LOAD ? held : data);
	return true;
}

static void flatten_access(struct flattener *f, struct ptx_insn *insn, enum space space,
			   enum space named)
{
	u32 operand = insn->operands[0].form != PTX_ADDRESS;
	struct ptx_atom *address = insn_atom(insn, operand);
	struct graph *g = f->g;
	struct node *node;

	if (space == SPACE_GENERIC)
		*address = to_generic(f, *address, named);
	if (address->kind != PTX_REGISTER || !is_windowed(space))
		*address = widen(f, *address);
	if (space == SPACE_LOCAL && f->interleave) {
		struct ptx_operand *operands =
			pool_copy(g->pool, insn->operands, insn->operand_count * sizeof(*operands));

		*address = COMPUTE(
			g, f->at, PTX_B32, "add.u32",
			COMPUTE(g, f->at, PTX_B32, "mul.lo.u32", *address, integer(g->lanes)),
			COMPUTE(g, f->at, PTX_B32, "mul.lo.u32",
				flatten_special(f, SPECIAL_LANE, 0), integer(f->interleave)));
		operands[operand].offset = (u64)operands[operand].offset * g->lanes;
		insn->operands = operands;
	}
	node = graph_append(g, f->at, insn);
	node->decoded.space = space;
	if (space == SPACE_LOCAL && f->interleave)
		node->step *= g->lanes;
}

static void flatten_plain(struct flattener *f, struct instance *in, struct ptx_insn insn,
			  const struct decoded *d)
{
	enum space space = d->space, named = SPACE_GENERIC;
	struct ptx_atom atoms[PTX_MAX_ATOMS];
	struct graph *g = f->g;

	if (d->kind >= KIND_CVTA && d->kind <= KIND_ATOMIC) {
		const struct ptx_atom *address =
			insn_atom(&insn, insn.operands[0].form != PTX_ADDRESS);

		if (address->kind == PTX_SYMBOL)
			named = g->source->symbols.at[address->index]->space;
	}
	for (u32 i = 0; i < insn.atom_count; i++)
		atoms[i] = flatten_atom(f, in, insn.atoms[i]);
	insn.atoms = atoms;
	insn.origin = origin_within(g->pool, insn.origin, in->call);
	if (space == SPACE_PARAM &&
	    (named ? named == SPACE_LOCAL : d->kind != KIND_CVTA && !in->function->is_kernel))
		space = SPACE_LOCAL;
	if (d->kind == KIND_CVTA && d->mode == CVTA_TO && is_windowed(space))
		MAKE(g, f->at, "sub.u64", atoms[0], atoms[1],
		     flatten_special(f, SPECIAL_WINDOW, space));
	else if (d->kind == KIND_CVTA)
		MAKE(g, f->at, "mov.b64", atoms[0], to_generic(f, atoms[1], space));
	else if (d->kind == KIND_ISSPACEP)
		MAKE(g, f->at, "mov.pred", atoms[0],
		     in_space(f, widen(f, to_generic(f, atoms[1], named)), space));
	else if (d->kind >= KIND_LOAD && d->kind <= KIND_ATOMIC)
		flatten_access(f, &insn, space, named);
	else if (kind_is_stack(d->kind))
		flatten_stack(f, in->frame, d->kind, atoms, insn.atom_count);
	else if (d->kind == KIND_BARRIER)
		flatten_barrier(f, &insn, d->mode);
	else if (d->kind != KIND_VALUE || !insn.atom_count || !split_integer(f, &insn))
		graph_append(g, f->at, &insn);
}

static void flatten_table(struct flattener *f, struct instance *in, const struct ptx_insn *insn)
{
	const struct label *table = in->function->labels.at[insn->atoms[1].index]->definition;
	struct ptx_atom index =
		COMPUTE(f->g, f->at, PTX_B32, "mov.b32", flatten_atom(f, in, insn->atoms[0]));

	for (u32 i = 0; i < table->targets.count; i++)
		f->at = graph_case(f->g, f->at, index, i, block_at(f, in, table->targets.at[i]));
	flatten_fault(f, PTX_FAULT_CALL);
}

static void flatten_statement(struct flattener *f, struct instance *in, const struct statement *s)
{
	const struct ptx_insn *insn = &s->insn;
	struct block *after = NULL;
	struct decoded d;

	insn_decode(insn, &d);
	if (s->guard.kind) {
		struct block *guarded = graph_block(f->g);

		after = graph_block(f->g);
		graph_branch(f->g, f->at, map_register(f, in, s->guard), guarded, after);
		f->at = guarded;
	}
	if (d.kind == KIND_BRANCH || d.kind == KIND_RETURN || d.kind == KIND_EXIT) {
		graph_jump(f->at, d.kind == KIND_BRANCH ? block_at(f, in, insn->atoms[0].index) :
				  d.kind == KIND_RETURN ? in->end :
							  NULL);
		f->at = graph_block(f->g);
	} else if (d.kind == KIND_BRANCH_TABLE) {
		flatten_table(f, in, insn);
	} else if (d.kind == KIND_CALL) {
		flatten_call(f, in, insn);
	} else if (d.kind == KIND_TRAP) {
		flatten_fault(f, PTX_FAULT_TRAP);
	} else if (d.kind != KIND_NOTHING && !((d.kind == KIND_LOAD || d.kind == KIND_STORE) &&
					       move_param(f, in, insn, &d))) {
		flatten_plain(f, in, *insn, &d);
	}
	if (after) {
		graph_jump(f->at, after);
		f->at = after;
	}
}

void flatten_body(struct flattener *f, struct instance *in)
{
	const struct function *function = in->function;

	for (u32 i = 0; i < function->labels.count; i++)
		block_at(f, in, i);
	for (u32 i = 0; i <= function->statements.count; i++) {
		if (in->blocks[i]) {
			graph_jump(f->at, in->blocks[i]);
			f->at = in->blocks[i];
		}
		if (i < function->statements.count)
			flatten_statement(f, in, function->statements.at[i]);
	}
}

static u32 find_interleave(const struct function *kernel)
{
	u32 size = 0;

	vec_for_each(statement, &kernel->statements) {
		const struct ptx_insn *insn = &statement->insn;
		u32 bytes = ptx_types[insn->types[0]].bits / 8;
		const char *name = insn->op->name;

		if (!strcmp(name, "call"))
			return 0;
		if (!insn_has(insn, "local"))
			continue;
		if ((strcmp(name, "ld") != 0 && strcmp(name, "st") != 0) || (size && size != bytes))
			return 0;
		size = bytes;
	}
	return size;
}

void graph_flatten(struct graph *g)
{
	struct flattener flattener = { .g = g,
				       .interleave = graph_is_watched(g) || g->reach.allocates ?
							     0 :
							     find_interleave(g->kernel) };
	struct flattener *f = &flattener;
	struct frame frame = { .outermost = true };
	struct instance kernel;

	f->entry = graph_block(g);
	f->at = graph_block(g);
	graph_jump(f->entry, f->at);
	frame_init(f, &frame);
	f->stack = graph_register(g, PTX_B64);
	f->stack_limit = graph_register(g, PTX_B64);
	instance_init(f, &kernel, g->kernel, &frame);
	flatten_body(f, &kernel);
	flatten_subroutines(f);

	frame.size = align_up(frame.size, frame.align);
	g->local_stride =
		f->subroutines.count || g->reach.allocates ? PTX_LOCAL_STRIDE : frame.size;
	g->frame_start = g->local_stride - frame.size;
	MAKE(g, f->entry, "mul.lo.u64", f->stack_limit,
	     COMPUTE(g, f->entry, PTX_B64, "cvt.u64.u32", flatten_special(f, SPECIAL_LANE, 0)),
	     integer(f->interleave ? 0 : g->local_stride));
	MAKE(g, f->entry, "add.u64", frame.pointer, f->stack_limit, integer(g->frame_start));
	if (g->reach.allocates)
		MAKE(g, f->entry, "mov.b64", frame.bottom, frame.pointer);
}
