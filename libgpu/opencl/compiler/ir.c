// SPDX-License-Identifier: MIT
/* Shorthand for LLVM's C interface. */
#include <llvm-c/BitReader.h>
#include <llvm-c/IRReader.h>

#include "libgpu/opencl/compiler/compiler.h"

const char *ir_name(LLVMValueRef value)
{
	return LLVMGetValueName2(value, &(size_t){ 0 });
}

void ir_rename(LLVMValueRef value, const char *name)
{
	LLVMSetValueName2(value, name, strlen(name));
}

bool ir_is_kernel(LLVMValueRef function)
{
	return LLVMGetFunctionCallConv(function) == LLVMSPIRKERNELCallConv &&
	       !LLVMIsDeclaration(function);
}

LLVMValueRef *ir_calls(struct job *job, LLVMValueRef callee)
{
	for (LLVMUseRef use = callee ? LLVMGetFirstUse(callee) : NULL; use;
	     use = LLVMGetNextUse(use)) {
		LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));

		if (call && LLVMGetCalledValue(call) == callee)
			obstack_ptr_grow(&job->memory, call);
	}
	obstack_ptr_grow(&job->memory, NULL);
	return job_finish(job);
}

void ir_visit(struct job *job, LLVMValueRef function, void (*visit)(struct job *, LLVMValueRef))
{
	for (auto block = LLVMGetFirstBasicBlock(function); block;
	     block = LLVMGetNextBasicBlock(block)) {
		for (LLVMValueRef at = LLVMGetFirstInstruction(block), next; at; at = next) {
			next = LLVMGetNextInstruction(at);
			visit(job, at);
		}
	}
}

LLVMValueRef ir_caller(LLVMValueRef instruction)
{
	return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

void ir_replace(LLVMValueRef instruction, LLVMValueRef value)
{
	LLVMReplaceAllUsesWith(instruction, value);
	LLVMInstructionEraseFromParent(instruction);
}

LLVMBuilderRef ir_before(struct job *job, LLVMValueRef instruction)
{
	LLVMPositionBuilderBefore(job->builder, instruction);
	return job->builder;
}

LLVMValueRef ir_declare(struct job *job, const char *name, LLVMTypeRef result, LLVMTypeRef *params,
			unsigned int count)
{
	return LLVMGetNamedFunction(job->module, name) ?:
		       LLVMAddFunction(job->module, name,
				       LLVMFunctionType(result, params, count, false));
}

LLVMValueRef ir_call(struct job *job, LLVMValueRef function, LLVMValueRef *args)
{
	return LLVMBuildCall2(job->builder, LLVMGlobalGetValueType(function), function, args,
			      LLVMCountParams(function), "");
}

LLVMValueRef ir_u32(struct job *job, u32 value)
{
	return LLVMConstInt(LLVMInt32TypeInContext(job->context), value, false);
}

unsigned int ir_attribute(const char *name)
{
	return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

void ir_add_attribute(struct job *job, LLVMValueRef function, unsigned int place, const char *name)
{
	LLVMAddAttributeAtIndex(function, place,
				LLVMCreateEnumAttribute(job->context, ir_attribute(name), 0));
}

void ir_always_inline(struct job *job, LLVMValueRef function)
{
	LLVMRemoveEnumAttributeAtIndex(function, FUNCTION_ITSELF, ir_attribute("noinline"));
	LLVMRemoveEnumAttributeAtIndex(function, FUNCTION_ITSELF, ir_attribute("optnone"));
	ir_add_attribute(job, function, FUNCTION_ITSELF, "alwaysinline");
	for_each_call(call, function)
		LLVMRemoveCallSiteEnumAttribute(call, FUNCTION_ITSELF, ir_attribute("noinline"));
}

bool ir_is_marked(LLVMValueRef function, const char *mark)
{
	return LLVMGetStringAttributeAtIndex(function, FUNCTION_ITSELF, mark, strlen(mark));
}

void ir_mark_callers(struct job *job, LLVMValueRef callee, const char *mark)
{
	for_each_call(call, callee) {
		LLVMValueRef caller = ir_caller(call);

		if (ir_is_marked(caller, mark))
			continue;
		LLVMAddTargetDependentFunctionAttr(caller, mark, "");
		ir_mark_callers(job, caller, mark);
	}
}

LLVMValueRef *ir_metadata(struct job *job, LLVMValueRef function, const char *kind)
{
	unsigned int id = LLVMGetMDKindIDInContext(job->context, kind, strlen(kind));
	LLVMValueRef *operands = NULL, node;
	size_t count;
	LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(function, &count);

	for (size_t i = 0; i < count; i++) {
		if (LLVMValueMetadataEntriesGetKind(entries, i) != id)
			continue;
		node = LLVMMetadataAsValue(job->context,
					   LLVMValueMetadataEntriesGetMetadata(entries, i));
		operands = job_alloc(job, LLVMGetMDNodeNumOperands(node) * sizeof(*operands));
		LLVMGetMDNodeOperands(node, operands);
	}
	LLVMDisposeValueMetadataEntries(entries);
	return operands;
}

LLVMModuleRef ir_read(struct job *job, const void *bytes, size_t size, bool lazily)
{
	LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(bytes, size, "", false);
	LLVMModuleRef module;

	if (lazily)
		return LLVMGetBitcodeModuleInContext2(job->context, buffer, &module) ? NULL :
										       module;
	if (LLVMParseBitcodeInContext2(job->context, buffer, &module))
		module = NULL;
	LLVMDisposeMemoryBuffer(buffer);
	return module;
}

/* The contents of a c"string" are the program's own data. They hold no plain quotation mark. */
char *ir_edit_text(struct job *job, const char *text, const char *const *edits)
{
	struct obstack *to = &job->memory;

	for (const char *at = text; *at;) {
		const char *const *edit = edits;
		size_t kept = has_prefix(at, "] c\"") ? strchr(at + 4, '"') - at : 1;

		while (*edit && (*at != **edit || !has_prefix(at, *edit)))
			edit += 2;
		if (*edit)
			obstack_grow(to, edit[1], strlen(edit[1]));
		else
			obstack_grow(to, at, kept);
		at += *edit ? strlen(*edit) : kept;
	}
	obstack_1grow(to, '\0');
	return job_finish(job);
}

LLVMModuleRef ir_edit(struct job *job, LLVMModuleRef module, const char *const *edits)
{
	char *before = LLVMPrintModuleToString(module), *after, *message;
	LLVMMemoryBufferRef buffer;

	LLVMDisposeModule(module);
	after = ir_edit_text(job, before, edits);
	LLVMDisposeMessage(before);
	buffer = LLVMCreateMemoryBufferWithMemoryRange(after, strlen(after), "", true);
	if (LLVMParseIRInContext(job->context, buffer, &module, &message)) {
		job_error(job, "%s", message);
		LLVMDisposeMessage(message);
		module = NULL;
	}
	obstack_free(&job->memory, after);
	return module;
}
