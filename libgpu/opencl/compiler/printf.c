// SPDX-License-Identifier: MIT
/*
 * OpenCL's printf() as a call of CUDA's vprintf(), which takes a format and the arguments packed
 * in memory. That knows no vectors, so "%v2hhd" becomes "%hhd,%hhd" with an argument for each.
 */
#include <llvm-c/Target.h>

#include "libgpu/opencl/compiler/compiler.h"

#define MAX_ELEMENTS 16

struct call {
	struct job *job;
	LLVMValueRef instruction;
	unsigned int next; /* of its operands */
	struct obstack format, values;
};

/* The string that @pointer is known to point to, or NULL. */
static const char *literal(struct job *job, LLVMValueRef pointer)
{
	LLVMValueRef contents;
	const char *text;
	size_t size;

	if (!LLVMIsAGlobalVariable(pointer) || !LLVMIsGlobalConstant(pointer))
		return NULL;
	contents = LLVMGetInitializer(pointer);
	if (!contents || !LLVMIsAConstantDataArray(contents) || !LLVMIsConstantString(contents))
		return NULL;
	text = LLVMGetAsString(contents, &size);
	return job_print(job, "%.*s", (int)size, text);
}

static LLVMValueRef to_generic(struct job *job, LLVMValueRef pointer)
{
	return LLVMBuildPointerCast(job->builder, pointer,
				    LLVMPointerTypeInContext(job->context, SPACE_GENERIC), "");
}

/* An integer becomes as wide as its conversion will read, or for 0 @bits is only promoted. */
static void add_value(struct call *call, LLVMValueRef value, unsigned int bits)
{
	struct job *job = call->job;
	LLVMTypeRef type = LLVMTypeOf(value);
	LLVMTypeKind kind = LLVMGetTypeKind(type);

	if (kind == LLVMIntegerTypeKind) {
		bits = bits ?: max_u64(LLVMGetIntTypeWidth(type), 32);
		value = LLVMBuildIntCast2(job->builder, value,
					  LLVMIntTypeInContext(job->context, bits), true, "");
	} else if (kind == LLVMHalfTypeKind || kind == LLVMFloatTypeKind) {
		value = LLVMBuildFPExt(job->builder, value, LLVMDoubleTypeInContext(job->context),
				       "");
	} else if (kind == LLVMPointerTypeKind) {
		value = to_generic(job, value);
	}
	obstack_ptr_grow(&call->values, value);
}

static LLVMValueRef take_argument(struct call *call)
{
	if (call->next < LLVMGetNumArgOperands(call->instruction))
		return LLVMGetOperand(call->instruction, call->next++);
	return LLVMConstNull(LLVMInt64TypeInContext(call->job->context));
}

static LLVMValueRef element_of(struct job *job, LLVMValueRef value, unsigned int index)
{
	LLVMTypeRef type = LLVMTypeOf(value);

	if (LLVMGetTypeKind(type) != LLVMVectorTypeKind)
		return value;
	return LLVMBuildExtractElement(job->builder, value,
				       ir_u32(job, index % LLVMGetVectorSize(type)), "");
}

/* @at is at a %. Returns the end of the conversion. */
static const char *convert(struct call *call, const char *at)
{
	size_t head = 1 + strspn(at + 1, "-+ #0123456789.*"), count = 1, modifiers, stars = 0;
	char *length = (char *)at + head, letter;
	LLVMValueRef fields[2], value;
	unsigned int bits;

	if (*length == 'v')
		count = min_u64(strtoul(length + 1, &length, 10), MAX_ELEMENTS);
	/* C's name for 32 bits is none at all. */
	length += has_prefix(length, "hl") ? 2 : 0;
	modifiers = strspn(length, "hlLjzt");
	letter = length[modifiers];
	if (!letter || !strchr("diouxXaAeEfFgGcsp", letter)) {
		obstack_grow(&call->format, at, length + modifiers + !!letter - at);
		return length + modifiers + !!letter;
	}
	bits = strchr("diouxX", letter) ? (modifiers && *length != 'h' ? 64 : 32) :
	       letter == 'c'		? 32 :
					  64;
	for (size_t i = 0; i < head && stars < ARRAY_SIZE(fields); i++)
		if (at[i] == '*')
			fields[stars++] = take_argument(call);
	value = take_argument(call);
	for (size_t i = 0; i < count; i++) {
		obstack_printf(&call->format, "%s%.*s%.*s", i ? "," : "", (int)head, at,
			       (int)modifiers + 1, length);
		for (size_t j = 0; j < stars; j++)
			add_value(call, fields[j], 32);
		add_value(call, element_of(call->job, value, i), bits);
	}
	return length + modifiers + 1;
}

static LLVMValueRef rewrite_format(struct call *call, const char *text)
{
	struct job *job = call->job;
	LLVMValueRef contents, variable;

	while (*text) {
		if (*text == '%')
			text = convert(call, text);
		else
			obstack_1grow(&call->format, *text++);
	}
	contents = LLVMConstStringInContext2(job->context, obstack_base(&call->format),
					     obstack_object_size(&call->format), false);
	variable = LLVMAddGlobalInAddressSpace(job->module, LLVMTypeOf(contents), "format",
					       SPACE_GLOBAL);
	LLVMSetInitializer(variable, contents);
	LLVMSetGlobalConstant(variable, true);
	LLVMSetLinkage(variable, LLVMPrivateLinkage);
	LLVMSetUnnamedAddress(variable, LLVMGlobalUnnamedAddr);
	return variable;
}

/* Each is aligned to its size, as in a struct. */
static LLVMValueRef pack(struct call *call)
{
	struct job *job = call->job;
	LLVMValueRef *values = obstack_base(&call->values), memory;
	unsigned int count = obstack_object_size(&call->values) / sizeof(*values);
	LLVMTypeRef *types = job_alloc(job, count * sizeof(*types)), type;
	LLVMBasicBlockRef first = LLVMGetEntryBasicBlock(ir_caller(call->instruction));

	if (!count)
		return LLVMConstNull(LLVMPointerTypeInContext(job->context, SPACE_GENERIC));
	for (unsigned int i = 0; i < count; i++)
		types[i] = LLVMTypeOf(values[i]);
	type = LLVMStructTypeInContext(job->context, types, count, false);
	memory = LLVMBuildAlloca(ir_before(job, LLVMGetFirstInstruction(first)), type, "");
	ir_before(job, call->instruction);
	for (unsigned int i = 0; i < count; i++)
		LLVMBuildStore(job->builder, values[i],
			       LLVMBuildStructGEP2(job->builder, type, memory, i, ""));
	return memory;
}

static void lower_call(struct job *job, LLVMValueRef instruction)
{
	struct call call = { .job = job, .instruction = instruction };
	LLVMTypeRef pointer = LLVMPointerTypeInContext(job->context, SPACE_GENERIC);
	LLVMValueRef format = take_argument(&call), args[2], result;
	const char *text = literal(job, format);

	obstack_init(&call.format);
	obstack_init(&call.values);
	ir_before(job, instruction);
	/* The language asks for a literal. Any other format works if it has no vector. */
	if (text)
		format = rewrite_format(&call, text);
	while (!text && call.next < LLVMGetNumArgOperands(instruction))
		add_value(&call, take_argument(&call), 0);
	args[0] = to_generic(job, format);
	args[1] = pack(&call);
	result = ir_call(job,
			 ir_declare(job, "vprintf", LLVMTypeOf(instruction),
				    (LLVMTypeRef[]){ pointer, pointer }, 2),
			 args);
	/* From a count or an error, to 0 or -1. */
	ir_replace(instruction, LLVMBuildAShr(job->builder, result, ir_u32(job, 31), ""));
	obstack_free(&call.format, NULL);
	obstack_free(&call.values, NULL);
}

void printf_lower(struct job *job)
{
	LLVMValueRef function = LLVMGetNamedFunction(job->module, "printf");

	if (function && LLVMIsDeclaration(function))
		for_each_call(call, function)
			lower_call(job, call);
}
