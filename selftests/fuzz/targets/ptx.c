// SPDX-License-Identifier: MIT
/*
 * PTX is refused with a reason, or else becomes IR that LLVM's verifier accepts. LLVM's passes and
 * code generator are left out: they are not Heddle's, and would take nearly all of the time.
 */
#include <ctype.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>

#include "firmware/cpu/compiler/report.h"
#include "libgpu/util/diag.h"
#include "selftests/fuzz/fuzz.h"

#define MAX_UNITS 2
#define MAX_PIECE 256

size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room, unsigned int seed);

LLVMErrorRef LLVMRunPasses(LLVMModuleRef module __unused, const char *passes __unused,
			   LLVMTargetMachineRef machine __unused,
			   LLVMPassBuilderOptionsRef options __unused)
{
	return NULL;
}

LLVMBool LLVMTargetMachineEmitToMemoryBuffer(LLVMTargetMachineRef machine __unused,
					     LLVMModuleRef module __unused,
					     LLVMCodeGenFileType type __unused,
					     char **message __unused, LLVMMemoryBufferRef *buffer)
{
	*buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy("", 1, "");
	return false;
}

/* The input's size picks the kernel and the variant, so that all of it is text. */
static void compile(const struct ptx_module *module, size_t choice)
{
	static const u32 blocks[][3] = { { 0 }, { 64, 1, 1 }, { 5, 3, 2 }, { 1, 1, 1 } };
	struct ptx_variant variant = { .kernel = choice % module->kernel_count,
				       .flags = choice / ARRAY_SIZE(blocks) % 8 };
	void *object = NULL;
	size_t size;

	memcpy(variant.block, blocks[choice % ARRAY_SIZE(blocks)], sizeof(variant.block));
	if (variant.flags & PTX_VARIANT_WATCHED)
		variant.flags |= PTX_VARIANT_HUGE;
	if (ptx_compile(module, &variant, &object, &size) && has_prefix(diag_get(), "LLVM"))
		FAIL("%s", diag_get());
	free(object);
}

void fuzz_one(const u8 *data, size_t size)
{
	char *text = memcpy(calloc(1, size + 1), data, size);
	struct ptx_unit units[MAX_UNITS];
	struct ptx_module *module;
	size_t report_size;
	u32 count = 0;
	void *report;

	for (const char *at = text; at <= text + size && count < MAX_UNITS; at += strlen(at) + 1)
		units[count++] = (struct ptx_unit){ at, strlen(at) };
	diag_set("%s", "");
	if (ptx_module_create(units, count, &module)) {
		CHECK(*diag_get());
		free(text);
		return;
	}
	free(text);
	if (!report_create(module, &report, &report_size))
		free(report);
	if (module->kernel_count)
		compile(module, size);
	ptx_module_free(module);
}

struct piece {
	size_t at, size;
};

static bool is_in_line(u8 byte)
{
	return byte != '\n';
}

static bool is_in_word(u8 byte)
{
	return isalnum(byte) || byte == '_' || byte == '$';
}

/* A random line or word. With @like, a word that follows the same sign, if one is soon found. */
static struct piece pick(const u8 *data, size_t size, bool (*is_in)(u8 byte),
			 const struct piece *like, u64 *state)
{
	size_t at = 0, end = 0;

	for (int tries = 0; tries < 32; tries++) {
		for (at = end = test_random(state) % size; at && is_in(data[at - 1]);)
			at--;
		while (end < size && is_in(data[end]))
			end++;
		if (end > at && (!like || (at && like->at && data[at - 1] == data[like->at - 1])))
			break;
	}
	return (struct piece){ at, min_u64(end - at, MAX_PIECE) };
}

/* Changes to bytes seldom get past the parser, so most put a line or a word in another's place. */
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room, unsigned int seed)
{
	static const char *const edges[] = { "0",	   "1",		 "32",	      "65536",
					     "2147483648", "4294967295", "(1 << 63)", "(0 - 1)" };
	u64 state = seed, how = test_random(&state) % 8;
	bool (*is_in)(u8 byte) = how < 4 ? is_in_line : is_in_word;
	struct piece old, new;
	u8 text[MAX_PIECE];

	if (how < 2 || !size)
		return LLVMFuzzerMutate(data, size, room);
	old = pick(data, size, is_in, NULL, &state);
	new = pick(data, size, is_in, &old, &state);
	memcpy(text, data + new.at, new.size);
	if (how == 2)
		old.size = 0;
	if (how == 7 && old.size && isdigit(data[old.at]))
		new.size = (u8 *)stpcpy((char *)text, edges[seed / 8 % ARRAY_SIZE(edges)]) - text;
	if (size - old.size + new.size > room)
		return size;
	memmove(data + old.at + new.size, data + old.at + old.size, size - old.at - old.size);
	memcpy(data + old.at, text, new.size);
	return size - old.size + new.size;
}

void fuzz_seeds(void)
{
	fuzz_add_files("fuzz/kernels/*");
}
