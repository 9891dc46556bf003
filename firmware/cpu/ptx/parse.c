// SPDX-License-Identifier: MIT
/*
 * Declarations. Linking happens as they are read: a name that is visible outside its unit has one
 * symbol for all units, which the strongest definition fills in.
 */
#include <ctype.h>
#include <stdlib.h>

#include "firmware/cpu/ptx/parser.h"
#include "uapi/hopper_launch.h"

#define MAX_VARIABLE (1024 * GiB)
#define MAX_ALIGN (64 * KiB)
#define MAX_DIMENSIONS 8
/* A row that is cut short is padded, so a few bytes of text can stand for this many. */
#define MAX_FILLED (64 << 20)

/* "%r<8>" is kept under "%r" in a scope of its own kind, and its members are made on first use. */
#define FAMILY_OF(scope) ((u64)1 << 32 | (scope))

static struct symbol *new_symbol(struct parser *p, struct token name, enum space space)
{
	struct symbol *symbol = pool_new(p->pool, struct symbol, 1);

	symbol->name = pool_string(p->pool, name.text, name.length);
	symbol->space = space;
	symbol->align = 1;
	symbol->index = p->source->symbols.count;
	vec_push(p->pool, &p->source->symbols, symbol);
	return symbol;
}

static struct symbol *parser_declare(struct parser *p, struct token name, enum space space)
{
	struct symbol *symbol = new_symbol(p, name, space);

	if (map_get(&p->names, p->scope, name.text, name.length))
		lexer_fail(&p->lexer, "%.200s is declared twice", symbol->name);
	map_put(p->pool, &p->names, p->scope, symbol->name, name.length, symbol);
	return symbol;
}

static struct symbol *declare_in_unit(struct parser *p, struct token name, enum space space,
				      const struct declaration *declaration)
{
	struct symbol *symbol = map_get(&p->unit_names, 0, name.text, name.length);

	if (!symbol && declaration->exported)
		symbol = map_get(&p->source->exported, 0, name.text, name.length);
	if (!symbol)
		symbol = new_symbol(p, name, space);
	if (symbol->space != space)
		lexer_fail(&p->lexer, "%.200s is declared in two ways", symbol->name);
	map_put(p->pool, &p->unit_names, 0, symbol->name, name.length, symbol);
	if (declaration->exported)
		map_put(p->pool, &p->source->exported, 0, symbol->name, name.length, symbol);
	return symbol;
}

/* Whether this definition is the one to keep. */
static bool define(struct parser *p, struct symbol *symbol, bool weak)
{
	if (symbol->defined && weak)
		return false;
	if (symbol->defined && !symbol->weak)
		lexer_fail(&p->lexer, "%.200s is defined twice", symbol->name);
	symbol->defined = true;
	symbol->weak = weak;
	return true;
}

static void make_register(struct parser *p, struct symbol *symbol, enum ptx_type type, u64 parts)
{
	symbol->type = type;
	symbol->size = div_round_up(ptx_types[type].bits, 8) * parts;
	symbol->place = p->function->register_count;
	p->function->register_count += parts;
}

static struct symbol *find_in_family(struct parser *p, struct token name, u32 scope)
{
	u64 number = 0, weight = 1;

	for (u32 stem = name.length - 1; stem && isdigit((u8)name.text[stem]) && weight < GiB;
	     stem--, weight *= 10) {
		struct symbol *family, *symbol;

		number += (name.text[stem] - '0') * weight;
		family = map_get(&p->names, FAMILY_OF(scope), name.text, stem);
		if (!family || number >= family->size)
			continue;
		symbol = pool_new(p->pool, struct symbol, 1);
		symbol->space = SPACE_REGISTER;
		make_register(p, symbol, family->type, family->place);
		map_put(p->pool, &p->names, scope, name.text, name.length, symbol);
		return symbol;
	}
	return NULL;
}

struct symbol *parser_find(struct parser *p, struct token name)
{
	for (u32 scope = p->scope; scope; scope = p->parents.at[scope]) {
		struct symbol *symbol = map_get(&p->names, scope, name.text, name.length);

		if (symbol || (symbol = find_in_family(p, name, scope)))
			return symbol;
	}
	return map_get(&p->unit_names, 0, name.text, name.length);
}

void parser_open_scope(struct parser *p)
{
	vec_push(p->pool, &p->parents, p->scope);
	p->scope = p->parents.count - 1;
}

static int accept_space(struct lexer *lexer)
{
	static const char *const names[] = {
		[SPACE_GLOBAL] = ".global", [SPACE_CONST] = ".const", [SPACE_SHARED] = ".shared",
		[SPACE_LOCAL] = ".local",   [SPACE_PARAM] = ".param", [SPACE_REGISTER] = ".reg",
	};

	for (u32 space = SPACE_GLOBAL; space < ARRAY_SIZE(names); space++)
		if (lexer_accept(lexer, names[space]))
			return space;
	return -1;
}

static u32 parse_alignment(struct lexer *lexer)
{
	u32 align = lexer_integer(lexer, MAX_ALIGN);

	if (!align || (align & (align - 1)))
		lexer_fail(lexer, "an alignment must be a power of two");
	return align;
}

bool parse_declaration(struct parser *p, struct declaration *d)
{
	struct lexer *lexer = &p->lexer;
	int space = accept_space(lexer);

	if (space < 0)
		return false;
	d->space = space;
	d->vector = 1;
	while (lexer->token.kind == TOKEN_DIRECTIVE) {
		enum ptx_type type = type_named(lexer->token.text + 1, lexer->token.length - 1);

		if (type &&
		    (ptx_types[type].bits >= 8 || (type == PTX_PRED && space == SPACE_REGISTER))) {
			d->type = type;
			lexer_take(lexer);
		} else if (lexer_accept(lexer, ".align")) {
			d->align = parse_alignment(lexer);
		} else if (lexer_sees(lexer, ".v2") || lexer_sees(lexer, ".v4")) {
			d->vector = lexer_take(lexer).text[2] - '0';
		} else if (lexer_accept(lexer, ".ptr")) {
			/* These describe what the parameter points to. */
			accept_space(lexer);
			if (lexer_accept(lexer, ".align"))
				parse_alignment(lexer);
		} else if (lexer_accept(lexer, ".attribute")) {
			lexer_expect(lexer, "(");
			lexer_expect(lexer, ".managed");
			lexer_expect(lexer, ")");
			d->managed = true;
		} else {
			line_fail(p->pool, -ENOTSUP, lexer->token.line, "%.*s is not supported",
				  (int)min_u64(lexer->token.length, 80), lexer->token.text);
		}
	}
	if (!d->type)
		lexer_expected(lexer, "a type");
	return true;
}

/* A variable's address becomes a fix-up. A function's is its symbol's index plus one. */
static u64 parse_address(struct parser *p, struct symbol *variable, u32 size)
{
	struct lexer *lexer = &p->lexer;
	struct token name = lexer_word(lexer);
	struct symbol *target;
	s64 addend = 0;

	if (lexer_accept(lexer, "(")) {
		name = lexer_word(lexer);
		lexer_expect(lexer, ")");
	}
	if (lexer_sees(lexer, "+") || lexer_sees(lexer, "-"))
		addend = lexer_integer(lexer, UINT64_MAX);
	target = parser_find(p, name);
	if (target && target->space == SPACE_CODE) {
		target->address_taken = true;
		return target->index + 1;
	}
	if (!target || target->space > SPACE_CONST || size != 8)
		lexer_fail(lexer, "the address of %.*s cannot be stored here",
			   (int)min_u64(name.length, 200), name.text);
	vec_push(p->pool, &variable->fixups, { variable->data.count, target->index, addend });
	return 0;
}

/* A packed struct holds an address as eight bytes: 0xFF(name), 0xFF00(name) and so on. */
static u64 parse_address_bytes(struct parser *p, struct symbol *variable, u64 first_mask)
{
	struct lexer *lexer = &p->lexer;
	const char *start = lexer->token.text;
	u64 bits = parse_address(p, variable, sizeof(bits));
	size_t length = lexer->token.text - start;

	lexer_expect(lexer, ")");
	for (u64 mask = 0xff00; mask; mask <<= 8) {
		if (first_mask != 0xff || !lexer_accept(lexer, ",") || lexer_count(lexer) != mask ||
		    !lexer_accept(lexer, "(") ||
		    (size_t)(lexer->end - lexer->token.text) < length ||
		    memcmp(lexer->token.text, start, length) != 0)
			line_fail(p->pool, -ENOTSUP, lexer->token.line,
				  "only part of an address is not supported");
		for (const char *end = lexer->token.text + length; lexer->token.text < end;)
			lexer_take(lexer);
		lexer_expect(lexer, ")");
	}
	return bits;
}

static void parse_element(struct parser *p, struct symbol *variable)
{
	u32 size = ptx_types[variable->type].bits / 8;
	struct ptx_atom atom;
	u64 bits;

	if (p->lexer.token.kind == TOKEN_WORD) {
		bits = parse_address(p, variable, size);
	} else {
		atom = lexer_constant(&p->lexer);
		bits = constant_bits(&atom, variable->type);
		if (size == 1 && lexer_accept(&p->lexer, "(")) {
			bits = parse_address_bytes(p, variable, bits);
			size = sizeof(bits);
		}
	}
	for (u32 i = 0; i < size; i++, bits >>= 8)
		vec_push(p->pool, &variable->data, bits);
}

/* @strides has the size of an item at each depth of braces, down to one element. */
static void parse_initializer(struct parser *p, struct symbol *variable, const u64 *strides,
			      u32 depth)
{
	if (!lexer_accept(&p->lexer, "{")) {
		parse_element(p, variable);
		return;
	}
	if (!depth)
		lexer_fail(&p->lexer, "too many braces");
	do {
		u64 end = variable->data.count + strides[0];
		bool braced = lexer_sees(&p->lexer, "{");

		parse_initializer(p, variable, strides + 1, depth - 1);
		if (braced && end > MAX_FILLED)
			lexer_fail(&p->lexer, "nested initial values may fill at most %d MiB",
				   MAX_FILLED >> 20);
		while (braced && variable->data.count < end)
			vec_push(p->pool, &variable->data, 0);
	} while (lexer_accept(&p->lexer, ","));
	lexer_expect(&p->lexer, "}");
}

static void parse_extent(struct parser *p, const struct declaration *d, struct symbol *variable)
{
	u64 counts[MAX_DIMENSIONS + 1], strides[MAX_DIMENSIONS + 1];
	struct lexer *lexer = &p->lexer;
	u32 depth = 0;

	while (depth < MAX_DIMENSIONS && lexer_accept(lexer, "[")) {
		counts[depth++] = lexer_sees(lexer, "]") ? 0 : lexer_integer(lexer, MAX_VARIABLE);
		lexer_expect(lexer, "]");
	}
	if (d->vector > 1)
		counts[depth++] = d->vector;
	variable->type = d->type;
	variable->managed = d->managed;
	variable->size = ptx_types[d->type].bits / 8;
	variable->align = d->align ?: variable->size * d->vector;
	variable->data.count = variable->fixups.count = 0;
	for (u32 i = depth; i--;) {
		strides[i] = variable->size;
		if (__builtin_mul_overflow(variable->size, counts[i], &variable->size) ||
		    variable->size > MAX_VARIABLE)
			lexer_fail(lexer, "the variable is too large");
	}
	if (d->space > SPACE_CONST || !lexer_accept(lexer, "="))
		return;
	parse_initializer(p, variable, strides, depth);
	if (!variable->size)
		variable->size = variable->data.count;
	if (variable->data.count > variable->size)
		lexer_fail(lexer, "too many initial values");
}

struct symbol *parse_variable(struct parser *p, const struct declaration *d)
{
	struct token name = lexer_word(&p->lexer);
	struct symbol *symbol, unused = {};

	if (!p->function || d->external) {
		if (d->space > SPACE_LOCAL)
			lexer_fail(&p->lexer, "registers and parameters belong in a function");
		symbol = declare_in_unit(p, name, d->space, d);
		if (d->external ? !symbol->defined : define(p, symbol, d->weak))
			parse_extent(p, d, symbol);
		else
			parse_extent(p, d, &unused);
	} else if (d->space != SPACE_REGISTER) {
		symbol = parser_declare(p, name, d->space == SPACE_PARAM ? SPACE_LOCAL : d->space);
		symbol->defined = true;
		parse_extent(p, d, symbol);
	} else if (lexer_accept(&p->lexer, "<")) {
		symbol = new_symbol(p, name, SPACE_REGISTER);
		symbol->type = d->type;
		symbol->size = lexer_count(&p->lexer);
		symbol->place = d->vector;
		lexer_expect(&p->lexer, ">");
		map_put(p->pool, &p->names, FAMILY_OF(p->scope), name.text, name.length, symbol);
	} else {
		symbol = parser_declare(p, name, SPACE_REGISTER);
		make_register(p, symbol, d->type, d->vector);
	}
	symbol->is_param = d->space == SPACE_PARAM;
	return symbol;
}

static void parse_params(struct parser *p, bool results)
{
	struct function *function = p->function;

	if (!lexer_accept(&p->lexer, "(") || lexer_accept(&p->lexer, ")"))
		return;
	do {
		u32 registers = function->register_count;
		struct declaration d = {};
		struct symbol *param;

		if (!parse_declaration(p, &d) || d.space < SPACE_PARAM ||
		    (d.space == SPACE_REGISTER && (function->is_kernel || d.vector > 1)))
			lexer_fail(&p->lexer, "expected a parameter");
		param = parse_variable(p, &d);
		if (param->size > HOPPER_MAX_LOCAL ||
		    (d.space == SPACE_REGISTER && registers == function->register_count))
			lexer_fail(&p->lexer, "expected a parameter");
		vec_push(p->pool, results ? &function->results : &function->params, param);
	} while (lexer_accept(&p->lexer, ","));
	lexer_expect(&p->lexer, ")");
}

static void lay_out_params(struct parser *p, struct function *function)
{
	struct ptx_param *params = pool_new(p->pool, struct ptx_param, function->params.count);
	struct ptx_kernel *kernel = &function->kernel;

	vec_for_each(param, &function->params) {
		u64 offset = align_up(kernel->params_size, param->align);

		if (offset + param->size > HOPPER_MAX_PARAMS)
			lexer_fail(&p->lexer, "the kernel's parameters exceed %u bytes",
				   HOPPER_MAX_PARAMS);
		param->space = SPACE_PARAM;
		param->place = offset;
		params[kernel->param_count++] = (struct ptx_param){ offset, param->size };
		kernel->params_size = offset + param->size;
	}
	kernel->params = params;
	kernel->name = function->symbol->name;
	kernel->target = p->target;
}

static void parse_shape(struct lexer *lexer, u32 shape[3])
{
	for (u32 i = 0; i < 3; i++)
		shape[i] = !i || lexer_accept(lexer, ",") ? lexer_integer(lexer, 65535) : 1;
}

static void parse_tuning(struct parser *p, struct ptx_kernel *kernel)
{
	struct lexer *lexer = &p->lexer;
	u32 shape[3];

	while (lexer->token.kind == TOKEN_DIRECTIVE) {
		if (lexer_accept(lexer, ".maxntid")) {
			parse_shape(lexer, shape);
			kernel->max_threads = min_u64((u64)shape[0] * shape[1] * shape[2],
						      HOPPER_MAX_BLOCK_THREADS);
		} else if (lexer_accept(lexer, ".reqntid")) {
			parse_shape(lexer, kernel->required_block);
		} else if (lexer_accept(lexer, ".reqnctapercluster")) {
			parse_shape(lexer, shape);
			if ((u64)shape[0] * shape[1] * shape[2] > 1)
				kernel->unsupported = "the software GPU has no clusters";
		} else if (lexer_accept(lexer, ".minnctapersm") ||
			   lexer_accept(lexer, ".maxnreg") ||
			   lexer_accept(lexer, ".maxnctapersm") ||
			   lexer_accept(lexer, ".maxclusterrank")) {
			lexer_count(lexer);
		} else if (!lexer_accept(lexer, ".noreturn") &&
			   !lexer_accept(lexer, ".explicitcluster") && !parse_ignored(p)) {
			return;
		}
	}
}

static void parse_function(struct parser *p, const struct declaration *d, bool is_kernel)
{
	struct function *function = pool_new(p->pool, struct function, 1);
	struct symbol *symbol;

	function->is_kernel = is_kernel;
	function->register_count = 1;
	p->function = function;
	parser_open_scope(p);
	if (!is_kernel)
		parse_params(p, true);
	symbol = function->symbol = declare_in_unit(p, lexer_word(&p->lexer), SPACE_CODE, d);
	parse_params(p, false);
	if (is_kernel)
		lay_out_params(p, function);
	parse_tuning(p, &function->kernel);
	if (lexer_accept(&p->lexer, "{")) {
		if (define(p, symbol, d->weak))
			symbol->function = function;
		parse_body(p);
		vec_push(p->pool, &p->source->functions, function);
	} else {
		lexer_accept(&p->lexer, ";");
	}
	p->function = NULL;
	p->origin = NULL;
	p->scope = 0;
	p->names = p->label_names = p->used = (struct map){};
}

static void parse_alias(struct parser *p)
{
	struct symbol *alias = parser_find(p, lexer_word(&p->lexer)), *target;

	lexer_expect(&p->lexer, ",");
	target = parser_find(p, lexer_word(&p->lexer));
	if (!alias || !target || alias->space != SPACE_CODE || !target->function)
		lexer_fail(&p->lexer, "an alias needs a declared and a defined function");
	if (define(p, alias, alias->weak))
		alias->function = target->function;
	lexer_expect(&p->lexer, ";");
}

bool parse_ignored(struct parser *p)
{
	struct lexer *lexer = &p->lexer;

	if (lexer_accept(lexer, ".pragma"))
		lexer_skip_past(lexer, ";");
	else if (lexer_accept(lexer, ".section"))
		lexer_skip_past(lexer, "}");
	else
		return parse_origin(p);
	return true;
}

static void parse_header(struct parser *p)
{
	struct lexer *lexer = &p->lexer;
	bool sized;

	lexer_expect(lexer, ".version");
	/* Older versions have no .address_size, and take the host's. */
	sized = strtod(pool_string(p->pool, lexer->token.text, lexer->token.length), NULL) >= 2.3;
	lexer_constant(lexer);
	lexer_expect(lexer, ".target");
	do {
		struct token word = lexer_word(lexer);

		if (word.length > 3 && !memcmp(word.text, "sm_", 3))
			p->target =
				strtoul(pool_string(p->pool, word.text, word.length) + 3, NULL, 10);
	} while (lexer_accept(lexer, ","));
	if (lexer_accept(lexer, ".address_size") ? lexer_count(lexer) != 64 : sized)
		line_fail(p->pool, -ENOTSUP, lexer->token.line,
			  "only .address_size 64 is supported");
}

void parse_unit(struct source *source, const struct ptx_unit *unit)
{
	struct parser parser = { .source = source, .pool = &source->pool }, *p = &parser;
	struct lexer *lexer = &p->lexer;

	lexer_start(lexer, p->pool, unit->text, unit->size);
	vec_push(p->pool, &p->parents, 0);
	parse_header(p);
	while (lexer->token.kind != TOKEN_END) {
		struct declaration d = {};

		if (parse_ignored(p))
			continue;
		d.external = lexer_accept(lexer, ".extern");
		d.weak = lexer_accept(lexer, ".weak") || lexer_accept(lexer, ".common");
		d.exported = lexer_accept(lexer, ".visible") || d.external || d.weak;
		if (lexer_accept(lexer, ".entry")) {
			parse_function(p, &d, true);
		} else if (lexer_accept(lexer, ".func")) {
			parse_function(p, &d, false);
		} else if (lexer_accept(lexer, ".alias")) {
			parse_alias(p);
		} else if (parse_declaration(p, &d)) {
			do
				parse_variable(p, &d);
			while (lexer_accept(lexer, ","));
			lexer_expect(lexer, ";");
		} else {
			lexer_expected(lexer, "a declaration");
		}
	}
}
