// SPDX-License-Identifier: MIT
#include "firmware/cpu/ptx/isa/ir.h"

#include <assert.h>
#include <string.h>

enum {
	MAX_LANES = 512,
	MAX_ARGS = 6
};

u32 ir_lanes(ir_value value)
{
	return is_vector(value) ? LLVMGetVectorSize(LLVMTypeOf(value)) : 1;
}

u32 ir_width(ir_value value)
{
	switch (LLVMGetTypeKind(element_type(value))) {
	case LLVMHalfTypeKind:
		return 16;
	case LLVMFloatTypeKind:
		return 32;
	case LLVMDoubleTypeKind:
		return 64;
	default:
		return LLVMGetIntTypeWidth(element_type(value));
	}
}

static LLVMTypeRef lanes_of(LLVMTypeRef element, u32 lanes)
{
	return lanes > 1 ? LLVMVectorType(element, lanes) : element;
}

/* These two give a type with the same lanes as @like. */
static LLVMTypeRef ir_int_type(struct ptx_lower *l, ir_value like, u32 width)
{
	return lanes_of(LLVMIntTypeInContext(l->context, width), ir_lanes(like));
}

static LLVMTypeRef ir_float_type(struct ptx_lower *l, ir_value like, u32 width)
{
	LLVMTypeRef element = width == 16 ? LLVMHalfTypeInContext(l->context) :
			      width == 32 ? LLVMFloatTypeInContext(l->context) :
					    LLVMDoubleTypeInContext(l->context);

	return lanes_of(element, ir_lanes(like));
}

static ir_value splat(ir_value element, u32 lanes)
{
	ir_value elements[MAX_LANES];

	assert(lanes <= MAX_LANES);
	for (u32 i = 0; i < lanes; i++)
		elements[i] = element;
	return lanes > 1 ? LLVMConstVector(elements, lanes) : element;
}

ir_value ir_int(ir_value like, u64 value)
{
	u64 mask = UINT64_MAX >> (64 - min_u64(ir_width(like), 64));

	return splat(LLVMConstInt(element_type(like), value & mask, false), ir_lanes(like));
}

ir_value ir_real(ir_value like, double value)
{
	return splat(LLVMConstReal(element_type(like), value), ir_lanes(like));
}

ir_value ir_immediate(struct ptx_lower *l, u32 width, u64 value)
{
	return LLVMConstInt(LLVMIntTypeInContext(l->context, width),
			    value & UINT64_MAX >> (64 - width), false);
}

ir_value ir_known(ir_value value)
{
	ir_value element = value;

	if (!LLVMIsConstant(value))
		return NULL;
	if (is_vector(value))
		element = LLVMGetAggregateElement(value, 0);
	if (!element || (!LLVMIsAConstantInt(element) && !LLVMIsAConstantFP(element)))
		return NULL;
	return splat(element, ir_lanes(value)) == value ? element : NULL;
}

ir_value ir_compare_int(struct ptx_lower *l, LLVMIntPredicate test, ir_value a, u64 b)
{
	return LLVMBuildICmp(l->builder, test, a, ir_int(a, b), "");
}

ir_value ir_compare_real(struct ptx_lower *l, LLVMRealPredicate test, ir_value a, double b)
{
	return LLVMBuildFCmp(l->builder, test, a, ir_real(a, b), "");
}

ir_value ir_intrinsic(struct ptx_lower *l, const char *name, ir_value *args, u32 count)
{
	unsigned int id = LLVMLookupIntrinsicID(name, strlen(name));
	LLVMTypeRef type = LLVMTypeOf(args[0]);
	ir_value function;

	assert(id);
	function = LLVMGetIntrinsicDeclaration(l->module, id, &type, LLVMIntrinsicIsOverloaded(id));
	return LLVMBuildCall2(l->builder, LLVMGlobalGetValueType(function), function, args, count,
			      "");
}

ir_value ir_bits(struct ptx_lower *l, ir_value a)
{
	return ir_cast(l, a, ir_int_type(l, a, ir_width(a)));
}

ir_value ir_float(struct ptx_lower *l, ir_value a)
{
	return ir_cast(l, a, ir_float_type(l, a, ir_width(a)));
}

ir_value ir_resize(struct ptx_lower *l, ir_value a, u32 width, bool is_signed)
{
	return LLVMBuildIntCast2(l->builder, a, ir_int_type(l, a, width), is_signed, "");
}

ir_value ir_fresize(struct ptx_lower *l, ir_value a, u32 width)
{
	return LLVMBuildFPCast(l->builder, a, ir_float_type(l, a, width), "");
}

ir_value ir_int_to_float(struct ptx_lower *l, ir_value a, u32 width, bool is_signed)
{
	return LLVMBuildCast(l->builder, is_signed ? LLVMSIToFP : LLVMUIToFP, a,
			     ir_float_type(l, a, width), "");
}

ir_value ir_float_to_int(struct ptx_lower *l, ir_value a, u32 width, bool is_signed)
{
	return LLVMBuildCast(l->builder, is_signed ? LLVMFPToSI : LLVMFPToUI, a,
			     ir_int_type(l, a, width), "");
}

ir_value ir_shr(struct ptx_lower *l, ir_value a, ir_value count, bool is_signed)
{
	return is_signed ? ir_ashr(l, a, count) : ir_lshr(l, a, count);
}

ir_value ir_min(struct ptx_lower *l, ir_value a, ir_value b, bool is_signed)
{
	return ir_call(l, is_signed ? "llvm.smin" : "llvm.umin", a, b);
}

ir_value ir_max(struct ptx_lower *l, ir_value a, ir_value b, bool is_signed)
{
	return ir_call(l, is_signed ? "llvm.smax" : "llvm.umax", a, b);
}

ir_value ir_abs(struct ptx_lower *l, ir_value a)
{
	return ir_call(l, "llvm.abs", a, ir_immediate(l, 1, false));
}

ir_value ir_clamp(struct ptx_lower *l, ir_value a, bool is_signed, u32 width, bool to_signed)
{
	u64 greatest = UINT64_MAX >> (64 - width + to_signed);

	if (is_signed)
		a = ir_max(l, a, ir_int(a, to_signed ? ~greatest : 0), true);
	if (width - to_signed < ir_width(a) - is_signed)
		a = ir_min(l, a, ir_int(a, greatest), is_signed);
	return a;
}

ir_value ir_field(struct ptx_lower *l, ir_value a, u32 at, u32 width, bool is_signed)
{
	u32 spare = ir_width(a) - width;

	if (is_signed)
		return ir_ashr_k(l, ir_shl_k(l, a, spare - at), spare);
	return ir_and_k(l, ir_lshr_k(l, a, at), UINT64_MAX >> (64 - width));
}

ir_value ir_merge(struct ptx_lower *l, ir_value mask, ir_value a, ir_value b)
{
	ir_value kept = ir_and(l, a, mask);

	return ir_or(l, kept, ir_and(l, b, ir_not(l, mask)));
}

ir_value ir_fmin(struct ptx_lower *l, ir_value a, ir_value b)
{
	return ir_select(l, ir_fcmp(l, OLT, a, b), a, b);
}

ir_value ir_fmax(struct ptx_lower *l, ir_value a, ir_value b)
{
	return ir_select(l, ir_fcmp(l, OGT, a, b), a, b);
}

ir_value ir_unpack(struct ptx_lower *l, ir_value a)
{
	LLVMTypeRef half = LLVMIntTypeInContext(l->context, ir_width(a) / 2);

	return ir_cast(l, a, lanes_of(half, ir_lanes(a) * 2));
}

ir_value ir_pack(struct ptx_lower *l, ir_value a)
{
	LLVMTypeRef whole = LLVMIntTypeInContext(l->context, ir_width(a) * 2);

	return ir_cast(l, a, lanes_of(whole, ir_lanes(a) / 2));
}

ir_value ir_shuffle(struct ptx_lower *l, ir_value a, ir_value b, const u32 *picks, u32 count)
{
	ir_value mask[MAX_LANES];

	assert(count <= MAX_LANES);
	for (u32 i = 0; i < count; i++)
		mask[i] = ir_immediate(l, 32, picks[i]);
	return LLVMBuildShuffleVector(l->builder, a, b ?: a, LLVMConstVector(mask, count), "");
}

/* @count lanes from lane @first of @a and then @b. If those run out, they repeat. */
static ir_value slice(struct ptx_lower *l, ir_value a, ir_value b, u32 first, u32 count)
{
	u32 picks[MAX_LANES], lanes = ir_lanes(a) * (b ? 2 : 1);

	if (count == 1)
		return LLVMBuildExtractElement(l->builder, a, ir_immediate(l, 32, first), "");
	if (!is_vector(a))
		a = ir_cast(l, a, LLVMVectorType(LLVMTypeOf(a), 1));
	else if (!b && count == lanes)
		return a;
	for (u32 i = 0; i < count; i++)
		picks[i] = (first + i) % lanes;
	return ir_shuffle(l, a, b, picks, count);
}

static ir_value call_assembly(struct ptx_lower *l, const struct ir_native *function, ir_value *args,
			      u32 count)
{
	/* These let the optimiser move and drop it. For "memory", 0 means none. */
	static const char *const attributes[] = { "memory", "nounwind", "willreturn" };
	LLVMTypeRef types[MAX_ARGS], type;
	ir_value code, call;

	for (u32 i = 0; i < count; i++)
		types[i] = LLVMTypeOf(args[i]);
	type = LLVMFunctionType(LLVMTypeOf(args[0]), types, count, false);
	code = LLVMGetInlineAsm(type, function->assembly, strlen(function->assembly),
				function->constraints, strlen(function->constraints), false, false,
				LLVMInlineAsmDialectATT, false);
	call = LLVMBuildCall2(l->builder, type, code, args, count, "");
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		u32 kind = LLVMGetEnumAttributeKindForName(attributes[i], strlen(attributes[i]));

		LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
					 LLVMCreateEnumAttribute(l->context, kind, 0));
	}
	return call;
}

/* The result for @lanes lanes from lane @first, or for a whole register if that holds more. */
static ir_value call_native(struct ptx_lower *l, const struct ir_native *function, ir_value *args,
			    u32 count, u32 first, u32 lanes)
{
	u32 native = (l->avx512 ? 512 : 256) / ir_width(args[0]);
	ir_value parts[MAX_ARGS];

	assert(count && count <= MAX_ARGS);
	if (lanes > native) {
		for (u32 i = 0; i < 2; i++)
			parts[i] = call_native(l, function, args, count, first + i * lanes / 2,
					       lanes / 2);
		return slice(l, parts[0], parts[1], 0, lanes);
	}
	for (u32 i = 0; i < count; i++)
		parts[i] = i < function->vectors ? slice(l, args[i], NULL, first, native) : args[i];
	if (function->intrinsic)
		return ir_intrinsic(l, function->intrinsic, parts, count);
	return call_assembly(l, function, parts, count);
}

ir_value ir_native(struct ptx_lower *l, const struct ir_native *function, ir_value *args, u32 count)
{
	u32 lanes = ir_lanes(args[0]);

	return slice(l, call_native(l, function, args, count, 0, lanes), NULL, 0, lanes);
}
