// SPDX-License-Identifier: MIT
/*
 * The .loc and .file directives, which nvcc writes for -lineinfo and -G. They only serve reports,
 * so what is not understood is skipped.
 */
#include <stdio.h>
#include <stdlib.h>

#include "firmware/cpu/ptx/parser.h"

#define MAX_INLINED 4
#define MAX_PATH 400

struct source_file {
	const char *path;
};

struct origin {
	const struct source_file *file;
	u32 line;
	const struct origin *caller; /* where its function was inlined */
};

static u64 take_number(struct lexer *lexer)
{
	return lexer->token.kind == TOKEN_NUMBER ? lexer_count(lexer) : 0;
}

/* A file is named after the code that refers to it. */
static struct source_file *file_numbered(struct parser *p, u64 number)
{
	struct source_file *file = map_get(&p->files, number, NULL, 0);

	if (!file) {
		file = pool_new(p->pool, struct source_file, 1);
		map_put(p->pool, &p->files, number, NULL, 0, file);
	}
	return file;
}

/* Returns a key made of the file, the line and the column. */
static u64 parse_position(struct parser *p, struct origin *origin)
{
	u64 file = take_number(&p->lexer);

	origin->file = file_numbered(p, file);
	origin->line = take_number(&p->lexer);
	return file << 48 ^ (u64)origin->line << 16 ^ take_number(&p->lexer);
}

/* The position of an inlined call has had a .loc of its own, which says where that was inlined. */
static void parse_location(struct parser *p, u32 line)
{
	struct origin *origin = pool_new(p->pool, struct origin, 1), caller = {};
	u64 key = parse_position(p, origin);

	while (p->lexer.token.kind != TOKEN_END && p->lexer.token.line == line) {
		if (lexer_accept(&p->lexer, "inlined_at"))
			origin->caller =
				map_get(&p->origins, parse_position(p, &caller), NULL, 0) ?:
					pool_copy(p->pool, &caller, sizeof(caller));
		else
			lexer_take(&p->lexer);
	}
	map_put(p->pool, &p->origins, key, NULL, 0, origin);
	p->origin = origin;
}

/* Control characters keep their escapes. A long path keeps its end. */
static const char *unquote(struct pool *pool, struct token string)
{
	char *path = pool_string(pool, string.text + 1, string.length - 2), *to = path;

	for (const char *from = path; *from; from++) {
		char digits[4] = "";
		long code;

		if (*from == '\\' && strspn(from + 1, "01234567") >= 3)
			memcpy(digits, from + 1, 3);
		code = strtol(digits, NULL, 8);
		if (code >= ' ' && code <= UINT8_MAX) {
			*to++ = (char)code;
			from += 3;
			continue;
		}
		from += *from == '\\' && (from[1] == '\\' || from[1] == '"');
		*to++ = (char)((u8)*from < ' ' ? '?' : *from);
	}
	*to = '\0';
	return to - path > MAX_PATH ? memcpy(to - MAX_PATH, "...", 3) : path;
}

bool parse_origin(struct parser *p)
{
	struct lexer *lexer = &p->lexer;
	u32 line = lexer->token.line;

	if (lexer_accept(lexer, ".loc")) {
		parse_location(p, line);
	} else if (lexer_accept(lexer, ".file")) {
		struct source_file *file = file_numbered(p, take_number(lexer));

		if (lexer->token.kind == TOKEN_STRING)
			file->path = unquote(p->pool, lexer->token);
		lexer_skip_line(lexer, line);
	} else {
		return false;
	}
	return true;
}

const struct origin *origin_within(struct pool *pool, const struct origin *origin,
				   const struct origin *call)
{
	const struct origin *first, **link = &first;

	if (!call)
		return origin;
	for (; origin; origin = origin->caller) {
		struct origin *copy = pool_copy(pool, origin, sizeof(*origin));

		*link = copy;
		link = &copy->caller;
	}
	*link = call;
	return first;
}

static bool is_known(const struct origin *origin)
{
	return origin->line && origin->file->path;
}

/* Of a long chain, the calls in the middle are left out. */
const char *insn_place(struct pool *pool, const struct ptx_insn *insn)
{
	char text[(MAX_INLINED + 1) * (MAX_PATH + 32)];
	u32 size = 0, count = 0;

	for (const struct origin *origin = insn->origin; origin; origin = origin->caller)
		if (is_known(origin) && (count++ < MAX_INLINED || !origin->caller))
			size += snprintf(text + size, sizeof(text) - size, "%s%s:%u",
					 size ? ", inlined at " : "", origin->file->path,
					 origin->line);
	if (!size)
		size = snprintf(text, sizeof(text), "PTX line %u", insn->line);
	return pool_string(pool, text, size);
}
