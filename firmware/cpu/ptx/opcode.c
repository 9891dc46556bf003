// SPDX-License-Identifier: MIT
/* Opcodes, and the forms of the instructions that the compiler handles itself. */
#include "firmware/cpu/ptx/source.h"

#define TYPE_ROW(NAME, spelling, bits, kind) [PTX_##NAME] = { #spelling, bits, kind },

const struct ptx_type_info ptx_types[PTX_TYPE_COUNT] = { { "", 0, 0 }, PTX_TYPES(TYPE_ROW) };

#define MAX_ALLOCA_ALIGN (1 << 23)
#define EFFECT PTX_OP_EFFECT
#define ACTION (PTX_OP_EFFECT | PTX_OP_NO_RESULT)

/* A policy only steers caches, so any value serves. */
static void lower_createpolicy(struct ptx_lower *l)
{
	l->modifiers_read = l->operands_read = ~0u;
	ptx_set(l, PTX_B64, ptx_constant(l, PTX_B64, 0));
}

static const struct ptx_op own_ops[] = {
	{ "mov", lower_mov, 0, 0 },
	{ "createpolicy", lower_createpolicy, 0, 0 },
	{ "ld", NULL, 0, KIND_LOAD },
	{ "ldu", NULL, 0, KIND_LOAD },
	{ "st", NULL, EFFECT, KIND_STORE },
	{ "atom", NULL, EFFECT, KIND_ATOMIC },
	{ "red", NULL, EFFECT, KIND_ATOMIC },
	{ "cvta", NULL, 0, KIND_CVTA },
	{ "isspacep", NULL, 0, KIND_ISSPACEP },
	{ "bra", NULL, ACTION, KIND_BRANCH },
	{ "brx", NULL, ACTION, KIND_BRANCH_TABLE },
	{ "call", NULL, ACTION, KIND_CALL },
	{ "ret", NULL, ACTION, KIND_RETURN },
	{ "exit", NULL, ACTION, KIND_EXIT },
	{ "trap", NULL, ACTION, KIND_TRAP },
	{ "brkpt", NULL, ACTION, KIND_TRAP },
	{ "alloca", NULL, EFFECT, KIND_ALLOCA },
	{ "stacksave", NULL, 0, KIND_STACK_SAVE },
	{ "stackrestore", NULL, ACTION, KIND_STACK_RESTORE },
	{ "membar", NULL, ACTION, KIND_FENCE },
	{ "fence", NULL, ACTION, KIND_FENCE },
	{ "bar", NULL, ACTION, KIND_BARRIER },
	{ "barrier", NULL, ACTION, KIND_BARRIER },
	{ "shfl", NULL, EFFECT, KIND_SHUFFLE },
	{ "vote", NULL, EFFECT, KIND_VOTE },
	{ "match", NULL, EFFECT, KIND_MATCH },
	{ "redux", NULL, EFFECT, KIND_REDUX },
	{ "elect", NULL, EFFECT, KIND_ELECT },
	{ "activemask", NULL, 0, KIND_ACTIVEMASK },
	{ "tex", NULL, 0, KIND_TEXTURE },
	{ "tld4", NULL, 0, KIND_TEXTURE },
	{ "txq", NULL, 0, KIND_TEXTURE },
	{ "suq", NULL, 0, KIND_TEXTURE },
	{ "suld", NULL, EFFECT, KIND_TEXTURE },
	{ "sust", NULL, ACTION, KIND_TEXTURE },
	{ "sured", NULL, ACTION, KIND_TEXTURE },
	/* Hints. A sleep may last no time, and grids here never overlap those they depend on. */
	{ "prefetch", NULL, ACTION, KIND_NOTHING },
	{ "prefetchu", NULL, ACTION, KIND_NOTHING },
	{ "applypriority", NULL, ACTION, KIND_NOTHING },
	{ "discard", NULL, ACTION, KIND_NOTHING },
	{ "pmevent", NULL, ACTION, KIND_NOTHING },
	{ "setmaxnreg", NULL, ACTION, KIND_NOTHING },
	{ "nanosleep", NULL, ACTION, KIND_NOTHING },
	{ "griddepcontrol", NULL, ACTION, KIND_NOTHING },
	{},
};

enum ptx_type type_named(const char *text, u32 length)
{
	for (u32 type = 1; type < PTX_TYPE_COUNT; type++)
		if (!strncmp(ptx_types[type].name, text, length) && !ptx_types[type].name[length])
			return type;
	return PTX_NO_TYPE;
}

static const struct ptx_op *find_op(const char *name)
{
	const struct ptx_op *const tables[] = { own_ops, ptx_value_ops, ptx_matrix_ops };

	for (u32 i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct ptx_op *op = tables[i]; op->name; op++)
			if (!strcmp(op->name, name))
				return op;
	return NULL;
}

static struct ptx_insn *split_opcode(struct pool *pool, const char *text, u32 length)
{
	const char **modifiers = pool_new(pool, const char *, PTX_MAX_MODIFIERS);
	struct ptx_insn *insn = pool_new(pool, struct ptx_insn, 1);
	char *rest = pool_string(pool, text, length);

	insn->text = pool_string(pool, text, length);
	insn->modifiers = modifiers;
	insn->op = find_op(strsep(&rest, "."));
	insn->flags = insn->op ? insn->op->flags : 0;
	while (rest) {
		const char *part = strsep(&rest, ".");
		enum ptx_type type = type_named(part, strlen(part));

		if (type && insn->type_count < PTX_MAX_TYPES)
			insn->types[insn->type_count++] = type;
		else if (!type && insn->modifier_count < PTX_MAX_MODIFIERS)
			modifiers[insn->modifier_count++] = part;
		else
			insn->op = NULL;
	}
	return insn;
}

void opcode_parse(struct pool *pool, struct map *cache, const char *text, u32 length,
		  struct ptx_insn *insn)
{
	struct ptx_insn *known = map_get(cache, 0, text, length);

	if (!known) {
		known = split_opcode(pool, text, length);
		map_put(pool, cache, 0, known->text, length, known);
	}
	*insn = *known;
}

void insn_fail(struct pool *pool, const struct ptx_insn *insn)
{
	line_fail(pool, -ENOTSUP, insn->line, "the instruction %.200s is not supported%s",
		  insn->text, insn->op ? " with these modifiers and operands" : "");
}

bool insn_has(const struct ptx_insn *insn, const char *modifier)
{
	for (u32 i = 0; i < insn->modifier_count; i++)
		if (!strcmp(insn->modifiers[i], modifier))
			return true;
	return false;
}

void insn_mark_results(struct ptx_insn *insn)
{
	bool reduces = !insn->op->lower && insn->op->arg == KIND_BARRIER && insn_has(insn, "red");

	if (!insn->operand_count || insn->operands[0].form == PTX_ADDRESS ||
	    ((insn->op->flags & PTX_OP_NO_RESULT) && !reduces))
		return;
	for (u32 i = 0; i < insn->operands[0].count; i++)
		insn->atoms[i].written = true;
}

static bool operand_fits(const struct ptx_insn *insn, u32 index, char letter, u32 vector)
{
	const struct ptx_operand *operand = &insn->operands[index];
	u32 bits = letter == 'w' || letter == 'a' ? 32 : ptx_types[insn->types[0]].bits;

	if ((letter == 'a') != (operand->form == PTX_ADDRESS) || operand->form == PTX_LIST)
		return false;
	if (operand->form == PTX_PAIR ? letter != 'r' || operand->count != 2 :
					operand->count != (letter == 'v' ? vector : 1))
		return false;
	for (u32 i = 0; i < operand->count; i++) {
		const struct ptx_atom *atom = &insn->atoms[operand->first + i];
		bool predicate = letter == 'p' || (letter == 'r' && i);

		if ((atom->kind == PTX_LABEL) != (letter == 'l') ||
		    (atom->kind == PTX_SINK && !atom->written))
			return false;
		if (atom->kind == PTX_REGISTER &&
		    (predicate ? atom->type != PTX_PRED :
				 ptx_types[atom->type].bits < (letter == 'r' ? 32 : bits)))
			return false;
	}
	return true;
}

/*
 * A letter for each operand: an address, a label, a predicate, a 32-bit word, a result word with
 * an optional predicate, a value of the instruction's type, or a vector of those.
 */
static bool operands_are(const struct ptx_insn *insn, const char *letters, u32 vector)
{
	if (strlen(letters) != insn->operand_count)
		return false;
	for (u32 i = 0; letters[i]; i++)
		if (!operand_fits(insn, i, letters[i], vector))
			return false;
	return true;
}

enum space lower_space(struct ptx_lower *l)
{
	static const enum space spaces[] = { SPACE_GENERIC, SPACE_GLOBAL, SPACE_CONST, SPACE_SHARED,
					     SPACE_SHARED,  SPACE_SHARED, SPACE_LOCAL, SPACE_PARAM,
					     SPACE_PARAM,   SPACE_PARAM };

	return spaces[1 + ptx_pick(l, "global const shared shared::cta shared::cluster local param "
				      "param::entry param::func")];
}

static bool decode_memory(struct ptx_lower *l, struct decoded *d)
{
	const struct ptx_insn *insn = l->insn;
	enum ptx_type type = insn->types[0];
	u32 vector = 1 << (1 + ptx_pick(l, "v2 v4 v8"));
	char letters[8];

	d->space = lower_space(l);
	d->ordered = ptx_pick(l, "volatile relaxed acquire release acq_rel cv") >= 0;
	while (ptx_pick(l, "weak mmio cta cluster gpu sys nc ca cg cs lu wb wt L1::evict_normal "
			   "L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate "
			   "L2::evict_normal L2::evict_first L2::evict_last L2::64B L2::128B "
			   "L2::256B") >= 0)
		;
	if (insn->type_count != 1 || ptx_types[type].bits < 8)
		return false;
	if (d->kind == KIND_ATOMIC) {
		int mode = ptx_pick(l, "add min max and or xor inc dec exch cas");
		bool is_float = ptx_types[type].kind == 'f';

		ptx_has(l, "noftz");
		d->mode = mode;
		if (mode < 0 || (is_float && mode > ATOM_MAX) || (vector > 1 && !is_float) ||
		    ptx_types[type].bits < 16 || (type == PTX_B128 && mode < ATOM_EXCH) ||
		    (is_float && ptx_types[type].name[0] != 'f' && ptx_types[type].name[0] != 'b'))
			return false;
		strcpy(letters, insn->op->name[0] == 'r' ? "av" :
				mode == ATOM_CAS	 ? "vavv" :
							   "vav");
		if (insn->op->name[0] == 'r' && mode >= ATOM_EXCH)
			return false;
	} else {
		strcpy(letters, d->kind == KIND_LOAD ? "va" : "av");
	}
	if (ptx_has(l, "L2::cache_hint"))
		strcat(letters, "w");
	return operands_are(insn, letters, vector) &&
	       (d->space != SPACE_CONST || d->kind == KIND_LOAD);
}

static bool decode_barrier(struct ptx_lower *l, struct decoded *d)
{
	const struct ptx_insn *insn = l->insn;
	int mode;

	if (ptx_has(l, "warp")) {
		d->kind = KIND_SYNC_WARP;
		d->members = 0;
		return ptx_has(l, "sync") && operands_are(insn, "w", 1);
	}
	ptx_has(l, "cta");
	ptx_has(l, "aligned");
	mode = ptx_pick(l, "popc and or sync arrive");
	d->mode = mode;
	if (mode < 0 || ptx_has(l, "red") != (mode < BARRIER_SYNC))
		return false;
	if (mode == BARRIER_POPC)
		return operands_are(insn, "wwp", 1) || operands_are(insn, "wwwp", 1);
	if (mode < BARRIER_SYNC)
		return operands_are(insn, "pwp", 1) || operands_are(insn, "pwwp", 1);
	return operands_are(insn, "ww", 1) || (mode == BARRIER_SYNC && operands_are(insn, "w", 1));
}

static bool decode_warp(struct ptx_lower *l, struct decoded *d)
{
	const struct ptx_insn *insn = l->insn;
	u32 bits = ptx_types[insn->types[0]].bits;
	bool sync = ptx_has(l, "sync");
	const char *letters;
	int mode = 0;

	if (d->kind == KIND_SHUFFLE) {
		mode = ptx_pick(l, "up down bfly idx");
		letters = sync ? "rwwww" : "rwww";
	} else if (d->kind == KIND_VOTE) {
		mode = ptx_pick(l, "any all uni ballot");
		letters = mode == VOTE_BALLOT ? (sync ? "wpw" : "wp") : (sync ? "ppw" : "pp");
	} else if (d->kind == KIND_MATCH) {
		mode = bits == 32 || bits == 64 ? ptx_pick(l, "any all") : -1;
		letters = mode == VOTE_ALL ? "rtw" : "wtw";
	} else if (d->kind == KIND_REDUX) {
		if (insn->types[0] == PTX_F32 || bits != 32)
			return false;
		mode = ptx_pick(l, "add min max and or xor");
		letters = "www";
	} else {
		letters = "rw";
	}
	d->mode = mode;
	d->members = sync ? insn->operand_count - 1 : -1;
	return mode >= 0 && operands_are(insn, letters, 1);
}

/* Only a store followed by a load can be reordered on x86, and only as another core sees it. */
static bool decode_fence(struct ptx_lower *l, struct decoded *d)
{
	bool proxy = ptx_has(l, "proxy"), weak = ptx_pick(l, "acq_rel acquire release") >= 0;

	ptx_pick(l, "sc mbarrier_init");
	d->mode = ptx_pick(l, "cta cluster gl gpu sys") > 1 && !weak ? FENCE_FULL : FENCE_COMPILER;
	while (proxy && ptx_pick(l, "alias async global shared::cta shared::cluster") >= 0)
		;
	return !l->insn->operand_count;
}

static bool decode_alloca(const struct ptx_insn *insn)
{
	if (!operands_are(insn, "ttw", 1))
		return operands_are(insn, "tt", 1);
	return insn->atoms[2].kind == PTX_INTEGER && insn->atoms[2].bits <= MAX_ALLOCA_ALIGN &&
	       __builtin_popcountll(insn->atoms[2].bits) == 1;
}

static bool decode(struct ptx_lower *l, struct decoded *d)
{
	const struct ptx_insn *insn = l->insn;

	if (d->kind >= KIND_BRANCH && d->kind <= KIND_RETURN)
		ptx_has(l, "uni");
	switch (d->kind) {
	case KIND_LOAD:
	case KIND_STORE:
	case KIND_ATOMIC:
		return decode_memory(l, d);
	case KIND_CVTA:
		d->mode = ptx_has(l, "to") ? CVTA_TO : CVTA_FROM;
		d->space = lower_space(l);
		return d->space && insn->types[0] == PTX_U64 && operands_are(insn, "tt", 1);
	case KIND_ISSPACEP:
		d->space = lower_space(l);
		return d->space && operands_are(insn, "pw", 1);
	case KIND_BRANCH:
		return operands_are(insn, "l", 1);
	case KIND_BRANCH_TABLE:
		return ptx_has(l, "idx") && operands_are(insn, "wl", 1);
	case KIND_CALL:
		return true;
	case KIND_ALLOCA:
		return insn->types[0] == PTX_U64 && decode_alloca(insn);
	case KIND_STACK_SAVE:
	case KIND_STACK_RESTORE:
		return insn->types[0] == PTX_U64 && operands_are(insn, "t", 1);
	case KIND_FENCE:
		return decode_fence(l, d);
	case KIND_BARRIER:
		return decode_barrier(l, d);
	case KIND_SHUFFLE ... KIND_ELECT:
		return decode_warp(l, d);
	case KIND_ACTIVEMASK:
		return operands_are(insn, "w", 1);
	case KIND_TEXTURE:
		return texture_decode(l);
	case KIND_VALUE:
	case KIND_NOTHING:
		l->modifiers_read = ~0u;
		return true;
	default:
		return !insn->operand_count;
	}
}

bool insn_decode(const struct ptx_insn *insn, struct decoded *decoded)
{
	bool video = insn->op->lower && insn->op->name[0] == 'v';
	struct ptx_lower l;

	*decoded = (struct decoded){ .kind = insn->op->lower ? KIND_VALUE : insn->op->arg,
				     .members = -1 };
	for (u32 i = 0; i < insn->atom_count; i++) {
		const struct ptx_atom *atom = &insn->atoms[i];

		if ((atom->written && atom->kind > PTX_REGISTER) ||
		    (atom->kind == PTX_LABEL && decoded->kind == KIND_VALUE) ||
		    (atom->negate && atom->written) ||
		    (!video && (atom->selector || (atom->negate && atom->type != PTX_PRED))))
			return false;
	}
	lower_begin(&l, insn, 1);
	return decode(&l, decoded) && lower_read_all_modifiers(&l);
}
