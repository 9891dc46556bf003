/* SPDX-License-Identifier: MIT */
/* PTX's tokens and constant expressions. Text that does not fit fails the pool, with its line. */
#ifndef FIRMWARE_CPU_PTX_LEXER_H
#define FIRMWARE_CPU_PTX_LEXER_H

#include "firmware/cpu/ptx/insn.h"
#include "firmware/cpu/ptx/pool.h"

enum token_kind {
	TOKEN_END,
	TOKEN_WORD, /* a name or an opcode, with all of its dotted parts */
	TOKEN_DIRECTIVE, /* one dotted part */
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_SIGN,
};

struct token {
	enum token_kind kind;
	const char *text;
	u32 length, line;
};

struct lexer {
	struct pool *pool;
	const char *at, *end;
	u32 line;
	struct token token; /* the next one */
};

void lexer_start(struct lexer *lexer, struct pool *pool, const char *text, size_t size);
struct token lexer_take(struct lexer *lexer);
bool lexer_sees(const struct lexer *lexer, const char *text);
bool lexer_accept(struct lexer *lexer, const char *text);
void lexer_expect(struct lexer *lexer, const char *text);
struct token lexer_word(struct lexer *lexer);
void lexer_skip_line(struct lexer *lexer, u32 line);
/* Skip up to and including @text. */
void lexer_skip_past(struct lexer *lexer, const char *text);

/* An integer expression or a floating-point literal. */
struct ptx_atom lexer_constant(struct lexer *lexer);
u64 lexer_integer(struct lexer *lexer, u64 limit);
/* A plain number, where an operator may follow that is not part of it. */
u64 lexer_count(struct lexer *lexer);

__attribute__((noreturn)) void lexer_expected(struct lexer *lexer, const char *what);

#define line_fail(pool, error, line, format, ...) \
	pool_fail(pool, error, "PTX line %u: " format, line, ##__VA_ARGS__)
#define lexer_fail(lexer, ...) line_fail((lexer)->pool, -EINVAL, (lexer)->token.line, __VA_ARGS__)

#endif
