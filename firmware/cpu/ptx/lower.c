// SPDX-License-Identifier: MIT
/* An instruction's view of its operands. */
#include <stdio.h>

#include "firmware/cpu/ptx/source.h"

void lower_begin(struct ptx_lower *l, const struct ptx_insn *insn, u32 lanes)
{
	l->insn = insn;
	l->lanes = lanes;
	l->flags = insn->flags;
	l->modifiers_read = l->operands_read = 0;
	l->rejected = false;
	memset(l->values, 0, insn->atom_count * sizeof(l->values[0]));
}

bool lower_read_all_modifiers(const struct ptx_lower *l)
{
	return !(~l->modifiers_read & ((1u << l->insn->modifier_count) - 1));
}

bool lower_end(const struct ptx_lower *l)
{
	const struct ptx_insn *insn = l->insn;

	for (u32 i = 0; i < insn->atom_count; i++)
		if (insn->atoms[i].written && insn->atoms[i].kind == PTX_REGISTER && !l->values[i])
			return false;
	return !l->rejected && lower_read_all_modifiers(l) &&
	       !(~l->operands_read & ((1u << insn->operand_count) - 1));
}

void ptx_reject(struct ptx_lower *l)
{
	l->rejected = true;
}

bool ptx_has(struct ptx_lower *l, const char *modifier)
{
	for (u32 i = 0; i < l->insn->modifier_count; i++) {
		if (!strcmp(l->insn->modifiers[i], modifier)) {
			l->modifiers_read |= 1u << i;
			return true;
		}
	}
	return false;
}

int ptx_pick(struct ptx_lower *l, const char *list)
{
	for (u32 i = 0; i < l->insn->modifier_count; i++) {
		const char *modifier = l->insn->modifiers[i], *word = list;

		for (int position = 0; *word && !(l->modifiers_read >> i & 1); position++) {
			size_t length = strchrnul(word, ' ') - word;

			if (!strncmp(word, modifier, length) && !modifier[length]) {
				l->modifiers_read |= 1u << i;
				return position;
			}
			word += length + !!word[length];
		}
	}
	return -1;
}

static LLVMTypeRef ptx_lanes_of(struct ptx_lower *l, LLVMTypeRef scalar)
{
	return l->lanes == 1 ? scalar : LLVMVectorType(scalar, l->lanes);
}

static LLVMTypeRef bits_type(struct ptx_lower *l, enum ptx_type type)
{
	return ptx_lanes_of(l, LLVMIntTypeInContext(l->context, ptx_types[type].bits ?: 32));
}

LLVMTypeRef ptx_llvm_type(struct ptx_lower *l, enum ptx_type type)
{
	if (type == PTX_F32)
		return ptx_lanes_of(l, LLVMFloatTypeInContext(l->context));
	if (type == PTX_F64)
		return ptx_lanes_of(l, LLVMDoubleTypeInContext(l->context));
	return bits_type(l, type);
}

LLVMValueRef ptx_constant(struct ptx_lower *l, enum ptx_type type, u64 bits)
{
	LLVMValueRef lanes[64];

	lanes[0] =
		LLVMConstInt(LLVMIntTypeInContext(l->context, ptx_types[type].bits ?: 32), bits, 0);
	for (u32 i = 1; i < l->lanes; i++)
		lanes[i] = lanes[0];
	return LLVMConstBitCast(l->lanes == 1 ? lanes[0] : LLVMConstVector(lanes, l->lanes),
				ptx_llvm_type(l, type));
}

u64 constant_bits(const struct ptx_atom *atom, enum ptx_type type)
{
	union {
		u64 bits;
		float single;
		double twice;
	} in = { atom->bits }, out = { 0 };

	if (type == PTX_PRED)
		return atom->bits != 0;
	if (type == PTX_F32 && atom->kind != PTX_SINGLE)
		out.single = atom->kind == PTX_DOUBLE ? (float)in.twice : (float)(s64)in.bits;
	else if (type == PTX_F64 && atom->kind != PTX_DOUBLE)
		out.twice = atom->kind == PTX_SINGLE ? in.single : (double)(s64)in.bits;
	else
		return in.bits;
	return out.bits;
}

u32 ptx_parts(struct ptx_lower *l, u32 operand)
{
	return operand < l->insn->operand_count ? l->insn->operands[operand].count : 0;
}

static LLVMValueRef convert(struct ptx_lower *l, LLVMValueRef value, enum ptx_type from,
			    enum ptx_type to)
{
	if (ptx_types[from].bits != ptx_types[to].bits) {
		value = LLVMBuildBitCast(l->builder, value, bits_type(l, from), "");
		value = LLVMBuildIntCast2(l->builder, value, bits_type(l, to),
					  ptx_types[from].kind == 's', "");
	}
	return LLVMBuildBitCast(l->builder, value, ptx_llvm_type(l, to), "");
}

static bool holds(const struct ptx_atom *atom, enum ptx_type type)
{
	return type && ptx_types[atom->type].bits >= ptx_types[type].bits &&
	       (atom->type == PTX_PRED) == (type == PTX_PRED);
}

static LLVMValueRef get_atom(struct ptx_lower *l, u32 index, enum ptx_type type)
{
	const struct ptx_atom *atom = &l->insn->atoms[index];
	LLVMValueRef value;

	if (atom->kind > PTX_REGISTER)
		return ptx_constant(l, type, constant_bits(atom, type));
	if (atom->written || atom->kind == PTX_SINK || !holds(atom, type) || !l->values[index]) {
		ptx_reject(l);
		return ptx_constant(l, type, 0);
	}
	value = convert(l, l->values[index], atom->type, type);
	return atom->negate && type == PTX_PRED ? LLVMBuildNot(l->builder, value, "") : value;
}

LLVMValueRef ptx_get_part(struct ptx_lower *l, u32 operand, u32 part, enum ptx_type type)
{
	if (part >= ptx_parts(l, operand) || l->insn->operands[operand].form >= PTX_ADDRESS) {
		ptx_reject(l);
		return ptx_constant(l, type, 0);
	}
	l->operands_read |= 1u << operand;
	return get_atom(l, l->insn->operands[operand].first + part, type);
}

LLVMValueRef ptx_get(struct ptx_lower *l, u32 operand, enum ptx_type type)
{
	if (ptx_parts(l, operand) != 1)
		ptx_reject(l);
	return ptx_get_part(l, operand, 0, type);
}

static u32 lane_bits(LLVMTypeRef type, u32 lanes)
{
	u32 count = 1;

	if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) {
		count = LLVMGetVectorSize(type);
		type = LLVMGetElementType(type);
	}
	switch (LLVMGetTypeKind(type)) {
	case LLVMIntegerTypeKind:
		return LLVMGetIntTypeWidth(type) * count / lanes;
	case LLVMDoubleTypeKind:
		return 64 * count / lanes;
	case LLVMFloatTypeKind:
		return 32 * count / lanes;
	default:
		return 16 * count / lanes;
	}
}

void ptx_set_part(struct ptx_lower *l, u32 part, enum ptx_type type, LLVMValueRef value)
{
	const struct ptx_atom *atom = part < ptx_parts(l, 0) ? &l->insn->atoms[part] : NULL;

	l->operands_read |= 1;
	if (!atom || !atom->written ||
	    lane_bits(LLVMTypeOf(value), l->lanes) != ptx_types[type].bits ||
	    (atom->kind == PTX_REGISTER && !holds(atom, type)))
		ptx_reject(l);
	else if (atom->kind == PTX_REGISTER)
		l->values[part] = convert(l, value, type, atom->type);
}

void ptx_set(struct ptx_lower *l, enum ptx_type type, LLVMValueRef value)
{
	ptx_set_part(l, 0, type, value);
}

LLVMValueRef ptx_get_carry(struct ptx_lower *l)
{
	if (l->insn->op->flags & PTX_OP_CARRY)
		return l->values[l->insn->atom_count - 1 - insn_has(l->insn, "cc")];
	ptx_reject(l);
	return ptx_constant(l, PTX_PRED, 0);
}

void ptx_set_carry(struct ptx_lower *l, LLVMValueRef carry)
{
	if (ptx_has(l, "cc"))
		l->values[l->insn->atom_count - 1] = carry;
}

LLVMValueRef ptx_get_address(struct ptx_lower *l, u32 operand)
{
	const struct ptx_atom *atom;
	LLVMValueRef base;

	if (ptx_parts(l, operand) != 1 || l->insn->operands[operand].form != PTX_ADDRESS) {
		ptx_reject(l);
		return ptx_constant(l, PTX_U64, 0);
	}
	l->operands_read |= 1u << operand;
	atom = insn_atom(l->insn, operand);
	if (atom->kind == PTX_REGISTER && ptx_types[atom->type].bits < 64)
		base = convert(l, get_atom(l, atom - l->insn->atoms, PTX_U32), PTX_U32, PTX_U64);
	else
		base = get_atom(l, atom - l->insn->atoms, PTX_U64);
	return LLVMBuildAdd(l->builder, base,
			    ptx_constant(l, PTX_U64, l->insn->operands[operand].offset), "");
}

LLVMValueRef ptx_call(struct ptx_lower *l, const char *name, LLVMTypeRef result, LLVMValueRef *args,
		      u32 count)
{
	LLVMValueRef function = LLVMGetNamedFunction(l->module, name);
	LLVMTypeRef params[16], type;

	for (u32 i = 0; i < count; i++)
		params[i] = LLVMTypeOf(args[i]);
	type = LLVMFunctionType(result, params, count, false);
	return LLVMBuildCall2(l->builder, type, function ?: LLVMAddFunction(l->module, name, type),
			      args, count, "");
}

LLVMValueRef ptx_named_constant(struct ptx_lower *l, const char *name, LLVMValueRef value)
{
	LLVMValueRef constant = LLVMGetNamedGlobal(l->module, name);

	if (constant)
		return constant;
	constant = LLVMAddGlobal(l->module, LLVMTypeOf(value), name);
	LLVMSetInitializer(constant, value);
	LLVMSetGlobalConstant(constant, true);
	LLVMSetLinkage(constant, LLVMPrivateLinkage);
	return constant;
}

static enum ptx_type bits_named(u32 bits)
{
	char name[8];

	return type_named(name, snprintf(name, sizeof(name), "b%u", bits));
}

/* Besides copying, mov packs a vector into one register, unpacks it, and copies vectors. */
void lower_mov(struct ptx_lower *l)
{
	u32 to = ptx_parts(l, 0), from = ptx_parts(l, 1);
	enum ptx_type type = l->insn->types[0], part;
	LLVMValueRef whole;

	if (ptx_pick(l, "v2 v4") >= 0 || to == from) {
		for (u32 i = 0; i < max_u64(to, from); i++)
			ptx_set_part(l, i, type, ptx_get_part(l, 1, i, type));
		return;
	}
	part = to && from ? bits_named(ptx_types[type].bits / (to * from)) : PTX_NO_TYPE;
	if (!part || ptx_types[type].kind != 'b' || (to > 1 && from > 1) ||
	    ptx_types[part].bits * to * from != ptx_types[type].bits) {
		ptx_reject(l);
		return;
	}
	whole = to > 1 ? ptx_get(l, 1, type) : ptx_constant(l, type, 0);
	for (u32 i = 0; i < to * from; i++) {
		LLVMValueRef shift = ptx_constant(l, type, i * ptx_types[part].bits), value;

		if (to > 1) {
			value = LLVMBuildLShr(l->builder, whole, shift, "");
			ptx_set_part(l, i, part, convert(l, value, type, part));
		} else {
			value = convert(l, ptx_get_part(l, 1, i, part), part, type);
			whole = LLVMBuildOr(l->builder, whole,
					    LLVMBuildShl(l->builder, value, shift, ""), "");
		}
	}
	if (to == 1)
		ptx_set(l, type, whole);
}
