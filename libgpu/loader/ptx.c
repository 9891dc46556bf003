// SPDX-License-Identifier: MIT
/*
 * PTX is ASCII, and ptxas refuses any other byte, even in a comment. Editors add such bytes, so
 * they are replaced here, in a way that keeps every line at its number.
 */
#include <stdlib.h>
#include <string.h>

#include "libgpu/loader/image.h"

static const struct encoding {
	const char *mark;
	u8 width, low_byte;
} encodings[] = {
	{ "\xef\xbb\xbf", 1, 0 },
	{ "\xff\xfe", 2, 0 }, /* UTF-16, which is what PowerShell's ">" writes */
	{ "\xfe\xff", 2, 1 },
	{ "", 1, 0 },
};

static const struct encoding *find_encoding(const u8 *text, size_t size)
{
	const struct encoding *encoding = encodings;

	while (size < strlen(encoding->mark) ||
	       memcmp(text, encoding->mark, strlen(encoding->mark)) != 0)
		encoding++;
	return encoding;
}

/* Up to the first NUL. Returns the length. */
static size_t to_ascii(char *to, const u8 *from, size_t size)
{
	const struct encoding *encoding = find_encoding(from, size);
	unsigned int last = 0;
	size_t length = 0;

	for (size_t at = strlen(encoding->mark); size - at >= encoding->width;
	     at += encoding->width) {
		unsigned int unit = from[at + encoding->low_byte];

		if (encoding->width == 2)
			unit |= from[at + !encoding->low_byte] << 8;
		if (!unit)
			break;
		if (unit == '\r')
			to[length++] = '\n';
		else if (unit != '\n' || last != '\r')
			to[length++] = unit < 0x80 ? unit : '?';
		last = unit;
	}
	return length;
}

/* By the manual, PTX begins with .version. Every line of @text has its newline. */
static bool is_ptx(const char *text)
{
	while (text) {
		text += strspn(text, " \t\n\f\v");
		if (*text == '#' || !strncmp(text, "//", 2)) {
			text = strchr(text, '\n');
		} else if (!strncmp(text, "/*", 2)) {
			text = strstr(text + 2, "*/");
			text = text ? text + 2 : NULL;
		} else {
			return has_prefix(text, ".version");
		}
	}
	return false;
}

gpu_status ptx_clean(struct code *code)
{
	char *text = malloc(code->size + 2);
	size_t length;

	if (!text)
		return out_of_memory();
	length = to_ascii(text, code->bytes, code->size);
	if (!length || text[length - 1] != '\n')
		text[length++] = '\n';
	text[length] = '\0';
	code_replace(code, text, length);
	if (!is_ptx(text))
		return diag(
			GPU_ERROR_INVALID_IMAGE,
			"the module is not a fat binary, a cubin, or PTX that begins with .version");
	return GPU_OK;
}
