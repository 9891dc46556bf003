// SPDX-License-Identifier: MIT
/* Checking every instruction when a module loads, so that compiling later holds no surprise. */
#include "firmware/cpu/ptx/source.h"

#define ANY_COUNT UINT32_MAX

struct checker {
	struct ptx_lower lower;
	struct map forms; /* to the first instruction of each */
};

/* Each form of an instruction is lowered once, with undefined operands. */
static bool check_lowering(struct source *source, struct checker *checker, struct ptx_insn *insn)
{
	struct ptx_lower *l = &checker->lower;
	char form[2 * PTX_MAX_OPERANDS + 2 * PTX_MAX_ATOMS];
	const struct ptx_insn *known;
	bool plain = true;
	u32 size = 0;

	for (u32 i = 0; i < insn->operand_count; i++) {
		form[size++] = insn->operands[i].form;
		form[size++] = insn->operands[i].count;
	}
	for (u32 i = 0; i < insn->atom_count; i++) {
		form[size++] = insn->atoms[i].kind | insn->atoms[i].negate << 7;
		form[size++] = insn->atoms[i].type;
		plain &= !insn->atoms[i].selector;
	}
	known = plain ? map_get(&checker->forms, (uintptr_t)insn->text, form, size) : NULL;
	if (known) {
		insn->flags = known->flags;
		return true;
	}
	lower_begin(l, insn, insn->flags & PTX_OP_WARP ? 32 : 1);
	for (u32 i = 0; i < insn->atom_count; i++)
		if (insn->atoms[i].kind == PTX_REGISTER && !insn->atoms[i].written)
			l->values[i] = LLVMBuildFreeze(
				l->builder, LLVMGetUndef(ptx_llvm_type(l, insn->atoms[i].type)),
				"");
	insn->op->lower(l);
	insn->flags = l->flags;
	if (plain)
		map_put(&source->pool, &checker->forms, (uintptr_t)insn->text,
			pool_copy(&source->pool, form, size), size, insn);
	return lower_end(l);
}

static bool check_arguments(const struct ptx_insn *insn, int operand, u32 count)
{
	if (operand < 0)
		return !count;
	for (u32 i = 0; i < insn->operands[operand].count; i++) {
		const struct ptx_atom *atom = insn_atom(insn, operand) + i;

		if (atom->kind == PTX_LABEL || atom->kind == PTX_SINK ||
		    (!operand && atom->kind != PTX_REGISTER && atom->kind != PTX_SYMBOL))
			return false;
	}
	return count == ANY_COUNT || count == insn->operands[operand].count;
}

bool call_decode(const struct ptx_insn *insn, struct call *call)
{
	u32 at = insn->operand_count && insn->operands[0].form == PTX_LIST;

	if (at >= insn->operand_count || insn->operands[at].form != PTX_PLAIN)
		return false;
	call->results = at ? 0 : -1;
	call->target = insn_atom(insn, at++);
	call->arguments =
		at < insn->operand_count && insn->operands[at].form == PTX_LIST ? (int)at : -1;
	return check_arguments(insn, call->results, call->results ? 0 : ANY_COUNT) &&
	       check_arguments(insn, call->arguments, call->arguments < 0 ? 0 : ANY_COUNT);
}

bool call_matches(const struct ptx_insn *insn, const struct call *call,
		  const struct function *callee)
{
	return !callee->is_kernel && check_arguments(insn, call->results, callee->results.count) &&
	       check_arguments(insn, call->arguments, callee->params.count);
}

static bool check_call(struct source *source, struct function *caller, const struct ptx_insn *insn)
{
	const struct symbol *target;
	struct call call;

	if (!call_decode(insn, &call))
		return false;
	if (call.target->kind == PTX_REGISTER) {
		caller->calls_by_pointer = true;
		return ptx_types[call.target->type].bits == 64;
	}
	if (call.target->kind != PTX_SYMBOL)
		return false;
	target = source->symbols.at[call.target->index];
	return target->space == SPACE_CODE &&
	       (!target->function || call_matches(insn, &call, target->function));
}

/* A function is called by name, and a parameter is read or written whole, or else has an address.
 */
static void note_addresses(struct source *source, const struct ptx_insn *insn,
			   const struct decoded *d)
{
	bool access = (d->kind == KIND_LOAD || d->kind == KIND_STORE) && d->space == SPACE_PARAM &&
		      insn->atom_count == 2;

	for (u32 i = 0; i < insn->operand_count; i++) {
		const struct ptx_operand *operand = &insn->operands[i];

		for (const struct ptx_atom *atom = insn_atom(insn, i);
		     atom < insn_atom(insn, i) + operand->count; atom++) {
			struct symbol *symbol;

			if (atom->kind != PTX_SYMBOL)
				continue;
			symbol = source->symbols.at[atom->index];
			if (symbol->space == SPACE_CODE)
				symbol->address_taken |=
					d->kind != KIND_CALL || operand->form == PTX_LIST;
			else if (d->kind != KIND_CALL)
				symbol->address_taken |=
					!access || operand->form != PTX_ADDRESS ||
					operand->offset || atom->bits ||
					ptx_types[insn->types[0]].bits > symbol->size * 8;
		}
	}
}

static void check_function(struct source *source, struct checker *checker,
			   struct function *function)
{
	vec_for_each(statement, &function->statements) {
		struct ptx_insn *insn = &statement->insn;
		struct decoded decoded;

		if (!insn_decode(insn, &decoded) ||
		    (decoded.kind == KIND_VALUE && !check_lowering(source, checker, insn)) ||
		    (decoded.kind == KIND_CALL && !check_call(source, function, insn)))
			insn_fail(&source->pool, insn);
		note_addresses(source, insn, &decoded);
		function->allocates |= kind_is_stack(decoded.kind);
	}
}

int check_source(struct source *source)
{
	LLVMContextRef context = LLVMContextCreate();
	LLVMModuleRef module = LLVMModuleCreateWithNameInContext("", context);
	LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
	LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false);

	LLVMPositionBuilderAtEnd(
		builder,
		LLVMAppendBasicBlockInContext(context, LLVMAddFunction(module, "check", type), ""));
	if (!setjmp(source->pool.escape)) {
		struct checker checker = {
			.lower = { .context = context, .module = module, .builder = builder }
		};

		vec_for_each(function, &source->functions)
			check_function(source, &checker, function);
	}
	LLVMDisposeBuilder(builder);
	LLVMContextDispose(context);
	return source->pool.error;
}
