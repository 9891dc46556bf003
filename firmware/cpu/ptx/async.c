// SPDX-License-Identifier: MIT
/*
 * Asynchronous copies and mbarriers. Each such instruction is rewritten as a block of plainer PTX,
 * which the parser reads in its place. A copy is over when it has been issued, so there is never
 * one to wait for. A wait on an mbarrier is a single look, and the loop around it lets other
 * threads run, as any loop on a volatile load does.
 *
 * An mbarrier holds, from bit 0 up: the phase's parity, the expected arrivals, the pending ones,
 * and the pending bytes. So one atomic addition does any operation, and the thread that leaves
 * nothing pending starts the next phase.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "firmware/cpu/ptx/parser.h"

enum {
	EXPECTED_AT = 1,
	PENDING_AT = 21,
	BYTES_AT = 42,
	MAX_COUNT = (1 << 20) - 1,
	MAX_OPERANDS = 6,
	BULK_UNIT = 16,
};

struct rewrite {
	struct parser *p;
	struct ptx_insn insn;
	const char
		*operands[MAX_OPERANDS]; /* as they were written, but for an address's brackets */
	const struct symbol *names[MAX_OPERANDS]; /* what each starts with, or NULL */
	const char *offsets[MAX_OPERANDS]; /* what follows that */
	u32 count;
	char form[MAX_OPERANDS + 1]; /* an a for each address, and a v for each value */
	const char *text;
};

static __printf(2, 3) void emit(struct rewrite *r, const char *format, ...)
{
	size_t used = strlen(r->text);
	va_list args;
	char *text;
	int size;

	va_start(args, format);
	size = vsnprintf(NULL, 0, format, args);
	va_end(args);
	text = pool_new(r->p->pool, char, used + size + 1);
	va_start(args, format);
	vsnprintf(mempcpy(text, r->text, used), size + 1, format, args);
	va_end(args);
	r->text = text;
}

static bool has(const struct rewrite *r, const char *modifier)
{
	return insn_has(&r->insn, modifier);
}

static bool has_form(const struct rewrite *r, const char *form)
{
	return !strcmp(r->form, form);
}

static void read_operand(struct rewrite *r)
{
	struct lexer *lexer = &r->p->lexer;
	bool address = lexer_accept(lexer, "[");
	const char *before = r->text;
	u32 first = lexer->token.length;

	if (r->count == MAX_OPERANDS)
		lexer_expected(lexer, ";");
	if (lexer->token.kind == TOKEN_WORD)
		r->names[r->count] = parser_find(r->p, lexer->token);
	r->text = "";
	for (u32 tokens = 0; address ? !lexer_accept(lexer, "]") :
				       !lexer_sees(lexer, ",") && !lexer_sees(lexer, ";");
	     tokens++) {
		struct token token = lexer_take(lexer);

		if (token.kind == TOKEN_END || tokens > PTX_MAX_ATOMS ||
		    strchr("{};,", *token.text))
			insn_fail(r->p->pool, &r->insn);
		emit(r, "%.*s ", (int)token.length, token.text);
	}
	r->offsets[r->count] = r->text + (r->names[r->count] ? first : 0);
	r->operands[r->count] = r->text;
	r->form[r->count++] = address ? 'a' : 'v';
	r->text = before;
}

/* Put an address in a 64-bit register. */
static void take_address(struct rewrite *r, const char *to, u32 operand)
{
	const struct symbol *name = r->names[operand];
	bool narrow = name && name->space == SPACE_REGISTER && ptx_types[name->type].bits < 64;
	const char *text = r->operands[operand], *offset = r->offsets[operand];

	emit(r, "%s %s, %.*s%s; add.u64 %s, %s, 0 %s %s;", narrow ? "cvt.u64.u32" : "mov.u64", to,
	     (int)(offset - text), text, name ? "" : "0", to, to, name ? "" : "+", offset);
}

/* Copy __n bytes from the second operand to the first, @unit at a time. */
static void copy_loop(struct rewrite *r, const char *to, const char *from, u32 unit)
{
	const char *type = unit == 1 ? "u8" : "v4.b32";
	const char *data = unit == 1 ? "%__w0" : "{%__w0, %__w1, %__w2, %__w3}";

	take_address(r, "%__x", 0);
	take_address(r, "%__y", 1);
	emit(r,
	     "__again: setp.lt.s32 %%__p, %%__n, %u; @%%__p bra __copied;"
	     "ld.%s.%s %s, [%%__y]; st.%s.%s [%%__x], %s;"
	     "add.u64 %%__x, %%__x, %u; add.u64 %%__y, %%__y, %u; sub.u32 %%__n, %%__n, %u;"
	     "bra __again; __copied:",
	     unit, from, type, data, to, type, data, unit, unit, unit);
}

static bool rewrite_copy(struct rewrite *r)
{
	u32 size = r->count > 2 ? strtoul(r->operands[2], NULL, 0) : 0;
	const char *type = size == 4 ? "b32" : size == 8 ? "v2.b32" : "v4.b32";
	const char *data = size == 4 ? "%__w0" :
			   size == 8 ? "{%__w0, %__w1}" :
				       "{%__w0, %__w1, %__w2, %__w3}";
	bool partial = has_form(r, "aavv");

	if ((!partial && !has_form(r, "aav")) || (size != 4 && size != 8 && size != 16))
		return false;
	if (partial) {
		if (r->names[3] && r->names[3]->type == PTX_PRED)
			emit(r, "selp.b32 %%__n, 0, %u, %s;", size, r->operands[3]);
		else
			emit(r, "mov.b32 %%__n, %s;", r->operands[3]);
		emit(r, "setp.lt.u32 %%__p, %%__n, %u; @%%__p bra __part;", size);
	}
	emit(r, "ld.global.%s %s, [%s]; st.shared.%s [%s], %s;", type, data, r->operands[1], type,
	     r->operands[0], data);
	if (!partial)
		return true;
	emit(r,
	     "bra __end; __part: mov.b32 %%__w0, 0; mov.b32 %%__w1, 0; mov.b32 %%__w2, 0;"
	     "mov.b32 %%__w3, 0; st.shared.%s [%s], %s;",
	     type, r->operands[0], data);
	copy_loop(r, "shared", "global", 1);
	return true;
}

/* Add a count times @weight to the change in __d. */
static void weigh(struct rewrite *r, const char *count, s64 weight)
{
	emit(r, "mov.b32 %%__n, %s; cvt.u64.u32 %%__x, %%__n; mad.lo.s64 %%__d, %%__x, %ld, %%__d;",
	     count, weight);
}

/* Make the change, and leave what the mbarrier held in __d. */
static void change(struct rewrite *r, const char *space, const char *address)
{
	emit(r,
	     "atom.release.cta%s.add.u64 %%__y, [%s], %%__d; add.u64 %%__x, %%__y, %%__d; mov.b64 %%__d, %%__y;"
	     "setp.lt.u64 %%__p, %%__x, %d; and.b64 %%__x, %%__x, %d; shl.b64 %%__x, %%__x, %d;"
	     "or.b64 %%__x, %%__x, 1; @%%__p red%s.xor.b64 [%s], %%__x;",
	     space, address, 1 << PENDING_AT, MAX_COUNT << EXPECTED_AT, PENDING_AT - EXPECTED_AT,
	     space, address);
}

static bool rewrite_bulk(struct rewrite *r)
{
	bool to_global = has(r, "bulk_group");

	if (!has_form(r, to_global ? "aav" : "aava") || has(r, "tensor") ||
	    to_global == has(r, "mbarrier::complete_tx::bytes"))
		return false;
	emit(r, "mov.b32 %%__n, %s;", r->operands[2]);
	copy_loop(r, to_global ? "global" : "shared",
		  has(r, "global") && !to_global ? "global" : "shared", BULK_UNIT);
	if (!to_global) {
		weigh(r, r->operands[2], -(1ll << BYTES_AT));
		change(r, ".shared", r->operands[3]);
	}
	return true;
}

static const char *barrier_space(const struct rewrite *r)
{
	return has(r, "shared") || has(r, "shared::cta") || has(r, "shared::cluster") ? ".shared" :
											"";
}

static bool rewrite_cp(struct rewrite *r)
{
	if (!has(r, "async") || has(r, "reduce"))
		return false;
	if (has(r, "commit_group") || has(r, "wait_group") || has(r, "wait_all") ||
	    has(r, "prefetch"))
		return true;
	if (has(r, "L2::cache_hint") && r->count)
		r->form[--r->count] = '\0';
	if (!has(r, "mbarrier"))
		return has(r, "bulk") ? rewrite_bulk(r) : rewrite_copy(r);
	/* Without .noinc it adds the arrival that it then makes. */
	if (has(r, "noinc") && has_form(r, "a")) {
		weigh(r, "1", -(1ll << PENDING_AT));
		change(r, barrier_space(r), r->operands[0]);
	}
	return has_form(r, "a");
}

static bool rewrite_arrive(struct rewrite *r)
{
	s64 weight = (1ll << PENDING_AT) + (has(r, "arrive_drop") ? 1 << EXPECTED_AT : 0);
	bool bytes = has(r, "expect_tx");

	if (!has_form(r, "vav") && (bytes || !has_form(r, "va")))
		return false;
	weigh(r, r->count > 2 && !bytes ? r->operands[2] : "1", -weight);
	if (bytes)
		weigh(r, r->operands[2], 1ll << BYTES_AT);
	change(r, barrier_space(r), r->operands[1]);
	if (r->names[0])
		emit(r, "mov.b64 %s, %%__d;", r->operands[0]);
	return true;
}

static bool rewrite_wait(struct rewrite *r)
{
	if (!has_form(r, "vav") && !has_form(r, "vavv"))
		return false;
	emit(r,
	     "ld.volatile%s.b32 %%__w0, [%s]; %s %%__n, %s; xor.b32 %%__n, %%__n, %%__w0;"
	     "and.b32 %%__n, %%__n, 1; setp.ne.u32 %s, %%__n, 0;",
	     barrier_space(r), r->operands[1], has(r, "parity") ? "mov.b32" : "cvt.u32.u64",
	     r->operands[2], r->operands[0]);
	return true;
}

static bool rewrite_mbarrier(struct rewrite *r)
{
	if (has(r, "arrive") || has(r, "arrive_drop"))
		return rewrite_arrive(r);
	if (has(r, "test_wait") || has(r, "try_wait"))
		return rewrite_wait(r);
	if (has(r, "pending_count") && has_form(r, "vv")) {
		emit(r, "bfe.u64 %%__x, %s, %d, %d; cvt.u32.u64 %s, %%__x;", r->operands[1],
		     PENDING_AT, BYTES_AT - PENDING_AT, r->operands[0]);
	} else if (has(r, "init") && has_form(r, "av")) {
		weigh(r, r->operands[1], (1 << PENDING_AT) + (1 << EXPECTED_AT));
		emit(r, "st%s.b64 [%s], %%__d;", barrier_space(r), r->operands[0]);
	} else if ((has(r, "expect_tx") || has(r, "complete_tx")) && has_form(r, "av")) {
		weigh(r, r->operands[1], (has(r, "expect_tx") ? 1 : -1) * (1ll << BYTES_AT));
		change(r, barrier_space(r), r->operands[0]);
	} else {
		return has(r, "inval") && has_form(r, "a");
	}
	return true;
}

const char *async_rewrite(struct parser *p, const struct ptx_insn *insn)
{
	struct rewrite r = { .p = p, .insn = *insn };
	bool copies = has_prefix(insn->text, "cp.");

	if (!copies && !has_prefix(insn->text, "mbarrier."))
		return NULL;
	r.text = ".reg .pred %__p; .reg .b32 %__n, %__w<4>; .reg .b64 %__d, %__x, %__y;"
		 "mov.b64 %__d, 0;";
	while (!lexer_accept(&p->lexer, ";")) {
		if (r.count)
			lexer_expect(&p->lexer, ",");
		read_operand(&r);
	}
	if (!(copies ? rewrite_cp(&r) : rewrite_mbarrier(&r)))
		insn_fail(p->pool, insn);
	emit(&r, "__end: }");
	return r.text;
}
