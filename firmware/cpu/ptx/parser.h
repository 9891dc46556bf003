/* SPDX-License-Identifier: MIT */
/* What the two halves of the parser share: declarations (parse.c) and bodies (parse_body.c). */
#ifndef FIRMWARE_CPU_PTX_PARSER_H
#define FIRMWARE_CPU_PTX_PARSER_H

#include "firmware/cpu/ptx/source.h"

struct parser {
	struct lexer lexer;
	struct source *source;
	struct pool *pool;
	u32 target;
	/* Names by scope. Scope 0 is the unit's, and the only one that outlives a function. */
	struct map unit_names, names, label_names, used;
	VEC(u32) parents;
	u32 scope;
	struct function *function;
	struct map files, origins;
	const struct origin *origin;
};

/* What comes before the names in a declaration. */
struct declaration {
	enum space space;
	enum ptx_type type;
	u32 vector, align;
	bool external, exported, weak, managed;
};

/* False, with nothing read, if no declaration of a variable begins here. */
bool parse_declaration(struct parser *p, struct declaration *declaration);
struct symbol *parse_variable(struct parser *p, const struct declaration *declaration);
struct symbol *parser_find(struct parser *p, struct token name);
void parser_open_scope(struct parser *p);
/* Skip a directive that means nothing here, if there is one. */
bool parse_ignored(struct parser *p);

/* Read a .loc or a .file, if there is one. */
bool parse_origin(struct parser *p);

/*
 * If @insn is an asynchronous copy or uses an mbarrier, read its operands, and return statements
 * that do the same. They end with the label __end and a closing brace. Otherwise return NULL.
 */
const char *async_rewrite(struct parser *p, const struct ptx_insn *insn);

/* From after the opening brace. */
void parse_body(struct parser *p);

#endif
