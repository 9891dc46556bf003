// SPDX-License-Identifier: MIT
/* Turn the rows of table.c, which describes their notation, into forms. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/harness.h"
#include "selftests/ptx/device.h"
#include "selftests/ptx/forms.h"

struct expansion {
	const struct family *family;
	struct form *forms;
	unsigned int count;
};

static const struct {
	const char *suffix;
	char kind;
} suffix_kinds[] = {
	{ "pred", 'p' },  { "s8", 's' },     { "u8", 's' },	{ "b16", 's' },	  { "s16", 's' },
	{ "u16", 's' },	  { "b32", 'r' },    { "s32", 'r' },	{ "u32", 'r' },	  { "b64", 'l' },
	{ "s64", 'l' },	  { "u64", 'l' },    { "s16x2", 'v' },	{ "u16x2", 'v' }, { "f16", 'h' },
	{ "f16x2", 'H' }, { "bf16", 'b' },   { "bf16x2", 'B' }, { "f32", 'f' },	  { "tf32", 'f' },
	{ "f64", 'd' },	  { "e4m3x2", 's' }, { "e5m2x2", 's' },
};

const char *register_class(char kind)
{
	if (kind == 'p')
		return "p";
	return kind_size(kind) == 2 ? "s" : kind_size(kind) == 4 ? "r" : "l";
}

/* The kind of the type suffix that has @skip others after it. */
static char suffix_kind(const char *instruction, unsigned int skip)
{
	const char *at = instruction + strcspn(instruction, " ");

	while (--at > instruction) {
		size_t length = strcspn(at + 1, ". ");

		for (size_t i = 0; *at == '.' && i < ARRAY_SIZE(suffix_kinds); i++)
			if (strlen(suffix_kinds[i].suffix) == length &&
			    !memcmp(suffix_kinds[i].suffix, at + 1, length) && !skip--)
				return suffix_kinds[i].kind;
	}
	FAIL("%s has too few types", instruction);
}

static char resolve_kind(char letter, const char *instruction)
{
	switch (letter) {
	case 'T':
		return suffix_kind(instruction, 0);
	case 'S':
		return suffix_kind(instruction, 1);
	case 'W':
		return suffix_kind(instruction, 0) == 's' ? 'r' : 'l';
	default:
		return letter;
	}
}

static unsigned int add_operand(struct form *form, bool is_output, char kind)
{
	unsigned int index = is_output ? form->output_count++ : form->input_count++;

	CHECK(index < MAX_OPERANDS);
	if (is_output)
		form->outputs[index].kind = kind;
	else
		form->inputs[index] = (struct column){ kind, kind_values(kind, index) };
	return index;
}

/* Copy a form's name to @ptx, with registers in place of its operands. */
static void name_registers(struct form *form, FILE *ptx)
{
	const char *instruction = form->name;

	for (char *at = form->name; *at;) {
		bool is_output = *at == '=';
		unsigned long repeats = 1;
		char kind;

		if (*at == ';')
			instruction = at + 2;
		if (!is_output && *at != '$') {
			fputc(*at++, ptx);
			continue;
		}
		kind = resolve_kind(at[1], instruction);
		at += 2;
		if (*at == '*')
			repeats = strtoul(at + 1, &at, 10);
		while (repeats--)
			fprintf(ptx, "%%%s%s%u%s", is_output ? "o" : "", register_class(kind),
				add_operand(form, is_output, kind), repeats ? ", " : "");
	}
}

static void add_form(struct expansion *expansion, const char *name)
{
	struct form *form;
	size_t size;
	FILE *ptx;

	form = reallocarray(expansion->forms, expansion->count + 1, sizeof(*form));
	CHECK(form);
	expansion->forms = form;
	form += expansion->count++;
	*form = (struct form){ .name = strdup(name), .threads = expansion->family->threads };
	ptx = open_memstream(&form->ptx, &size);
	CHECK(form->name && ptx);
	name_registers(form, ptx);
	fclose(ptx);

	form->uses_tile = expansion->family->uses_tile && strchr(name, '[');
	form->writes_tile = !form->output_count;
	for (int i = 0; form->uses_tile && i < TILE_WORDS; i++)
		add_operand(form, form->writes_tile, 'u');
}

/* @seed depends on the row and on all choices so far, so other rows cannot change a form. */
static void expand(struct expansion *expansion, const char *text, u64 seed)
{
	const char *open = strchr(text, '<'), *close, *choice;
	unsigned int count = 1, sample;
	bool samples;

	if (!open) {
		add_form(expansion, text);
		return;
	}
	close = strchr(open, '>');
	CHECK(close);
	samples = open[1] == '~';
	choice = open + 1 + samples;
	for (const char *at = choice; at < close; at++)
		count += *at == '/';
	sample = test_random(&seed) % count;

	for (unsigned int i = 0; i < count; i++) {
		int length = strcspn(choice, "/>");
		char *chosen;

		if (!samples || i == sample) {
			CHECK(asprintf(&chosen, "%.*s%.*s%s", (int)(open - text), text, length,
				       choice, close + 1) > 0);
			expand(expansion, chosen, digest_add(seed, i));
			free(chosen);
		}
		choice += length + 1;
	}
}

struct form *family_expand(const struct family *family, unsigned int *count)
{
	struct expansion expansion = { .family = family };

	for (const char *const *row = family->rows; *row; row++)
		expand(&expansion, *row, digest_text(*row));
	*count = expansion.count;
	return expansion.forms;
}
