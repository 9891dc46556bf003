// SPDX-License-Identifier: MIT
/* Building a graph's blocks and nodes. */
#include <stdio.h>

#include "firmware/cpu/ptx/compiler.h"

struct block *graph_block(struct graph *g)
{
	struct block *block = pool_new(g->pool, struct block, 1);

	block->next_count = 1;
	vec_push(g->pool, &g->blocks, block);
	return block;
}

struct ptx_atom graph_register(struct graph *g, enum ptx_type type)
{
	vec_push(g->pool, &g->registers, { .type = type });
	return (struct ptx_atom){ .kind = PTX_REGISTER,
				  .type = type,
				  .index = g->registers.count - 1 };
}

static bool is_plain_integer(enum ptx_type type)
{
	return (type >= PTX_B8 && type <= PTX_B64) || (type >= PTX_U8 && type <= PTX_U64) ||
	       (type >= PTX_S8 && type <= PTX_S64);
}

static enum algebra find_algebra(const struct ptx_insn *insn)
{
	static const char *const names[] = {
		[ALG_COPY] = "mov",	[ALG_CONVERT] = "cvt", [ALG_ADD] = "add", [ALG_SUB] = "sub",
		[ALG_MUL] = "mul",	[ALG_SHL] = "shl",     [ALG_SHR] = "shr", [ALG_AND] = "and",
		[ALG_OR] = "or",	[ALG_XOR] = "xor",     [ALG_DIV] = "div", [ALG_REM] = "rem",
		[ALG_COMPARE] = "setp", [ALG_SELECT] = "selp",
	};
	u32 bits = ptx_types[insn->types[0]].bits;
	enum algebra found = ALG_NONE;

	for (u32 i = ALG_COPY; i < ARRAY_SIZE(names); i++)
		if (!strcmp(insn->op->name, names[i]))
			found = i;
	if (!found || insn->atom_count != insn->operand_count ||
	    insn->atoms[0].kind != PTX_REGISTER ||
	    insn->atom_count != (found <= ALG_CONVERT ? 2 :
				 found == ALG_SELECT  ? 4 :
							3))
		return ALG_NONE;
	if (found != ALG_COMPARE && ptx_types[insn->atoms[0].type].bits != bits)
		return ALG_NONE;
	if (found == ALG_COPY || found == ALG_SELECT)
		return insn->atoms[1].negate ? ALG_NONE : found;
	for (u32 i = 0; i < insn->type_count; i++)
		if (!is_plain_integer(insn->types[i]))
			return ALG_NONE;
	for (u32 i = found == ALG_COMPARE; i < insn->atom_count; i++)
		if (insn->atoms[i].kind == PTX_REGISTER && !is_plain_integer(insn->atoms[i].type))
			return ALG_NONE;
	if (found == ALG_MUL)
		return insn_has(insn, "lo") ? found : ALG_NONE;
	return found == ALG_COMPARE || !insn->modifier_count ? found : ALG_NONE;
}

struct node *graph_append(struct graph *g, struct block *block, const struct ptx_insn *insn)
{
	struct node *node = pool_new(g->pool, struct node, 1);

	node->insn = *insn;
	node->insn.atoms = pool_copy(g->pool, insn->atoms, insn->atom_count * sizeof(*insn->atoms));
	node->block = block;
	node->count = insn->atom_count + 1;
	node->values = pool_new(g->pool, struct value *, node->count);
	if (!insn->op->lower && insn->op->arg >= KIND_SPECIAL)
		node->decoded = (struct decoded){ .members = -1 };
	else if (!insn_decode(&node->insn, &node->decoded))
		insn_fail(g->pool, insn);
	node->algebra = insn->op->lower ? find_algebra(insn) : ALG_NONE;
	node->step = ptx_types[insn->types[0]].bits / 8;
	for (u32 i = insn->atom_count; i--;) {
		struct register_info *info;

		if (insn->atoms[i].kind != PTX_REGISTER)
			continue;
		info = &g->registers.at[insn->atoms[i].index];
		info->lasting |= info->block ? info->block != block : !insn->atoms[i].written;
		info->block = block;
	}
	vec_push(g->pool, &block->nodes, node);
	g->node_count++;
	return node;
}

static struct ptx_operand *set_atoms(struct graph *g, struct ptx_insn *insn,
				     const struct ptx_atom *atoms, u32 count)
{
	struct ptx_operand *operands = pool_new(g->pool, struct ptx_operand, count);

	insn->atoms = pool_copy(g->pool, atoms, count * sizeof(*atoms));
	insn->operands = operands;
	insn->atom_count = insn->operand_count = count;
	for (u32 i = 0; i < count; i++) {
		operands[i] = (struct ptx_operand){ .first = i, .count = 1 };
		insn->atoms[i].written = false;
	}
	return operands;
}

struct node *graph_make(struct graph *g, struct block *block, const char *opcode,
			const struct ptx_atom *atoms, u32 count)
{
	struct ptx_insn insn;

	opcode_parse(g->pool, &g->opcodes, opcode, strlen(opcode), &insn);
	set_atoms(g, &insn, atoms, count);
	insn_mark_results(&insn);
	return graph_append(g, block, &insn);
}

struct node *graph_internal(struct graph *g, struct block *block, enum kind kind, u32 mode,
			    const struct ptx_atom *atoms, u32 count)
{
	static const struct ptx_op op = { "", NULL, 0, KIND_SPECIAL };
	struct ptx_insn insn = { .op = &op, .text = "" };
	struct node *node;

	set_atoms(g, &insn, atoms, count);
	if (kind >= KIND_SPECIAL)
		insn.atoms[0].written = true;
	if (kind != KIND_SPECIAL && kind != KIND_TALLY)
		insn.flags = PTX_OP_EFFECT;
	node = graph_append(g, block, &insn);
	node->decoded.kind = kind;
	node->decoded.mode = mode;
	return node;
}

void graph_access(struct graph *g, struct block *block, bool store, enum ptx_type type,
		  struct ptx_atom data, struct ptx_atom base, s64 offset)
{
	struct ptx_operand *address;
	struct ptx_insn insn;
	char opcode[32];

	opcode_parse(g->pool, &g->opcodes, opcode,
		     snprintf(opcode, sizeof(opcode), "%s.local.%s", store ? "st" : "ld",
			      ptx_types[type].name),
		     &insn);
	address = set_atoms(g, &insn, ATOMS(store ? base : data, store ? data : base)) + !store;
	address->form = PTX_ADDRESS;
	address->offset = offset;
	insn_mark_results(&insn);
	graph_append(g, block, &insn);
}

void graph_jump(struct block *from, struct block *to)
{
	from->next[0] = to;
	from->next_count = 1;
}

void graph_branch(struct graph *g, struct block *from, struct ptx_atom condition,
		  struct block *taken, struct block *other)
{
	from->next[condition.negate] = taken;
	from->next[!condition.negate] = other;
	from->next_count = 2;
	condition.negate = false;
	graph_internal(g, from, KIND_BRANCH, 0, &condition, 1);
}

struct block *graph_case(struct graph *g, struct block *from, struct ptx_atom selector, u64 value,
			 struct block *to)
{
	const char *opcode = ptx_types[selector.type].bits == 64 ? "setp.eq.b64" : "setp.eq.b32";
	struct block *other = graph_block(g);

	graph_branch(g, from, COMPUTE(g, from, PTX_PRED, opcode, selector, integer(value)), to,
		     other);
	return other;
}
