// SPDX-License-Identifier: MIT
#include "libgpu/util/decode.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "libgpu/util/demangle.h"
#include "libgpu/util/text.h"
#include "uapi/hopper_launch.h"

enum {
	WORDS_PER_LINE = 8,
	MAX_SHOWN_PARAMS = 256,
	MAX_SHOWN_NAME = 4096,
	LARGEST_DECIMAL = 1 << 24, /* beyond it, a number is likely an address */
	/* Enough to hold every named field, and all that a launch rewrites in a used slot. */
	LEAST_QMD = 256,
};

/* Each table becomes rows in its own order: a method, its fields, and each field's values. */
struct row {
	const char *name;
	enum {
		METHOD_ROW,
		FIELD_ROW,
		VALUE_ROW,
		END_ROW
	} kind;
	u32 code, stride;
};

/* clang-format off */
#define METHOD(unit, name, offset) { #name, METHOD_ROW, HOPPER_##name, 0 },
#define FIELD(name, high, low) { #name, FIELD_ROW, HOPPER_##name, 0 },
#define ARRAY(name, high, low, stride) { #name, FIELD_ROW, HOPPER_##name, HOPPER_##name##_STRIDE },
#define VALUE(name, value) { #name, VALUE_ROW, value, 0 },

static const struct row methods[] = { HOPPER_METHODS(METHOD, FIELD, VALUE) { .kind = END_ROW } };
static const struct row qmd_fields[] = { HOPPER_QMD(FIELD, ARRAY, VALUE) { .kind = END_ROW } };
/* clang-format on */

/* Bytes that were written at one address, or the name of the code there. */
struct memory {
	struct key {
		u64 space[2], address, is_name;
	} key;
	bool shown;
	size_t size;
	char bytes[];
};

/* What earlier methods of a pushbuffer have set. */
struct state {
	u64 upload_address, inline_address, chain_address;
	u32 upload_left;
};

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct key));
}

static struct memory *recall(struct decoder *decoder, u64 address, bool is_name)
{
	struct key key = { { decoder->space[0], decoder->space[1] }, address, is_name };
	struct memory **found = tfind(&key, &decoder->memory, compare_keys);

	return found ? *found : NULL;
}

static void remember(struct decoder *decoder, u64 address, bool is_name, const void *bytes,
		     size_t size)
{
	struct memory *memory = malloc(sizeof(*memory) + size), **place;

	if (!memory)
		return;
	*memory = (struct memory){ { { decoder->space[0], decoder->space[1] }, address, is_name },
				   .size = size };
	memcpy(memory->bytes, bytes, size);
	place = tsearch(memory, &decoder->memory, compare_keys);
	if (!place) {
		free(memory);
	} else if (*place != memory) {
		free(*place);
		*place = memory;
	}
}

/* Only what could be part of a launch, so that a program's own uploads do not pile up. */
static void note_write(struct decoder *decoder, u64 address, const void *bytes, size_t size)
{
	if (address < HOPPER_LOW_LIMIT && address % HOPPER_BANK_ALIGN == 0)
		remember(decoder, address, false, bytes, min_u64(size, sizeof(struct hopper_qmd)));
}

static void note_name(struct decoder *decoder, u64 address, const char *mangled, size_t size)
{
	char *name = demangle(strndup(mangled, min_u64(size, MAX_SHOWN_NAME)));

	if (name)
		remember(decoder, address, true, name, strnlen(name, MAX_SHOWN_NAME));
	free(name);
}

static void print_words(FILE *to, const char *indent, const void *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		u32 word;

		memcpy(&word, (const char *)bytes + i * sizeof(word), sizeof(word));
		fprintf(to, "%s%08x", i % WORDS_PER_LINE ? " " : indent, word);
		if (i + 1 == count || (i + 1) % WORDS_PER_LINE == 0)
			fputc('\n', to);
	}
}

/* The four components of a remapping share the values that follow the last. */
static const char *value_name(const struct row *field, u64 value)
{
	const struct row *row = field + 1;

	if (has_prefix(field->name, "REMAP_") && strlen(field->name) == strlen("REMAP_X"))
		while (row->kind == FIELD_ROW)
			row++;
	for (; row->kind == VALUE_ROW; row++)
		if (row->code == value)
			return row->name;
	return NULL;
}

static void print_value(FILE *to, const struct row *field, u64 value)
{
	const char *name = value_name(field, value);

	if (name)
		fputs(name, to);
	else
		fprintf(to, value > LARGEST_DECIMAL ? "%#" PRIx64 : "%" PRIu64, value);
}

/* The elements of an array that are in use: those whose first field is set. */
static bool element_is_used(const struct hopper_qmd *qmd, const struct row *field, u32 index)
{
	if (!field->stride)
		return !index;
	if (has_prefix(field->name, "QMD_RELEASE_"))
		return index < HOPPER_QMD_RELEASES &&
		       hopper_qmd_get(qmd, HOPPER_AT(QMD_RELEASE_ENABLE, index));
	return hopper_qmd_get(qmd, HOPPER_AT(QMD_BANK_VALID, index));
}

static void print_params(struct decoder *decoder, const struct hopper_qmd *qmd)
{
	u64 params = (hopper_qmd_get(qmd, HOPPER_QMD_BANK_ADDRESS_SHIFTED6) << 6) +
		     sizeof(struct hopper_bank0);
	const struct memory *data = recall(decoder, align_down(params, HOPPER_BANK_ALIGN), false);
	size_t skip = params % HOPPER_BANK_ALIGN;

	if (!data || data->size <= skip)
		return;
	fputs("        parameters\n", decoder->to);
	print_words(decoder->to, "          ", data->bytes + skip,
		    min_u64(data->size - skip, MAX_SHOWN_PARAMS) / sizeof(u32));
}

static void print_qmd(struct decoder *decoder, u64 address, const struct hopper_qmd *qmd)
{
	const struct memory *name =
		recall(decoder, hopper_qmd_get(qmd, HOPPER_QMD_PROGRAM_ADDRESS), true);
	FILE *to = decoder->to;

	fprintf(to, "      QMD at %#" PRIx64 "%s", address, name ? ": " : "");
	if (name)
		text_print(to, name->bytes, name->size);
	fputc('\n', to);
	for (const struct row *field = qmd_fields; field->kind != END_ROW; field++) {
		for (u32 i = 0; field->kind == FIELD_ROW && i < HOPPER_BANKS; i++) {
			u64 value;

			if (!element_is_used(qmd, field, i))
				continue;
			value = hopper_qmd_get(qmd, field->code + i * field->stride);
			if (!value && !value_name(field, value))
				continue;
			fprintf(to,
				field->stride ? "        %s[%u] = " : "        %s = ", field->name,
				i);
			print_value(to, field, value);
			fputc('\n', to);
		}
	}
	print_params(decoder, qmd);
}

/* Showing each QMD once also ends a chain that loops. */
static void print_chain(struct decoder *decoder, u64 address)
{
	for (;;) {
		struct memory *memory = recall(decoder, address, false);
		struct hopper_qmd qmd = { 0 };

		if (!memory || memory->size < LEAST_QMD || memory->shown) {
			fprintf(decoder->to, "      QMD at %#" PRIx64 " (%s)\n", address,
				memory && memory->shown ? "as above" : "not captured");
			return;
		}
		memory->shown = true;
		memcpy(&qmd, memory->bytes, memory->size);
		print_qmd(decoder, address, &qmd);
		if (!hopper_qmd_get(&qmd, HOPPER_QMD_DEPENDENT_ENABLE))
			return;
		address = hopper_qmd_get(&qmd, HOPPER_QMD_DEPENDENT_SHIFTED8) << 8;
	}
}

static const struct row *find_method(u32 subchannel, u32 offset)
{
	if (offset && offset < HOPPER_HOST_METHOD_LIMIT)
		subchannel = HOPPER_SUBCHANNEL_HOST;
	for (const struct row *row = methods; row->kind != END_ROW; row++)
		if (row->kind == METHOD_ROW && row->code == HOPPER_METHOD(subchannel, offset))
			return row;
	return NULL;
}

static void print_fields(FILE *to, const struct row *method, u32 word)
{
	u32 rest = word;

	if (method[1].kind != FIELD_ROW)
		return;
	for (const struct row *row = method + 1; row->kind == FIELD_ROW || row->kind == VALUE_ROW;
	     row++) {
		u32 low = HOPPER_FIELD_LOW(row->code), value;

		if (row->kind != FIELD_ROW)
			continue;
		value = word >> low & HOPPER_FIELD_MAX(row->code);
		rest &= ~(value << low);
		if (!value && !value_name(row, value))
			continue;
		fprintf(to, " %s=", row->name);
		print_value(to, row, value);
	}
	if (rest)
		fprintf(to, " (unknown bits %#x)", rest);
}

static void follow(struct decoder *decoder, struct state *state, u32 method, u32 word)
{
	switch (method) {
	case HOPPER_UPLOAD_LINE_LENGTH:
		state->upload_left = word;
		break;
	case HOPPER_UPLOAD_ADDRESS_HIGH:
		state->upload_address = (u64)word << 32 | (u32)state->upload_address;
		break;
	case HOPPER_UPLOAD_ADDRESS_LOW:
		state->upload_address = state->upload_address >> 32 << 32 | word;
		break;
	case HOPPER_INLINE_QMD_ADDRESS_SHIFTED8:
		state->inline_address = (u64)word << 8;
		break;
	case HOPPER_PCAS_ADDRESS_SHIFTED8:
		state->chain_address = (u64)word << 8;
		break;
	case HOPPER_PCAS_SIGNAL:
		print_chain(decoder, state->chain_address);
		break;
	default:
		break;
	}
}

/* The rest of a header's words, if they are one block of data for @method. */
static bool print_block(struct decoder *decoder, struct state *state, u32 method, bool repeats,
			const u32 *words, size_t count)
{
	size_t size = count * sizeof(u32);
	bool is_qmd = method == HOPPER_INLINE_QMD_DATA && count == HOPPER_QMD_WORDS;

	if (!is_qmd && (!repeats || (method != HOPPER_UPLOAD_DATA && method != HOPPER_NOP)))
		return false;
	fprintf(decoder->to, "%zu words\n", count);
	if (is_qmd) {
		note_write(decoder, state->inline_address, words, size);
		print_chain(decoder, state->inline_address);
		return true;
	}
	print_words(decoder->to, "      ", words, count);
	if (method == HOPPER_UPLOAD_DATA) {
		size = min_u64(size, state->upload_left);
		note_write(decoder, state->upload_address, words, size);
		state->upload_address += size;
		state->upload_left -= size;
	}
	return true;
}

static void print_methods(struct decoder *decoder, struct state *state, u32 header,
			  const u32 *words, size_t count)
{
	u32 mode = HOPPER_GET(HEADER_MODE, header);
	u32 subchannel = HOPPER_GET(HEADER_SUBCHANNEL, header);
	u32 offset = HOPPER_GET(HEADER_OFFSET_WORDS, header) * sizeof(u32);

	for (size_t i = 0; i < count; i++) {
		bool steps =
			mode == HOPPER_MODE_INCREMENT || (mode == HOPPER_MODE_INCREMENT_ONCE && !i);
		const struct row *method = find_method(subchannel, offset);

		if (method) {
			fprintf(decoder->to, "    %-28s", method->name);
			if (print_block(decoder, state, method->code, !steps, words + i, count - i))
				return;
			fprintf(decoder->to, "0x%08x", words[i]);
			print_fields(decoder->to, method, words[i]);
			fputc('\n', decoder->to);
			follow(decoder, state, method->code, words[i]);
		} else {
			fprintf(decoder->to, "    method %u:0x%04x%13s0x%08x\n", subchannel, offset,
				"", words[i]);
		}
		offset += steps ? sizeof(u32) : 0;
	}
}

void decode_pushbuffer(struct decoder *decoder, const u32 *words, size_t count)
{
	const u32 *end = words + count;
	struct state state = { 0 };

	while (words < end) {
		u32 header = *words++, mode = HOPPER_GET(HEADER_MODE, header);
		u32 length = HOPPER_GET(HEADER_COUNT, header);
		size_t left = end - words;

		if (mode == HOPPER_MODE_IMMEDIATE) {
			print_methods(decoder, &state, header, &length, 1);
		} else if (mode == HOPPER_MODE_INCREMENT || mode == HOPPER_MODE_REPEAT ||
			   mode == HOPPER_MODE_INCREMENT_ONCE) {
			print_methods(decoder, &state, header, words, min_u64(length, left));
			words += min_u64(length, left);
			if (length > left)
				fprintf(decoder->to, "    cut short: %zu words are missing\n",
					length - left);
			decoder->flawed |= length > left;
		} else if (header) {
			fprintf(decoder->to, "    not a method header: 0x%08x\n", header);
			decoder->flawed = true;
		}
	}
}

void decode_entry(struct decoder *decoder, u64 entry)
{
	fprintf(decoder->to, "%" PRIu64 " words at %#" PRIx64, (u64)HOPPER_GET(ENTRY_WORDS, entry),
		(u64)HOPPER_GET(ENTRY_ADDRESS, entry));
}

bool decode_record(struct decoder *decoder, const struct capture_record *record, const void *data)
{
	static const char *const engines[] = { "compute", "copy-in", "copy-out" };
	size_t words = record->size / sizeof(u32);

	decoder->space[0] = record->pid;
	decoder->space[1] = record->context;
	switch (record->type) {
	case CAPTURE_PUSHBUFFER:
		fprintf(decoder->to, "pid %u, stream %u, %s channel: %zu words at %#" PRIx64 "\n",
			record->pid, record->stream,
			record->engine < ARRAY_SIZE(engines) ? engines[record->engine] : "unknown",
			words, record->address);
		decode_pushbuffer(decoder, data, words);
		return true;
	case CAPTURE_WRITE:
		note_write(decoder, record->address, data, record->size);
		return true;
	case CAPTURE_NAME:
		note_name(decoder, record->address, data, record->size);
		return true;
	default:
		return false;
	}
}

void decoder_free(struct decoder *decoder)
{
	tdestroy(decoder->memory, free);
	decoder->memory = NULL;
}
