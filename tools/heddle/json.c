// SPDX-License-Identifier: MIT
#include "tools/heddle/json.h"

#include <inttypes.h>

#include "libgpu/util/text.h"

static FILE *begin(struct json *json, const char *key)
{
	if (json->needs_comma)
		fputc(',', json->to);
	if (json->depth && json->depth == json->line_depth)
		fputc('\n', json->to);
	if (key) {
		text_print_json(json->to, key, strlen(key));
		fputc(':', json->to);
	}
	json->needs_comma = true;
	return json->to;
}

void json_open(struct json *json, const char *key, char bracket)
{
	fputc(bracket, begin(json, key));
	json->needs_comma = false;
	json->depth++;
}

void json_close(struct json *json, char bracket)
{
	fputc(bracket, json->to);
	json->needs_comma = --json->depth;
	if (!json->depth)
		fputc('\n', json->to);
}

void json_string(struct json *json, const char *key, const char *text)
{
	text_print_json(begin(json, key), text, strlen(text));
}

void json_integer(struct json *json, const char *key, s64 value)
{
	fprintf(begin(json, key), "%" PRId64, value);
}

void json_thousandths(struct json *json, const char *key, u64 value)
{
	fprintf(begin(json, key), "%" PRIu64 ".%03" PRIu64, value / 1000, value % 1000);
}

void json_bool(struct json *json, const char *key, bool value)
{
	fputs(value ? "true" : "false", begin(json, key));
}

void json_null(struct json *json, const char *key)
{
	fputs("null", begin(json, key));
}
