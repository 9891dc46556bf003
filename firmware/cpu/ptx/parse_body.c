// SPDX-License-Identifier: MIT
/* A function's statements. A name that is not declared is taken for a label, until the end. */
#include <stdio.h>

#include "firmware/cpu/ptx/parser.h"

#define MAX_SCOPE_DEPTH 64

struct operands {
	struct ptx_operand operands[PTX_MAX_OPERANDS];
	struct ptx_atom atoms[PTX_MAX_ATOMS];
	u32 atom_count;
};

static void add_atom(struct parser *p, struct operands *list, struct ptx_atom atom)
{
	if (list->atom_count == PTX_MAX_ATOMS)
		lexer_fail(&p->lexer, "too many operands or arguments: the limit is %d",
			   PTX_MAX_ATOMS);
	list->atoms[list->atom_count++] = atom;
}

static bool find_special(struct token name, struct ptx_atom *atom)
{
#define SPECIAL_ROW(NAME, spelling, parts) { spelling, sizeof(spelling) - 1, parts },
	static const struct {
		const char *stem;
		u32 length, parts;
	} specials[] = { SPECIALS(SPECIAL_ROW) };

	for (u32 i = 0; i < ARRAY_SIZE(specials); i++) {
		u32 length = specials[i].length, parts = specials[i].parts;

		if (name.length < length || memcmp(name.text, specials[i].stem, length) != 0)
			continue;
		for (u32 part = 0; part < parts; part++) {
			char suffix[12] = "";

			if (parts > 1)
				snprintf(suffix, sizeof(suffix), parts == 3 ? ".%c" : "%u",
					 parts == 3 ? 'x' + part : part);
			if (name.length != length + strlen(suffix) ||
			    memcmp(name.text + length, suffix, name.length - length) != 0)
				continue;
			*atom = (struct ptx_atom){ .kind = PTX_SPECIAL, .index = i, .bits = part };
			return true;
		}
	}
	return false;
}

static u32 use_label(struct parser *p, struct token name)
{
	struct label *label = pool_new(p->pool, struct label, 1);

	label->name = name;
	label->scope = p->scope;
	vec_push(p->pool, &p->function->labels, label);
	return p->function->labels.count - 1;
}

/* A vector register is a run of plain ones, of which a suffix such as .y picks one. */
static void add_register(struct parser *p, struct operands *list, const struct symbol *symbol,
			 const char *suffix, bool negate)
{
	static const char suffixes[] = "xyzwrgba";
	struct ptx_atom atom = { .kind = PTX_REGISTER, .type = symbol->type, .negate = negate };
	u32 parts = symbol->size / div_round_up(ptx_types[symbol->type].bits, 8), first = 0;

	if (parts == 1) {
		atom.selector = suffix;
	} else if (suffix) {
		const char *at = strlen(suffix) == 1 ? strchr(suffixes, *suffix) : NULL;

		first = at ? (at - suffixes) % 4 : parts;
		if (first >= parts)
			lexer_fail(&p->lexer, "the register has no part .%.80s", suffix);
		parts = first + 1;
	}
	for (u32 i = first; i < parts; i++) {
		atom.index = symbol->place + i;
		add_atom(p, list, atom);
	}
}

static void parse_name(struct parser *p, struct operands *list, bool negate)
{
	struct token name = lexer_word(&p->lexer), stem = name;
	const char *dot = memchr(name.text, '.', name.length);
	struct ptx_atom atom = { .kind = PTX_SYMBOL };
	struct symbol *symbol;

	if (dot)
		stem.length = dot - name.text;
	symbol = parser_find(p, stem);
	if (symbol && symbol->space == SPACE_REGISTER) {
		add_register(p, list, symbol,
			     dot ? pool_string(p->pool, dot + 1, name.length - stem.length - 1) :
				   NULL,
			     negate);
		return;
	}
	if (symbol && stem.length == name.length) {
		atom.index = symbol->index;
		if (lexer_accept(&p->lexer, "[")) {
			atom.bits = lexer_integer(&p->lexer, UINT32_MAX) *
				    ptx_types[symbol->type].bits / 8;
			lexer_expect(&p->lexer, "]");
		} else if (lexer_sees(&p->lexer, "+")) {
			atom.bits = lexer_integer(&p->lexer, UINT64_MAX);
		}
		if (!map_get(&p->used, symbol->index, NULL, 0)) {
			map_put(p->pool, &p->used, symbol->index, NULL, 0, symbol);
			vec_push(p->pool, &p->function->uses, symbol);
		}
	} else if (!find_special(name, &atom)) {
		atom = (struct ptx_atom){ .kind = PTX_LABEL, .index = use_label(p, name) };
	}
	atom.negate = negate;
	add_atom(p, list, atom);
}

static void parse_atoms(struct parser *p, struct operands *list)
{
	struct lexer *lexer = &p->lexer;
	bool negate = lexer_accept(lexer, "!");

	if (lexer_sees(lexer, "-")) {
		struct lexer ahead = *lexer;

		lexer_take(&ahead);
		if (ahead.token.kind == TOKEN_WORD && !lexer_sees(&ahead, "WARP_SZ"))
			negate = lexer_accept(lexer, "-");
	}
	if (lexer_accept(lexer, "_")) {
		add_atom(p, list, (struct ptx_atom){ .kind = PTX_SINK });
	} else if (lexer->token.kind == TOKEN_WORD && !lexer_sees(lexer, "WARP_SZ")) {
		parse_name(p, list, negate);
	} else {
		struct ptx_atom atom = lexer_constant(lexer);

		atom.bits = negate ? !atom.bits : atom.bits;
		add_atom(p, list, atom);
	}
}

static void parse_list(struct parser *p, struct operands *list, const char *end)
{
	if (lexer_accept(&p->lexer, end))
		return;
	do
		parse_atoms(p, list);
	while (lexer_accept(&p->lexer, ","));
	lexer_expect(&p->lexer, end);
}

static struct ptx_operand parse_operand(struct parser *p, struct operands *list, bool is_call)
{
	struct ptx_operand operand = { .first = list->atom_count };
	struct lexer *lexer = &p->lexer;

	if (lexer_accept(lexer, "[")) {
		operand.form = PTX_ADDRESS;
		parse_atoms(p, list);
		if (!lexer_sees(lexer, "]"))
			operand.offset = lexer_integer(lexer, UINT64_MAX);
		lexer_expect(lexer, "]");
	} else if (lexer_accept(lexer, "{")) {
		operand.form = PTX_VECTOR;
		parse_list(p, list, "}");
	} else if (is_call && lexer_accept(lexer, "(")) {
		operand.form = PTX_LIST;
		parse_list(p, list, ")");
	} else {
		parse_atoms(p, list);
		if (list->atom_count - operand.first > 1) {
			operand.form = PTX_VECTOR;
		} else if (lexer_accept(lexer, "|")) {
			operand.form = PTX_PAIR;
			parse_atoms(p, list);
		}
	}
	operand.count = list->atom_count - operand.first;
	return operand;
}

/* Both [a, {x, y}] and {r, g, b, a}|p become one vector. */
static struct ptx_operand parse_texture_operand(struct parser *p, struct operands *list)
{
	struct ptx_operand operand = { .form = PTX_VECTOR, .first = list->atom_count };
	bool bracket = lexer_accept(&p->lexer, "[");

	do {
		if (lexer_accept(&p->lexer, "{"))
			parse_list(p, list, "}");
		else
			parse_atoms(p, list);
	} while (lexer_accept(&p->lexer, bracket ? "," : "|"));
	if (bracket)
		lexer_expect(&p->lexer, "]");
	operand.count = list->atom_count - operand.first;
	return operand;
}

static void parse_instruction(struct parser *p, struct token opcode, struct ptx_atom guard);
static void parse_block(struct parser *p);

/* Read what stands for an instruction that the compiler does not know. */
static void parse_rewritten(struct parser *p, const struct ptx_insn *insn, struct ptx_atom guard)
{
	static const char skip[] = "bra __end;";
	const char *text = async_rewrite(p, insn);
	struct lexer outer = p->lexer;

	if (!text)
		insn_fail(p->pool, insn);
	parser_open_scope(p);
	if (guard.kind == PTX_REGISTER) {
		guard.negate = !guard.negate;
		lexer_start(&p->lexer, p->pool, skip, strlen(skip));
		parse_instruction(p, lexer_word(&p->lexer), guard);
	}
	lexer_start(&p->lexer, p->pool, text, strlen(text));
	p->lexer.line = p->lexer.token.line = insn->line;
	parse_block(p);
	p->lexer = outer;
}

static void parse_instruction(struct parser *p, struct token opcode, struct ptx_atom guard)
{
	struct statement *statement = pool_new(p->pool, struct statement, 1);
	struct ptx_atom carry = { .kind = PTX_REGISTER, .type = PTX_PRED };
	struct ptx_insn *insn = &statement->insn;
	struct operands list;

	opcode_parse(p->pool, &p->source->opcodes, opcode.text, opcode.length, insn);
	insn->line = opcode.line;
	insn->origin = p->origin;
	if (!insn->op) {
		parse_rewritten(p, insn, guard);
		return;
	}
	list.atom_count = 0;
	while (!lexer_accept(&p->lexer, ";")) {
		if (insn->operand_count == PTX_MAX_OPERANDS ||
		    (insn->operand_count && !lexer_accept(&p->lexer, ",")))
			lexer_expected(&p->lexer, ";");
		list.operands[insn->operand_count++] =
			!insn->op->lower && insn->op->arg == KIND_TEXTURE ?
				parse_texture_operand(p, &list) :
				parse_operand(p, &list,
					      !insn->op->lower && insn->op->arg == KIND_CALL);
	}
	if (insn->op->flags & PTX_OP_CARRY)
		add_atom(p, &list, carry);
	carry.written = true;
	if (insn_has(insn, "cc"))
		add_atom(p, &list, carry);
	insn->atom_count = list.atom_count;
	insn->atoms = pool_copy(p->pool, list.atoms, list.atom_count * sizeof(list.atoms[0]));
	insn->operands =
		pool_copy(p->pool, list.operands, insn->operand_count * sizeof(list.operands[0]));
	insn_mark_results(insn);
	statement->guard = guard;
	vec_push(p->pool, &p->function->statements, statement);
}

static struct ptx_atom parse_guard(struct parser *p)
{
	bool negate = lexer_accept(&p->lexer, "!");
	struct operands list;

	list.atom_count = 0;
	parse_name(p, &list, negate);
	if (list.atom_count != 1 || list.atoms[0].kind != PTX_REGISTER ||
	    list.atoms[0].type != PTX_PRED)
		lexer_fail(&p->lexer, "a guard must be a predicate register");
	return list.atoms[0];
}

static void define_label(struct parser *p, struct token name)
{
	struct label *label = pool_new(p->pool, struct label, 1);
	struct lexer *lexer = &p->lexer;

	if (map_get(&p->label_names, p->scope, name.text, name.length))
		line_fail(p->pool, -EINVAL, name.line, "%.*s is defined twice",
			  (int)min_u64(name.length, 200), name.text);
	map_put(p->pool, &p->label_names, p->scope, name.text, name.length, label);
	label->statement = p->function->statements.count;
	if (lexer_accept(lexer, ".branchtargets")) {
		do
			vec_push(p->pool, &label->targets, use_label(p, lexer_word(lexer)));
		while (lexer_accept(lexer, ","));
		lexer_expect(lexer, ";");
	} else if (lexer_accept(lexer, ".calltargets")) {
		do {
			struct symbol *target = parser_find(p, lexer_word(lexer));

			if (target)
				target->address_taken = true;
		} while (lexer_accept(lexer, ","));
		lexer_expect(lexer, ";");
	} else if (lexer_accept(lexer, ".callprototype")) {
		lexer_skip_past(lexer, ";");
	}
}

static void resolve_labels(struct parser *p)
{
	vec_for_each(use, &p->function->labels) {
		struct token name = use->name;

		for (u32 scope = use->scope; scope && !use->definition;
		     scope = p->parents.at[scope])
			use->definition = map_get(&p->label_names, scope, name.text, name.length);
		if (!use->definition)
			line_fail(p->pool, -EINVAL, name.line, "%.*s is not declared",
				  (int)min_u64(name.length, 200), name.text);
	}
}

static void parse_block(struct parser *p)
{
	struct lexer *lexer = &p->lexer;

	for (u32 depth = 1; depth;) {
		struct declaration d = {};

		if (lexer->token.kind == TOKEN_WORD) {
			struct token word = lexer_take(lexer);

			if (lexer_accept(lexer, ":"))
				define_label(p, word);
			else
				parse_instruction(p, word, (struct ptx_atom){ .kind = PTX_SINK });
		} else if (lexer_accept(lexer, "@")) {
			struct ptx_atom guard = parse_guard(p);

			parse_instruction(p, lexer_word(lexer), guard);
		} else if (lexer_accept(lexer, "{")) {
			if (++depth > MAX_SCOPE_DEPTH)
				lexer_fail(lexer, "braces are nested too deeply: the limit is %d",
					   MAX_SCOPE_DEPTH);
			parser_open_scope(p);
		} else if (lexer_accept(lexer, "}")) {
			p->scope = p->parents.at[p->scope];
			depth--;
		} else if (!parse_ignored(p) && !lexer_accept(lexer, ";")) {
			d.external = d.exported = lexer_accept(lexer, ".extern");
			if (!parse_declaration(p, &d))
				lexer_expected(lexer, "a statement");
			do
				parse_variable(p, &d);
			while (lexer_accept(lexer, ","));
			lexer_expect(lexer, ";");
		}
	}
}

void parse_body(struct parser *p)
{
	parse_block(p);
	resolve_labels(p);
}
