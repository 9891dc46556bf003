// SPDX-License-Identifier: MIT
/*
 * The kernel ABI of ../binary.h. The work-item functions get a correction by calling
 * __heddle_correction(). Whatever does so is inlined into the kernels, so once the program has been
 * optimised, the calls that remain say which parameters each kernel needs. Its body then moves to
 * a function that has them.
 */
#include <ctype.h>
#include <llvm-c/DebugInfo.h>

#include "libgpu/opencl/compiler/compiler.h"
#include "uapi/hopper_launch.h"

#define CORRECTION "__heddle_correction"
#define UNLESS_PLAIN "__heddle_unless_plain"
#define DYNAMIC_SHARED "__heddle_local"
#define INLINED "heddle-inlined"

/* So that the optimiser moves, merges and drops calls as it does arithmetic. */
static void make_pure(struct job *job, LLVMValueRef function)
{
	static const char *const attributes[] = { "memory", "speculatable", "willreturn",
						  "nounwind", "nosync" };

	if (!function)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		ir_add_attribute(job, function, FUNCTION_ITSELF, attributes[i]);
	LLVMRemoveEnumAttributeAtIndex(function, FUNCTION_ITSELF, ir_attribute("convergent"));
	for_each_call(call, function)
		LLVMRemoveCallSiteEnumAttribute(call, FUNCTION_ITSELF, ir_attribute("convergent"));
}

/* Nothing writes what a `constant` argument points to, so it can be read through the fast cache. */
static void mark_constants(struct job *job, LLVMValueRef kernel)
{
	LLVMValueRef *spaces = ir_metadata(job, kernel, "kernel_arg_addr_space");

	for (unsigned int i = 0; spaces && i < LLVMCountParams(kernel); i++) {
		if (LLVMConstIntGetZExtValue(spaces[i]) != LANGUAGE_CONSTANT)
			continue;
		ir_add_attribute(job, kernel, i + 1, "noalias");
		ir_add_attribute(job, kernel, i + 1, "readonly");
	}
}

void abi_prepare(struct job *job)
{
	LLVMValueRef correction = LLVMGetNamedFunction(job->module, CORRECTION);

	make_pure(job, correction);
	make_pure(job, LLVMGetNamedFunction(job->module, UNLESS_PLAIN));
	ir_mark_callers(job, correction, INLINED);
	for_each_function(function, job->module) {
		/* PTX cannot call an entry. */
		if (ir_is_kernel(function) || ir_is_marked(function, INLINED))
			ir_always_inline(job, function);
		if (ir_is_kernel(function))
			mark_constants(job, function);
	}
}

static void lower_unless_plain(struct job *job)
{
	static const char text[] = "mov.u32 $0, " PLAIN_ZERO "$1;", constraints[] = "=r,r";

	for_each_call(call, LLVMGetNamedFunction(job->module, UNLESS_PLAIN))
		LLVMSetOperand(call, LLVMGetNumArgOperands(call),
			       LLVMGetInlineAsm(LLVMGetCalledFunctionType(call), text, strlen(text),
						constraints, strlen(constraints), false, false,
						LLVMInlineAsmDialectATT, false));
}

static unsigned int correction_of(LLVMValueRef call)
{
	LLVMValueRef index = LLVMIsAConstantInt(LLVMGetOperand(call, 0));

	return index ? min_u64(LLVMConstIntGetZExtValue(index), CORRECTIONS) : CORRECTIONS;
}

static void copy_attributes(struct job *job, LLVMValueRef to, LLVMValueRef from, unsigned int place)
{
	unsigned int count = LLVMGetAttributeCountAtIndex(from, place);
	LLVMAttributeRef *attributes = job_alloc(job, count * sizeof(*attributes));

	LLVMGetAttributesAtIndex(from, place, attributes);
	for (unsigned int i = 0; i < count; i++)
		LLVMAddAttributeAtIndex(to, place, attributes[i]);
}

static bool is_local(LLVMValueRef param)
{
	LLVMTypeRef type = LLVMTypeOf(param);

	return LLVMGetTypeKind(type) == LLVMPointerTypeKind &&
	       LLVMGetPointerAddressSpace(type) == SPACE_SHARED;
}

/* LLVM 19 takes these for 32 bits when they are passed or returned. */
static bool is_byte_pair(LLVMTypeRef type)
{
	return LLVMGetTypeKind(type) == LLVMVectorTypeKind && LLVMGetVectorSize(type) == 2 &&
	       LLVMGetElementType(type) == LLVMInt8TypeInContext(LLVMGetTypeContext(type));
}

static bool has_byte_pair(struct job *job, LLVMTypeRef type)
{
	unsigned int count = LLVMGetNumContainedTypes(type);
	LLVMTypeRef *parts = job_alloc(job, count * sizeof(*parts));

	LLVMGetSubtypes(type, parts);
	for (unsigned int i = 0; i < count; i++)
		if (has_byte_pair(job, parts[i]))
			return true;
	return is_byte_pair(type);
}

bool abi_avoid_calls(struct job *job)
{
	bool any = false;

	for_each_function(function, job->module) {
		if (LLVMIsDeclaration(function) || ir_is_kernel(function) ||
		    !has_byte_pair(job, LLVMGlobalGetValueType(function)))
			continue;
		ir_always_inline(job, function);
		any = true;
	}
	return any;
}

static LLVMValueRef byte_pair(struct job *job, LLVMValueRef bits, LLVMTypeRef type)
{
	LLVMValueRef pair = LLVMGetPoison(type);

	for (unsigned int i = 0; i < 2; i++) {
		LLVMValueRef shift = LLVMConstInt(LLVMTypeOf(bits), 8ull * i, false);
		LLVMValueRef byte =
			LLVMBuildTrunc(job->builder, LLVMBuildLShr(job->builder, bits, shift, ""),
				       LLVMGetElementType(type), "");

		pair = LLVMBuildInsertElement(job->builder, pair, byte, ir_u32(job, i), "");
	}
	return pair;
}

static LLVMTypeRef passed_as(struct job *job, LLVMValueRef kernel, unsigned int index)
{
	LLVMValueRef param = LLVMGetParam(kernel, index);

	if (!describe_param_size(job, kernel, index))
		return LLVMInt8TypeInContext(job->context);
	if (is_local(param))
		return LLVMInt64TypeInContext(job->context);
	return is_byte_pair(LLVMTypeOf(param)) ? LLVMInt16TypeInContext(job->context) :
						 LLVMTypeOf(param);
}

static LLVMValueRef local_pointer(struct job *job, LLVMValueRef offset)
{
	LLVMTypeRef byte = LLVMInt8TypeInContext(job->context);
	LLVMValueRef base = LLVMGetNamedGlobal(job->module, DYNAMIC_SHARED);

	if (!base) {
		base = LLVMAddGlobalInAddressSpace(job->module, LLVMArrayType2(byte, 0),
						   DYNAMIC_SHARED, SPACE_SHARED);
		LLVMSetAlignment(base, LOCAL_ALIGNMENT);
	}
	return LLVMBuildGEP2(job->builder, byte, base, &offset, 1, "");
}

/* Returns a function with the body and the name of @kernel, which is left empty. */
static LLVMValueRef make_entry(struct job *job, LLVMValueRef kernel, u32 corrections)
{
	unsigned int args = LLVMCountParams(kernel), count = args + __builtin_popcount(corrections);
	LLVMTypeRef *types = job_alloc(job, count * sizeof(*types));
	const char *name = job_print(job, "%s", ir_name(kernel));
	LLVMBasicBlockRef block;
	LLVMValueRef entry;

	for (unsigned int i = 0; i < count; i++)
		types[i] =
			i < args ? passed_as(job, kernel, i) : LLVMInt64TypeInContext(job->context);
	ir_rename(kernel, "");
	entry = ir_declare(job, name, LLVMVoidTypeInContext(job->context), types, count);
	LLVMSetFunctionCallConv(entry, LLVMPTXKernelCallConv);
	copy_attributes(job, entry, kernel, FUNCTION_ITSELF);
	LLVMRemoveEnumAttributeAtIndex(entry, FUNCTION_ITSELF, ir_attribute("memory"));
	LLVMSetSubprogram(entry, LLVMGetSubprogram(kernel));
	while ((block = LLVMGetFirstBasicBlock(kernel))) {
		LLVMRemoveBasicBlockFromParent(block);
		LLVMAppendExistingBasicBlock(entry, block);
	}
	ir_before(job, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(entry)));
	for (unsigned int i = 0; i < args; i++) {
		LLVMValueRef old = LLVMGetParam(kernel, i), value = LLVMGetParam(entry, i);

		if (!describe_param_size(job, kernel, i))
			value = LLVMConstNull(LLVMTypeOf(old));
		else if (is_local(old))
			value = local_pointer(job, value);
		else if (is_byte_pair(LLVMTypeOf(old)))
			value = byte_pair(job, value, LLVMTypeOf(old));
		else
			copy_attributes(job, entry, kernel, i + 1);
		LLVMReplaceAllUsesWith(old, value);
	}
	return entry;
}

static void annotate(struct job *job, LLVMValueRef entry, const char *key, u32 value)
{
	LLVMMetadataRef parts[] = { LLVMValueAsMetadata(entry),
				    LLVMMDStringInContext2(job->context, key, strlen(key)),
				    LLVMValueAsMetadata(ir_u32(job, value)) };
	LLVMMetadataRef node = LLVMMDNodeInContext2(job->context, parts, ARRAY_SIZE(parts));

	LLVMAddNamedMetadataOperand(job->module, "nvvm.annotations",
				    LLVMMetadataAsValue(job->context, node));
}

/*
 * This keeps the assembler from using more registers than such a block can have. Where no group is
 * partial, it also makes the local size a constant.
 */
static void bound_block(struct job *job, LLVMValueRef entry, const struct binary_kernel *kernel)
{
	u64 threads = 1;

	for (unsigned int i = 0; i < 3; i++)
		threads *= min_u64(kernel->required_size[i], HOPPER_MAX_BLOCK_THREADS + 1);
	if (!threads || threads > HOPPER_MAX_BLOCK_THREADS)
		return;
	if (!(kernel->flags & KERNEL_UNIFORM)) {
		annotate(job, entry, "maxntidx", threads);
		return;
	}
	for (unsigned int i = 0; i < 3; i++)
		annotate(job, entry, job_print(job, "reqntid%c", 'x' + i),
			 kernel->required_size[i]);
}

static void gather_correction(struct job *job, LLVMValueRef instruction)
{
	if (LLVMIsACallInst(instruction) &&
	    !strcmp(ir_name(LLVMGetCalledValue(instruction)), CORRECTION))
		obstack_ptr_grow(&job->memory, instruction);
}

/* As ir_calls(), but only those in @kernel, since a program may have thousands. */
static LLVMValueRef *correction_calls(struct job *job, LLVMValueRef kernel)
{
	ir_visit(job, kernel, gather_correction);
	obstack_ptr_grow(&job->memory, NULL);
	return job_finish(job);
}

static void finish_kernel(struct job *job, struct description *description, LLVMValueRef function)
{
	struct binary_kernel *kernel = describe_kernel(job, description, function);
	LLVMValueRef *calls = correction_calls(job, function), entry;

	for (LLVMValueRef *call = calls; *call; call++)
		if (correction_of(*call) < CORRECTIONS)
			kernel->corrections |= 1u << correction_of(*call);
	entry = make_entry(job, function, kernel->corrections);
	for (LLVMValueRef *call = calls; *call; call++) {
		u32 bit = 1u << correction_of(*call);
		u32 place = kernel->arg_count + __builtin_popcount(kernel->corrections & (bit - 1));

		if (kernel->corrections & bit)
			ir_replace(*call, LLVMGetParam(entry, place));
	}
	annotate(job, entry, "kernel", 1);
	bound_block(job, entry, kernel);
	if (LLVMGetFirstUse(function))
		job_error(job, "the kernel '%s' is recursive", ir_name(entry));
	else
		LLVMDeleteFunction(function);
}

/* PTX has only ASCII, and NVIDIA's assembler keeps these words for itself. */
static bool name_is_refused(LLVMValueRef value)
{
	static const char *const words[] = { "_", "A7", "WARP_SZ", "function_name", "inlined_at" };
	const char *name = ir_name(value);

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcmp(name, words[i]))
			return true;
	while (*name && isascii(*name))
		name++;
	return *name;
}

static void replace_refused_names(struct job *job)
{
	unsigned int kernels = 0;

	for_each_function(function, job->module) {
		bool entry = LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv;

		if (name_is_refused(function))
			ir_rename(function, entry ? job_print(job, KERNEL_ALIAS, kernels) : "");
		kernels += entry;
	}
	for_each_variable(variable, job->module)
		if (name_is_refused(variable))
			ir_rename(variable, "");
}

void abi_finish(struct job *job, struct description *description)
{
	lower_unless_plain(job);
	for_each_function(function, job->module)
		if (ir_is_kernel(function))
			finish_kernel(job, description, function);
	for_each_call(call, LLVMGetNamedFunction(job->module, CORRECTION))
		job_error(job, "the function '%s' is recursive", ir_name(ir_caller(call)));
	replace_refused_names(job);
}
