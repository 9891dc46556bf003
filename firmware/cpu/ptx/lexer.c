// SPDX-License-Identifier: MIT
#include "firmware/cpu/ptx/lexer.h"

#include <ctype.h>
#include <stdlib.h>

#define MAX_TOKEN 65535
#define MAX_NESTING 64

static char peek(const struct lexer *lexer, size_t ahead)
{
	return ahead < (size_t)(lexer->end - lexer->at) ? lexer->at[ahead] : 0;
}

static bool in_name(char c)
{
	return isalnum((u8)c) || c == '_' || c == '$';
}

static void skip_space(struct lexer *lexer)
{
	for (;;) {
		char c = peek(lexer, 0);

		if (isspace((u8)c)) {
			lexer->line += *lexer->at++ == '\n';
		} else if (c == '/' && peek(lexer, 1) == '/') {
			while (peek(lexer, 0) && peek(lexer, 0) != '\n')
				lexer->at++;
		} else if (c == '/' && peek(lexer, 1) == '*') {
			lexer->token.line = lexer->line;
			for (lexer->at += 2; peek(lexer, 0) != '*' || peek(lexer, 1) != '/';) {
				if (!peek(lexer, 0))
					lexer_fail(lexer, "the comment does not end");
				lexer->line += *lexer->at++ == '\n';
			}
			lexer->at += 2;
		} else {
			return;
		}
	}
}

static size_t name_length(const struct lexer *lexer, bool dots)
{
	for (size_t n = 1;; n++) {
		if (peek(lexer, n) == ':' && peek(lexer, n + 1) == ':')
			n++;
		else if (!in_name(peek(lexer, n)) && !(dots && peek(lexer, n) == '.'))
			return n;
	}
}

static size_t number_length(const struct lexer *lexer)
{
	bool decimal = !isalpha((u8)peek(lexer, 1)) || tolower((u8)peek(lexer, 1)) == 'e';

	for (size_t n = 1;; n++) {
		char c = peek(lexer, n);

		if (!isalnum((u8)c) && c != '.' &&
		    !(decimal && (c == '+' || c == '-') && tolower((u8)peek(lexer, n - 1)) == 'e'))
			return n;
	}
}

static size_t string_length(struct lexer *lexer)
{
	size_t n;

	for (n = 1; peek(lexer, n) != '"'; n += 1 + (peek(lexer, n) == '\\'))
		if (!peek(lexer, n) || peek(lexer, n) == '\n')
			lexer_fail(lexer, "the string does not end");
	return n + 1;
}

struct token lexer_take(struct lexer *lexer)
{
	struct token taken = lexer->token, *token = &lexer->token;
	size_t length;
	char c, next;

	skip_space(lexer);
	*token = (struct token){ TOKEN_END, lexer->at, 0, lexer->line };
	c = peek(lexer, 0);
	next = peek(lexer, 1);
	if (!c)
		return taken;
	if (isdigit((u8)c) || (c == '.' && isdigit((u8)next))) {
		token->kind = TOKEN_NUMBER;
		length = number_length(lexer);
	} else if (in_name(c) || (c == '%' && in_name(next))) {
		token->kind = TOKEN_WORD;
		length = name_length(lexer, true);
	} else if (c == '.') {
		token->kind = TOKEN_DIRECTIVE;
		length = name_length(lexer, false);
	} else if (c == '"') {
		token->kind = TOKEN_STRING;
		length = string_length(lexer);
	} else if (ispunct((u8)c)) {
		token->kind = TOKEN_SIGN;
		length = 1 +
			 ((strchr("<>&|", c) && next == c) || (strchr("<>=!", c) && next == '='));
	} else {
		lexer_fail(lexer, "stray byte 0x%02x", (u8)c);
	}
	if (length > MAX_TOKEN)
		lexer_fail(lexer, "a name or a number is too long: the limit is %d bytes",
			   MAX_TOKEN);
	token->length = length;
	lexer->at += length;
	return taken;
}

void lexer_start(struct lexer *lexer, struct pool *pool, const char *text, size_t size)
{
	*lexer = (struct lexer){ .pool = pool, .at = text, .end = text + size, .line = 1 };
	lexer_take(lexer);
}

bool lexer_sees(const struct lexer *lexer, const char *text)
{
	const struct token *token = &lexer->token;

	return token->length && token->text[0] == text[0] &&
	       !strncmp(text, token->text, token->length) && !text[token->length];
}

bool lexer_accept(struct lexer *lexer, const char *text)
{
	if (!lexer_sees(lexer, text))
		return false;
	lexer_take(lexer);
	return true;
}

void lexer_expected(struct lexer *lexer, const char *what)
{
	const struct token *token = &lexer->token;

	if (token->kind == TOKEN_END || token->kind == TOKEN_STRING)
		lexer_fail(lexer, "expected %s, found %s", what,
			   token->kind == TOKEN_END ? "the end" : "a string");
	lexer_fail(lexer, "expected %s, found '%.*s'", what, (int)min_u64(token->length, 80),
		   token->text);
}

void lexer_expect(struct lexer *lexer, const char *text)
{
	if (!lexer_accept(lexer, text))
		lexer_expected(lexer, text);
}

struct token lexer_word(struct lexer *lexer)
{
	if (lexer->token.kind != TOKEN_WORD)
		lexer_expected(lexer, "a name");
	return lexer_take(lexer);
}

void lexer_skip_line(struct lexer *lexer, u32 line)
{
	while (lexer->token.kind != TOKEN_END && lexer->token.line == line)
		lexer_take(lexer);
}

void lexer_skip_past(struct lexer *lexer, const char *text)
{
	while (lexer->token.kind != TOKEN_END && !lexer_sees(lexer, text))
		lexer_take(lexer);
	lexer_expect(lexer, text);
}

static struct ptx_atom number(struct lexer *lexer)
{
	struct ptx_atom atom = { .kind = PTX_INTEGER };
	char text[128] = "", *end, base;

	if (lexer->token.kind != TOKEN_NUMBER || lexer->token.length >= sizeof(text))
		lexer_expected(lexer, "a number");
	memcpy(text, lexer->token.text, lexer->token.length);
	base = text[0] == '0' ? tolower((u8)text[1]) : 0;
	errno = 0;
	if (base == 'f' || base == 'd') {
		atom.kind = base == 'f' ? PTX_SINGLE : PTX_DOUBLE;
		atom.bits = strtoull(text + 2, &end, 16);
		if (end != text + (base == 'f' ? 10 : 18))
			errno = EINVAL;
	} else if (base != 'x' && strpbrk(text, ".eE")) {
		double value = strtod(text, &end);

		atom.kind = PTX_DOUBLE;
		memcpy(&atom.bits, &value, sizeof(value));
		errno = 0;
	} else {
		atom.bits = base == 'b' ? strtoull(text + 2, &end, 2) : strtoull(text, &end, 0);
		end += *end == 'U';
	}
	if (errno || *end)
		lexer_expected(lexer, "a number");
	lexer_take(lexer);
	return atom;
}

static struct ptx_atom expression(struct lexer *lexer, u32 level, u32 depth);

static u64 integer_of(struct lexer *lexer, struct ptx_atom atom)
{
	if (atom.kind != PTX_INTEGER)
		lexer_fail(lexer, "expected an integer");
	return atom.bits;
}

static struct ptx_atom unary(struct lexer *lexer, u32 depth)
{
	struct ptx_atom atom;
	char sign;

	if (depth > MAX_NESTING)
		lexer_fail(lexer, "the expression is nested too deeply: the limit is %d",
			   MAX_NESTING);
	if (lexer_accept(lexer, "WARP_SZ"))
		return (struct ptx_atom){ .kind = PTX_INTEGER, .bits = 32 };
	if (lexer_accept(lexer, "(")) {
		atom = expression(lexer, 0, depth + 1);
		lexer_expect(lexer, ")");
		return atom;
	}
	if (lexer->token.kind != TOKEN_SIGN || lexer->token.length > 1 ||
	    !strchr("+-~!", lexer->token.text[0]))
		return number(lexer);
	sign = lexer_take(lexer).text[0];
	atom = unary(lexer, depth + 1);
	if (sign == '-' && atom.kind != PTX_INTEGER)
		atom.bits ^= UINT64_C(1) << (atom.kind == PTX_SINGLE ? 31 : 63);
	else if (sign == '-')
		atom.bits = -atom.bits;
	else if (sign != '+')
		atom.bits = sign == '~' ? ~integer_of(lexer, atom) : !integer_of(lexer, atom);
	return atom;
}

/* OPERATOR(spelling, precedence, result) */
/* clang-format off */
#define OPERATORS(OPERATOR)								\
	OPERATOR("||", 1, a || b) OPERATOR("&&", 2, a && b) OPERATOR("|", 3, a | b)	\
	OPERATOR("^", 4, a ^ b) OPERATOR("&", 5, a & b) OPERATOR("==", 6, a == b)	\
	OPERATOR("!=", 6, a != b) OPERATOR("<", 7, (s64)a < (s64)b)			\
	OPERATOR(">", 7, (s64)a > (s64)b) OPERATOR("<=", 7, (s64)a <= (s64)b)		\
	OPERATOR(">=", 7, (s64)a >= (s64)b) OPERATOR("<<", 8, a << b % 64)		\
	OPERATOR(">>", 8, (u64)((s64)a >> b % 64)) OPERATOR("+", 9, a + b)		\
	OPERATOR("-", 9, a - b) OPERATOR("*", 10, a * b)				\
	OPERATOR("/", 10, (s64)b == -1 ? -a : (u64)((s64)a / (s64)divisor(lexer, b)))	\
	OPERATOR("%", 10, a % divisor(lexer, b))
/* clang-format on */

static u64 divisor(struct lexer *lexer, u64 value)
{
	if (!value)
		lexer_fail(lexer, "division by zero");
	return value;
}

static struct ptx_atom expression(struct lexer *lexer, u32 level, u32 depth)
{
	struct ptx_atom atom = unary(lexer, depth);

#define APPLY(spelling, precedence, result)                                          \
	if (precedence > level && lexer_accept(lexer, spelling)) {                   \
		u64 a = integer_of(lexer, atom);                                     \
		u64 b = integer_of(lexer, expression(lexer, precedence, depth + 1)); \
		atom.bits = result;                                                  \
		continue;                                                            \
	}
	while (lexer->token.kind == TOKEN_SIGN && !strchr(",;]", lexer->token.text[0])) {
		OPERATORS(APPLY)
		break;
	}
	return atom;
}

struct ptx_atom lexer_constant(struct lexer *lexer)
{
	return expression(lexer, 0, 0);
}

u64 lexer_integer(struct lexer *lexer, u64 limit)
{
	u64 value = integer_of(lexer, lexer_constant(lexer));

	if (value > limit)
		lexer_fail(lexer, "%lld is out of range", (long long)value);
	return value;
}

u64 lexer_count(struct lexer *lexer)
{
	return integer_of(lexer, number(lexer));
}
