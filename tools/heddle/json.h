/* SPDX-License-Identifier: MIT */
/* Writes JSON as it goes, since a trace can be larger than memory. A key is NULL in an array. */
#ifndef TOOLS_HEDDLE_JSON_H
#define TOOLS_HEDDLE_JSON_H

#include <stdio.h>

#include "libgpu/util/util.h"

/* All zeros but for @to at first. */
struct json {
	FILE *to;
	bool needs_comma;
	unsigned int depth;
	unsigned int line_depth; /* values this deep start a line each, unless it is 0 */
};

/* @bracket is one of {}[]. Closing the outermost value ends the line. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

void json_string(struct json *json, const char *key, const char *text);
void json_integer(struct json *json, const char *key, s64 value);
/* @value / 1000, exactly. */
void json_thousandths(struct json *json, const char *key, u64 value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

#endif
