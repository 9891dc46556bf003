// SPDX-License-Identifier: MIT
/* From a whole program to PTX. */
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "libgpu/opencl/compiler/compiler.h"
#include "libgpu/util/demangle.h"

/* The front end's triple would give PTX for NVIDIA's OpenCL driver, which has its own ABI. */
#define TRIPLE "nvptx64-nvidia-cuda"
#define MEETS "heddle-meets" /* a function reaches a barrier */

static LLVMTargetMachineRef target_machine(void)
{
	static LLVMTargetMachineRef machine;

	if (machine)
		return machine;
	LLVMInitializeNVPTXTargetInfo();
	LLVMInitializeNVPTXTarget();
	LLVMInitializeNVPTXTargetMC();
	LLVMInitializeNVPTXAsmPrinter();
	/* With a smaller model, tables of pointers become offsets, which PTX cannot express. */
	machine = LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), TRIPLE, "sm_90",
					  "+ptx78", LLVMCodeGenLevelDefault, LLVMRelocDefault,
					  LLVMCodeModelLarge);
	return machine;
}

/*
 * Unless more is asked for, a float's quotient may be out by 2.5 ulp. A `long long` has 128 bits,
 * and there is no library for LLVM to call to convert one.
 */
static void choose_arithmetic(struct job *job)
{
	bool exact = job->flags & OPTION_EXACT_DIVISION;
	int division = exact ? 2 : job->flags & OPTION_RELAXED_MATH ? 0 : 1;
	const char *options[] = { COMPILER_PROGRAM, "-expand-fp-convert-bits=64",
				  job_print(job, "-nvptx-prec-divf32=%d", division) };

	LLVMParseCommandLineOptions(ARRAY_SIZE(options), options, "");
}

static void run_passes(struct job *job, const char *passes)
{
	LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();

	LLVMPassBuilderOptionsSetLoopVectorization(options, false);
	LLVMPassBuilderOptionsSetLoopInterleaving(options, false);
	LLVMPassBuilderOptionsSetSLPVectorization(options, false);
	LLVMConsumeError(LLVMRunPasses(job->module, passes, target_machine(), options));
	LLVMDisposePassBuilderOptions(options);
}

/* LLVM 19 loads 16 bytes as if they were aligned, but splits an integer of that size rightly. */
static void mend_load(struct job *job, LLVMValueRef load)
{
	LLVMTypeRef bytes = LLVMVectorType(LLVMInt8TypeInContext(job->context), 16);
	LLVMValueRef integer;

	if (!LLVMIsALoadInst(load) || LLVMTypeOf(load) != bytes || LLVMGetAlignment(load) >= 16)
		return;
	integer = LLVMBuildLoad2(ir_before(job, load), LLVMInt128TypeInContext(job->context),
				 LLVMGetOperand(load, 0), "");
	LLVMSetAlignment(integer, LLVMGetAlignment(load));
	LLVMSetVolatile(integer, LLVMGetVolatile(load));
	ir_replace(load, LLVMBuildBitCast(job->builder, integer, bytes, ""));
}

static bool param_has(LLVMValueRef function, unsigned int index, const char *attribute)
{
	return LLVMGetEnumAttributeAtIndex(function, index + 1, ir_attribute(attribute));
}

/*
 * LLVM takes `restrict` to mean that a barrier cannot change the memory, but other work-items write
 * through the same pointer. So it stays only on those that are just read.
 */
static void loosen_restrict(struct job *job)
{
	bool inferred = false;

	for_each_function(function, job->module)
		if (has_prefix(ir_name(function), "llvm.nvvm.bar"))
			ir_mark_callers(job, function, MEETS);
	for_each_function(function, job->module) {
		for (unsigned int i = 0; i < LLVMCountParams(function); i++) {
			if (!param_has(function, i, "noalias") || !ir_is_marked(function, MEETS))
				continue;
			if (!inferred)
				run_passes(job, "function(sroa),cgscc(function-attrs)");
			inferred = true;
			if (!param_has(function, i, "readonly"))
				LLVMRemoveEnumAttributeAtIndex(function, i + 1,
							       ir_attribute("noalias"));
		}
	}
}

static void internalise(struct job *job)
{
	for_each_function(function, job->module)
		if (!LLVMIsDeclaration(function) && !ir_is_kernel(function))
			LLVMSetLinkage(function, LLVMInternalLinkage);
	for_each_variable(variable, job->module)
		if (!LLVMIsDeclaration(variable) && !has_prefix(ir_name(variable), "llvm."))
			LLVMSetLinkage(variable, LLVMInternalLinkage);
}

static u64 measure_variables(struct job *job)
{
	u64 size = 0;

	for_each_variable(variable, job->module)
		if (LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == SPACE_GLOBAL &&
		    !LLVMIsDeclaration(variable) && !LLVMIsGlobalConstant(variable))
			size += LLVMABISizeOfType(LLVMGetModuleDataLayout(job->module),
						  LLVMGlobalGetValueType(variable));
	return size;
}

/* The builtins ask a function whether they may cut corners. This one overrides theirs. */
static void switch_on(struct job *job, const char *name)
{
	LLVMTypeRef truth = LLVMInt1TypeInContext(job->context);
	LLVMValueRef function = ir_declare(job, name, truth, NULL, 0);

	LLVMPositionBuilderAtEnd(job->builder,
				 LLVMAppendBasicBlockInContext(job->context, function, ""));
	LLVMSetCurrentDebugLocation2(job->builder, NULL);
	LLVMBuildRet(job->builder, LLVMConstInt(truth, 1, false));
}

static void check_defined(struct job *job, LLVMValueRef value, const char *kind)
{
	const char *name = ir_name(value);
	char *readable;

	if (!LLVMIsDeclaration(value) || !LLVMGetFirstUse(value) || has_prefix(name, "llvm.") ||
	    has_prefix(name, "__heddle_") || !strcmp(name, "vprintf"))
		return;
	readable = demangle(strdup(name));
	job_error(job, "the %s '%s' is used but not defined", kind, readable ?: name);
	free(readable);
}

LLVMMemoryBufferRef lower(struct job *job, struct description *description)
{
	LLVMMemoryBufferRef ptx;
	char *message;

	LLVMSetTarget(job->module, TRIPLE);
	description->variables_size = measure_variables(job);
	internalise(job);
	run_passes(job, "globaldce");
	if (job->flags & OPTION_RELAXED_MATH)
		switch_on(job, "__heddle_relaxes_math");
	if (job->flags & OPTION_EXACT_DIVISION)
		switch_on(job, "__heddle_rounds_roots");
	if (job->flags & OPTION_FLUSH)
		switch_on(job, "__heddle_flushes_denormals");
	if (!library_link(job))
		return NULL;
	internalise(job);
	choose_arithmetic(job);
	abi_prepare(job);
	loosen_restrict(job);
	/* Builtins go in first, so that `int i = get_global_id(0)` is never seen as 64 bits. */
	run_passes(job, "function(sroa),always-inline");
	if (LLVMGetNamedFunction(job->module, "printf")) {
		run_passes(job, "function(sroa,instsimplify),ipsccp");
		printf_lower(job);
	}
	run_passes(job, job->flags & OPTION_NO_OPTIMISING ? "default<O1>" : "default<O3>");
	if (abi_avoid_calls(job))
		run_passes(job, "always-inline,function(instcombine<no-verify-fixpoint>)");
	/* LLVM 19 packs short vectors in one register, and gets some operations on those wrong. */
	run_passes(job, "function(scalarizer)");
	for_each_function(function, job->module) {
		check_defined(job, function, "function");
		ir_visit(job, function, mend_load);
	}
	for_each_variable(variable, job->module)
		check_defined(job, variable, "variable");
	if (!job->failed)
		abi_finish(job, description);
	if (job->failed)
		return NULL;
	if (!LLVMTargetMachineEmitToMemoryBuffer(target_machine(), job->module, LLVMAssemblyFile,
						 &message, &ptx))
		return ptx;
	job_error(job, "%s", message);
	LLVMDisposeMessage(message);
	return NULL;
}
