// SPDX-License-Identifier: MIT
/* The C library would decode UTF-8 only in a locale, which is the program's to choose. */
#include "libgpu/util/text.h"

#include "libgpu/util/util.h"

/* Controls, and what breaks lines or turns their direction. */
static const struct {
	u16 first, last;
} hidden[] = {
	{ 0x00, 0x1f },	    { 0x7f, 0x9f },	{ 0x061c, 0x061c },
	{ 0x200e, 0x200f }, { 0x2028, 0x202e }, { 0x2066, 0x2069 },
};

static bool is_hidden(u32 code)
{
	for (size_t i = 0; i < ARRAY_SIZE(hidden); i++)
		if (code >= hidden[i].first && code <= hidden[i].last)
			return true;
	return false;
}

/* The length of the first character, or 0 if RFC 3629 does not allow it. */
static size_t decode(const u8 *bytes, size_t size, u32 *code)
{
	static const u32 least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = __builtin_clz(~((u32)bytes[0] << 24));

	*code = bytes[0] & 0x7f >> min_u64(length, 7);
	if (!length)
		return 1;
	if (length == 1 || length >= ARRAY_SIZE(least) || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if (bytes[i] >> 6 != 2)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static void print(FILE *to, const u8 *text, size_t size, bool json)
{
	const u8 *plain = text, *end = text + size;

	while (text < end) {
		u32 code;
		size_t length = decode(text, end - text, &code);
		bool quoted = json && (*text == '"' || *text == '\\');

		if (length && !quoted && !is_hidden(code)) {
			text += length;
			continue;
		}
		fwrite(plain, 1, text - plain, to);
		if (quoted)
			fprintf(to, "\\%c", *text);
		else if (json && length)
			fprintf(to, "\\u%04x", code);
		else
			fprintf(to, json ? "\\\\x%02x" : "\\x%02x", *text);
		plain = text += json && length ? length : 1;
	}
	fwrite(plain, 1, text - plain, to);
}

void text_print(FILE *to, const char *text, size_t size)
{
	print(to, (const u8 *)text, size, false);
}

void text_print_json(FILE *to, const char *text, size_t size)
{
	fputc('"', to);
	print(to, (const u8 *)text, size, true);
	fputc('"', to);
}
