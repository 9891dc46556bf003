// SPDX-License-Identifier: MIT
/* The decoder and the escaping of text, on input that means harm. */
#include "libgpu/util/decode.h"

#include <stdlib.h>

#include "libgpu/core/push.h"
#include "libgpu/util/text.h"
#include "selftests/harness.h"
#include "uapi/hopper_launch.h"

#define SLOT UINT64_C(0x1000000000)

static char *output;
static size_t output_size;

static FILE *open_output(void)
{
	free(output);
	return open_memstream(&output, &output_size);
}

static void check_text(const char *text, const char *shown, const char *json)
{
	FILE *to = open_output();

	text_print(to, text, strlen(text));
	fputc('\0', to);
	text_print_json(to, text, strlen(text));
	fclose(to);
	if (strcmp(output, shown) != 0 || strcmp(output + strlen(output) + 1, json) != 0)
		FAIL("got %s and %s", output, output + strlen(output) + 1);
}

TEST(text_stays_text)
{
	check_text("", "", "\"\"");
	check_text("a<\"\\>é€😀", "a<\"\\>é€😀", "\"a<\\\"\\\\>é€😀\"");
	check_text("\033[2J\r\x7f", "\\x1b[2J\\x0d\\x7f", "\"\\u001b[2J\\u000d\\u007f\"");
	check_text("\xc2\x9b", "\\xc2\\x9b", "\"\\u009b\"");
	check_text("\xe2\x80\xa8", "\\xe2\\x80\\xa8", "\"\\u2028\"");
	/* Too long a form, a surrogate, beyond Unicode, and cut short. */
	check_text("\xc0\xa2", "\\xc0\\xa2", "\"\\\\xc0\\\\xa2\"");
	check_text("\xed\xa0\x80", "\\xed\\xa0\\x80", "\"\\\\xed\\\\xa0\\\\x80\"");
	check_text("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\"\\\\xf4\\\\x90\\\\x80\\\\x80\"");
	check_text("\xff\xe2\x82\"", "\\xff\\xe2\\x82\"", "\"\\\\xff\\\\xe2\\\\x82\\\"\"");
}

/* Uploads a QMD that depends on itself, and launches it. */
static size_t write_loop(u32 *words, size_t room)
{
	struct push push = { words, words, words + room };
	struct hopper_qmd qmd = { 0 };

	hopper_qmd_set(&qmd, HOPPER_QMD_GRID_Y, 77);
	hopper_qmd_set(&qmd, HOPPER_QMD_DEPENDENT_ENABLE, 1);
	hopper_qmd_set(&qmd, HOPPER_QMD_DEPENDENT_SHIFTED8, SLOT >> 8);
	PUSH(&push, UPLOAD_LINE_LENGTH, sizeof(qmd), 1, HIGH(SLOT), LOW(SLOT));
	push_method(&push, HOPPER_MODE_REPEAT, HOPPER_UPLOAD_DATA, &qmd, sizeof(qmd));
	PUSH(&push, PCAS_ADDRESS_SHIFTED8, SLOT >> 8);
	PUSH(&push, PCAS_SIGNAL, HOPPER_PCAS_FETCH_AND_SCHEDULE);
	push_method(&push, HOPPER_MODE_INCREMENT, HOPPER_INLINE_QMD_DATA, &qmd, sizeof(qmd));
	return push.at - words;
}

static bool decode_named(const char *name, const u32 *words, size_t count)
{
	struct capture_record record = { .type = CAPTURE_NAME, .size = strlen(name) };
	struct decoder decoder = { .to = open_output() };

	CHECK(decode_record(&decoder, &record, name));
	decode_pushbuffer(&decoder, words, count);
	decoder_free(&decoder);
	fclose(decoder.to);
	return !decoder.flawed;
}

TEST(a_chain_that_loops_is_shown_once)
{
	u32 words[256];

	CHECK(decode_named("\033]0;x\a", words, write_loop(words, ARRAY_SIZE(words))));
	CHECK(strstr(output, "QMD at 0x1000000000: \\x1b]0;x\\x07\n"));
	CHECK(strstr(output, "QMD_GRID_Y = 77\n"));
	CHECK(strstr(output, "QMD at 0x1000000000 (as above)"));
	CHECK(strstr(output, "QMD at 0: "));
}
