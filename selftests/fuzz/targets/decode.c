// SPDX-License-Identifier: MIT
/* heddle decode: whatever the file, it prints only text. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "libgpu/util/decode.h"
#include "selftests/fuzz/fuzz.h"
#include "selftests/unit/cpu_rig.h"
#include "tools/heddle/heddle.h"

#define QMD_ADDRESS RIG_BASE
#define CODE_ADDRESS (RIG_BASE + MiB)

static ssize_t check_text(void *cookie __unused, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		CHECK((u8)text[i] >= ' ' || text[i] == '\n');
	return size;
}

void fuzz_one(const u8 *data, size_t size)
{
	char *arguments[] = { "decode", "-", size % 4 == 1 ? "--raw" : NULL, NULL };
	FILE *streams[] = { stdin, stdout, stderr };

	stdin = fmemopen((void *)data, size, "r");
	stdout = stderr = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = check_text });
	optind = 0;
	decode_main(arguments[2] ? 3 : 2, arguments);
	fclose(stdin);
	fclose(stdout);
	stdin = streams[0];
	stdout = streams[1];
	stderr = streams[2];
}

static u8 *add_record(u8 *to, u32 type, u64 address, const void *data, u32 size)
{
	struct capture_record record = { CAPTURE_MAGIC, type, size, .address = address };

	return mempcpy(mempcpy(to, &record, sizeof(record)), data, size);
}

void fuzz_seeds(void)
{
	static const char dump[] = "heddle coredump\n    0: 0x0000081000000040 running\n"
				   "  words: 20018106 00000040\n";
	static const char name[] = "_ZN4loom3addIfEEvPT_i";
	struct hopper_qmd qmd = { 0 };
	u8 capture[4096], *end = capture;
	u32 words[256];

	hopper_qmd_set(&qmd, HOPPER_QMD_PROGRAM_ADDRESS, CODE_ADDRESS);
	hopper_qmd_set(&qmd, HOPPER_QMD_DEPENDENT_ENABLE, 1);
	hopper_qmd_set(&qmd, HOPPER_QMD_DEPENDENT_SHIFTED8, QMD_ADDRESS >> 8);
	rig.cursor = words;
	push_copy(RIG_DATA, RIG_BASE, 64);
	PUSH(UPLOAD_LINE_LENGTH, 8, 1, HIGH_LOW(2 * HOPPER_BANK_ALIGN));
	push_words(HOPPER_MODE_INCREMENT_ONCE, HOPPER_UPLOAD_LAUNCH, (u32[]){ 1, 2, 3 }, 3);
	PUSH(PCAS_ADDRESS_SHIFTED8, QMD_ADDRESS >> 8);
	PUSH(PCAS_SIGNAL, HOPPER_PCAS_FETCH_AND_SCHEDULE);
	push_words(HOPPER_MODE_INCREMENT, HOPPER_INLINE_QMD_DATA, &qmd, HOPPER_QMD_WORDS);

	end = add_record(end, CAPTURE_NAME, CODE_ADDRESS, name, strlen(name));
	end = add_record(end, CAPTURE_WRITE, QMD_ADDRESS, &qmd, sizeof(qmd));
	end = add_record(end, CAPTURE_PUSHBUFFER, 0, words, (rig.cursor - words) * sizeof(u32));
	fuzz_add_seed(capture, end - capture);
	fuzz_add_seed(dump, strlen(dump));
}
