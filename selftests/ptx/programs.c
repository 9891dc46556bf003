// SPDX-License-Identifier: MIT
/*
 * Random kernels with one right result. A kernel is a tree of statements over a few variables, and
 * what a statement may do depends on how much is known of the threads that reach it:
 *
 *	BLOCK	all of the block's live threads do, so it may use barriers and shared memory
 *	WARP	the lanes in a mask register do, so it may use warp operations with that mask
 *	THREAD	nothing is known, so it may only compute, but may jump out of any construct
 *
 * There are no races. Shared memory is read between two barriers, atomics commute and their results
 * are not used, and a shuffle reads only from its mask. Every loop counts down from a small number.
 */
#include "selftests/ptx/programs.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "selftests/harness.h"
#include "selftests/ptx/device.h"

enum {
	VARIABLES = 8,
	BLOCKS = 3,
	TOTALS = 16, /* words that all threads update atomically */
	INPUT_WORDS = 1024,
	FUNCTIONS = 2,
	MAX_DEPTH = 4
};

enum level {
	THREAD,
	WARP,
	BLOCK
};

/* Each depth has its own predicate %p, counter %c and mask %m. */
struct scope {
	enum level level;
	unsigned int depth;
	unsigned int escapes[2 * MAX_DEPTH], escape_count; /* labels that a thread may jump to */
};

struct program {
	FILE *ptx;
	u64 state;
	unsigned int threads, labels, functions;
	int budget;
	bool in_kernel;
};

static void statements(struct program *p, const struct scope *scope);

static unsigned int below(struct program *p, unsigned int limit)
{
	return test_random(&p->state) % limit;
}

/* Print a line. In it, V stands for a random variable and N for a random small number. */
__printf(2, 3) static void emit(struct program *p, const char *format, ...)
{
	char line[512];
	va_list args;

	va_start(args, format);
	CHECK(vsnprintf(line, sizeof(line), format, args) < (int)sizeof(line));
	va_end(args);
	for (const char *at = line; *at; at++)
		if (*at == 'V')
			fprintf(p->ptx, "%%v%u", below(p, VARIABLES));
		else if (*at == 'N')
			fprintf(p->ptx, "%u", 1 + below(p, 15));
		else
			fputc(*at, p->ptx);
	fputc('\n', p->ptx);
}

#define PICK(p, list) ((list)[below(p, ARRAY_SIZE(list))])

/* Fold %t into a variable, so that no earlier result is lost. */
static void mix(struct program *p)
{
	unsigned int to = below(p, VARIABLES);

	emit(p, "mad.lo.u32 %%v%u, %%v%u, 33, %%t;", to, to);
}

/* Set %t to a number that is the same throughout the block, or a warp, or seldom. */
static void number(struct program *p, bool uniform)
{
	static const char *const sources[] = {
		"shr.u32 %t, %block, N;", "shr.u32 %t, V, N;",	 "xor.b32 %t, V, V;",
		"mov.u32 %t, V;",	  "add.u32 %t, %id, N;", "shr.u32 %t, %id, 5;",
		"div.u32 %t, %id, N;",	  "mov.u32 %t, %tid.y;",
	};

	emit(p, "%s", uniform ? sources[0] : PICK(p, sources));
}

static void condition(struct program *p, unsigned int depth, bool uniform)
{
	static const char *const tests[] = { "eq", "ne", "lt", "ge" };
	unsigned int mask = (2 << below(p, 4)) - 1;

	number(p, uniform);
	emit(p, "and.b32 %%t, %%t, %u;", mask);
	mask = below(p, mask + 1);
	emit(p, "setp.%s.u32 %%p%u, %%t, %u;", PICK(p, tests), depth, mask);
}

static void compute(struct program *p, const struct scope *scope __unused)
{
	static const char *const snippets[] = {
		"add.u32 %t, V, V;",
		"mul.hi.u32 %t, V, V;",
		"shf.l.wrap.b32 %t, V, V, V;",
		"min.s32 %t, V, V;",
		"rem.u32 %t, V, N;",
		"mov.u32 %t, V; mov.u32 V, %t;",
		"mov.u32 V, N; mov.u32 %t, V;",
		"mad.lo.u32 %t, %id, N, %block; mov.u32 V, %t;",
		"cvt.rn.f32.u32 %t, V; sqrt.rn.f32 %t, %t;",
		"mul.wide.u32 %a, V, V; shr.u64 %a, %a, N; cvt.u32.u64 %t, %a;",
		"mov.u32 %t, V; setp.lt.u32 %q, V, V; @%q add.u32 %t, %t, N; @!%q neg.s32 %t, %t;",
		"mov.u32 %t, V; @%flag xor.b32 %t, %t, N; setp.gt.s32 %flag, V, V;",
		"and.b32 %t, V, 28; add.u32 %t, %t, %array; st.local.u32 [%t], V; mov.u32 %t, N;",
		"and.b32 %t, V, 28; add.u32 %t, %t, %array; ld.local.u32 %t, [%t];",
		"and.b32 %t, V, 1023; mad.wide.u32 %a, %t, 4, %in; ld.global.u32 %t, [%a];",
		"add.u32 %t, %id, N; mad.wide.u32 %a, %t, 4, %in; ld.u32 %t, [%a];",
	};

	emit(p, "%s", PICK(p, snippets));
	mix(p);
}

static void update_memory(struct program *p, const struct scope *scope __unused)
{
	static const char *const snippets[] = {
		"and.b32 %t, V, 7; mad.wide.u32 %a, %t, 4, %out; red.global.add.u32 [%a], V;",
		"atom.global.xor.b32 %t, [%out+32], V;",
		"red.max.u32 [%out+36], V;",
		"and.b32 %t, V, 28; add.u32 %t, %t, %sums; red.shared.add.u32 [%t], V;",
		"ld.global.u32 %t, [%own]; mad.lo.u32 %t, %t, 3, V; st.global.u32 [%own], %t;",
	};

	if (p->in_kernel)
		emit(p, "%s", PICK(p, snippets));
}

static void call(struct program *p, const struct scope *scope __unused)
{
	if (!p->functions)
		return;
	emit(p, "{ .param .b32 x; .param .b64 y; .param .b32 z;");
	emit(p, "st.param.b32 [x], V; st.param.b64 [y], %%in;");
	emit(p, "call (z), function%u, (x, y); ld.param.b32 %%t, [z]; }", below(p, p->functions));
	mix(p);
}

static void escape(struct program *p, const struct scope *scope)
{
	if (!scope->escape_count)
		return;
	condition(p, scope->depth, false);
	emit(p, "@%%p%u bra L%u;", scope->depth, scope->escapes[below(p, scope->escape_count)]);
}

/* The scope of a construct's body. Threads may jump only within the THREAD part of the tree. */
static struct scope enter(struct program *p, const struct scope *scope)
{
	struct scope inner = *scope;

	inner.depth++;
	if (inner.level == BLOCK && below(p, 3))
		inner.level--;
	if (inner.level == WARP && !below(p, 3))
		inner.level--;
	return inner;
}

/* Make the mask at @to hold those lanes of the mask at @from whose %p@test is true. */
static void narrow(struct program *p, unsigned int to, unsigned int from, unsigned int test)
{
	emit(p, "vote.sync.ballot.b32 %%t, %%p%u, %%m%u;", test, from);
	emit(p, "and.b32 %%m%u, %%t, %%m%u;", to, from);
}

static void branch(struct program *p, const struct scope *scope)
{
	unsigned int other = p->labels++, end = p->labels++, depth = scope->depth;
	struct scope inner = enter(p, scope);

	condition(p, depth, inner.level == BLOCK);
	if (inner.level == THREAD)
		inner.escapes[inner.escape_count++] = below(p, 2) ? other : end;
	if (inner.level != THREAD) {
		narrow(p, depth + 1, depth, depth);
		emit(p, "@!%%p%u xor.b32 %%m%u, %%m%u, %%m%u;", depth, depth + 1, depth + 1, depth);
	}
	emit(p, "@!%%p%u bra L%u;", depth, other);
	statements(p, &inner);
	emit(p, "bra L%u;\nL%u:", end, other);
	if (inner.level == THREAD)
		inner.escapes[inner.escape_count - 1] = end;
	if (below(p, 2))
		statements(p, &inner);
	emit(p, "L%u:", end);
}

static void loop(struct program *p, const struct scope *scope)
{
	unsigned int head = p->labels++, middle = p->labels++, end = p->labels++;
	struct scope inner = enter(p, scope);
	unsigned int depth = scope->depth;

	number(p, inner.level == BLOCK);
	emit(p, "rem.u32 %%c%u, %%t, %u;", depth, 2 + below(p, 4));
	emit(p, "mov.u32 %%m%u, %%m%u;", depth + 1, depth);
	if (inner.level == THREAD) {
		inner.escapes[inner.escape_count++] = head;
		inner.escapes[inner.escape_count++] = end;
		/* A second way in makes the loop irreducible. */
		if (!below(p, 6)) {
			condition(p, depth, false);
			emit(p, "@%%p%u bra L%u;", depth, middle);
		}
	}
	emit(p, "L%u:\nsetp.gt.s32 %%p%u, %%c%u, 0;", head, depth, depth);
	if (inner.level != THREAD)
		narrow(p, depth + 1, depth + 1, depth);
	emit(p, "@!%%p%u bra L%u;\nsub.s32 %%c%u, %%c%u, 1;", depth, end, depth, depth);
	compute(p, &inner);
	emit(p, "L%u:", middle);
	statements(p, &inner);
	emit(p, "bra L%u;\nL%u:\nmov.u32 %%t, %%c%u;", head, end, depth);
	mix(p);
}

/* A switch, whose cases may fall through. */
static void dispatch(struct program *p, const struct scope *scope)
{
	unsigned int first = p->labels, end = first + 3;
	struct scope inner = enter(p, scope);

	p->labels += 5;
	inner.level = THREAD;
	inner.escapes[inner.escape_count++] = end;
	number(p, false);
	emit(p, "and.b32 %%t, %%t, 3;");
	emit(p, "L%u: .branchtargets L%u, L%u, L%u, L%u;", end + 1, first, first + 1, first + 2,
	     end);
	emit(p, "brx.idx %%t, L%u;", end + 1);
	for (unsigned int label = first; label < end; label++) {
		emit(p, "L%u:", label);
		statements(p, &inner);
		if (below(p, 3))
			emit(p, "bra L%u;", end);
	}
	emit(p, "L%u:", end);
}

static void warp_operation(struct program *p, const struct scope *scope)
{
	static const char *const snippets[] = {
		"redux.sync.add.u32 %t, V, %mask;",
		"redux.sync.min.s32 %t, V, %mask;",
		"redux.sync.xor.b32 %t, V, %mask;",
		"and.b32 %t, V, 3; match.any.sync.b32 %t, %t, %mask;",
		"and.b32 %t, V, 1; match.all.sync.b32 %t|%q, %t, %mask; @%q add.u32 %t, %t, 1;",
		"setp.lt.u32 %q, V, V; vote.sync.ballot.b32 %t, %q, %mask; and.b32 %t, %t, %mask;",
		"setp.lt.u32 %q, V, V; vote.sync.any.pred %q, %q, %mask; selp.u32 %t, 1, 2, %q;",
		"setp.lt.u32 %q, V, V; vote.sync.all.pred %q, %q, %mask; selp.u32 %t, 1, 2, %q;",
		"setp.lt.u32 %q, V, V; vote.sync.uni.pred %q, %q, %mask; selp.u32 %t, 1, 2, %q;",
		"bar.warp.sync %mask; mov.u32 %t, %mask;",
		"bfind.u32 %t, %mask; shfl.sync.idx.b32 %t, V, %t, 31, %mask;",
	};

	emit(p, "mov.u32 %%mask, %%m%u;\n%s", scope->depth, PICK(p, snippets));
	mix(p);
}

static void shuffle(struct program *p, const struct scope *scope)
{
	static const char *const sources[][2] = { { "bfly", "xor.b32" },
						  { "down", "add.u32" },
						  { "up", "sub.u32" } };
	const char *const *source = PICK(p, sources);
	unsigned int distance = 1 + below(p, 17), depth = scope->depth;

	emit(p, "shfl.sync.%s.b32 %%t, V, %u, %u, %%m%u;", source[0], distance,
	     *source[0] == 'u' ? 0 : 31, depth);
	emit(p, "mov.u32 %%mask, %%laneid; %s %%mask, %%mask, %u;", source[1], distance);
	emit(p, "shr.u32 %%mask, %%m%u, %%mask; and.b32 %%mask, %%mask, 1;", depth);
	emit(p, "mul.lo.u32 %%t, %%t, %%mask;");
	mix(p);
}

static void exchange(struct program *p, const struct scope *scope __unused)
{
	emit(p, "mad.lo.u32 %%t, %%id, 4, %%slots; st.shared.u32 [%%t], V;\nbar.sync 0;");
	number(p, false);
	emit(p, "rem.u32 %%t, %%t, %u; mad.lo.u32 %%t, %%t, 4, %%slots;", p->threads);
	emit(p, "ld.shared.u32 %%t, [%%t];");
	mix(p);
	emit(p, "ld.shared.u32 %%t, [%%sums+%u];\nbarrier.sync 0;", 4 * below(p, 8));
	mix(p);
}

static void block_vote(struct program *p, const struct scope *scope)
{
	static const char *const snippets[] = {
		"bar.red.popc.u32 %t, 0, %q;",
		"bar.red.or.pred %q, 0, %q; selp.u32 %t, 1, 2, %q;",
		"bar.red.and.pred %q, 0, !%q; selp.u32 %t, 1, 2, %q;",
	};

	condition(p, scope->depth, false);
	emit(p, "mov.pred %%q, %%p%u;\n%s", scope->depth, PICK(p, snippets));
	mix(p);
}

/* Some threads end. Only the outermost mask is then in use, so only it must be narrowed. */
static void leave(struct program *p, const struct scope *scope)
{
	if (scope->depth)
		return;
	number(p, false);
	emit(p, "and.b32 %%t, %%t, 7; setp.ne.u32 %%p0, %%t, %u;", 1 + below(p, 7));
	narrow(p, 0, 0, 0);
	for (int i = 0; i < VARIABLES; i++)
		emit(p, "@!%%p0 st.global.u32 [%%own+%d], %%v%d;", 4 + 4 * i, i);
	emit(p, "@!%%p0 exit;");
}

static const struct {
	void (*emit)(struct program *p, const struct scope *scope);
	enum level level;
	bool nests;
} statement_kinds[] = {
	{ compute, THREAD, false },	  { compute, THREAD, false },
	{ update_memory, THREAD, false }, { call, THREAD, false },
	{ escape, THREAD, false },	  { escape, THREAD, false },
	{ branch, THREAD, true },	  { branch, THREAD, true },
	{ loop, THREAD, true },		  { loop, THREAD, true },
	{ dispatch, THREAD, true },	  { warp_operation, WARP, false },
	{ warp_operation, WARP, false },  { shuffle, WARP, false },
	{ shuffle, WARP, false },	  { exchange, BLOCK, false },
	{ exchange, BLOCK, false },	  { exchange, BLOCK, false },
	{ block_vote, BLOCK, false },	  { leave, BLOCK, false },
};

static void statements(struct program *p, const struct scope *scope)
{
	for (unsigned int count = 1 + below(p, 4); count && p->budget > 0;) {
		unsigned int kind = below(p, ARRAY_SIZE(statement_kinds));

		if (statement_kinds[kind].level > scope->level ||
		    (statement_kinds[kind].nests && scope->depth == MAX_DEPTH))
			continue;
		p->budget--;
		count--;
		statement_kinds[kind].emit(p, scope);
	}
}

/* Declarations and first values. The variables start from the input, at the index in %t. */
static const char registers[] =
	".reg .pred %p<6>, %q, %flag;\n"
	".reg .b32 %v<8>, %c<6>, %m<6>, %t, %id, %block, %mask, %array;\n"
	".reg .b64 %a, %in;\n"
	".local .align 4 .b8 array[32];\n"
	"mov.u32 %array, array;\n"
	"mov.u32 %t, %ntid.x; mov.u32 %id, %tid.y; mov.u32 %mask, %tid.x;\n"
	"mad.lo.u32 %id, %id, %t, %mask;\n"
	"mov.u32 %block, %ctaid.x; mad.lo.u32 %block, %block, 0x9e3779b1, 77777;\n"
	"mov.pred %flag, 0; mov.u32 %m0, 0;\n";

static void body(struct program *p, enum level level, int budget)
{
	struct scope scope = { .level = level };

	emit(p, "and.b32 %%t, %%t, 511; mad.wide.u32 %%a, %%t, 4, %%in;");
	for (int i = 0; i < VARIABLES; i++)
		emit(p, "ld.global.u32 %%v%d, [%%a+%d]; st.local.u32 [array+%d], %%v%d;", i,
		     256 * i, 4 * i, i);
	for (p->budget = budget; p->budget > 0;)
		statements(p, &scope);
}

static void function(struct program *p)
{
	emit(p, ".func (.param .b32 result) function%u(.param .b32 seed, .param .b64 input)\n{",
	     p->functions);
	fputs(registers, p->ptx);
	emit(p, "ld.param.u32 %%t, [seed]; ld.param.u64 %%in, [input];");
	body(p, THREAD, 4);
	for (int i = 1; i < VARIABLES; i++)
		emit(p, "xor.b32 %%v0, %%v0, %%v%d;", i);
	emit(p, "st.param.b32 [result], %%v0;\nret;\n}");
	p->functions++;
}

static void kernel(struct program *p)
{
	p->in_kernel = true;
	emit(p, ".visible .entry test(.param .u64 input, .param .u64 output)\n{");
	fputs(registers, p->ptx);
	emit(p, ".reg .b32 %%slots, %%sums;\n.reg .b64 %%out, %%own;");
	emit(p, ".shared .align 4 .b8 slots[%u];\n.shared .align 4 .b8 sums[32];", 4 * p->threads);
	emit(p, "ld.param.u64 %%in, [input]; ld.param.u64 %%out, [output];");
	emit(p, "mov.u32 %%slots, slots; mov.u32 %%sums, sums;");
	emit(p, "mad.lo.u32 %%t, %%id, 4, %%slots; st.shared.u32 [%%t], %%id;");
	emit(p, "mad.lo.u32 %%t, %%id, 4, %%sums; setp.lt.u32 %%q, %%id, 8;");
	emit(p, "@%%q st.shared.u32 [%%t], 0;\nbar.sync 0;");
	emit(p, "and.b32 %%t, %%id, -32; sub.u32 %%t, %u, %%t;", p->threads);
	emit(p, "bmsk.clamp.b32 %%m0, 0, %%t;");
	emit(p, "mov.u32 %%t, %%ctaid.x; mad.lo.u32 %%t, %%t, %u, %%id;", p->threads);
	emit(p, "mad.wide.u32 %%own, %%t, %d, %%out;", 4 * (1 + VARIABLES));
	emit(p, "add.u64 %%own, %%own, %d;", 4 * TOTALS);
	body(p, BLOCK, 10 + below(p, 30));
	for (int i = 0; i < VARIABLES; i++)
		emit(p, "st.global.u32 [%%own+%d], %%v%d;", 4 + 4 * i, i);
	emit(p, "ret;\n}");
}

static const unsigned int *shape_of(unsigned int seed)
{
	static const unsigned int shapes[][2] = { { 32, 1 }, { 64, 1 }, { 128, 1 }, { 16, 16 },
						  { 96, 1 }, { 45, 1 }, { 7, 11 },  { 256, 1 } };

	return shapes[seed % ARRAY_SIZE(shapes)];
}

char *program_text(unsigned int seed)
{
	struct program p = { .state = seed, .threads = shape_of(seed)[0] * shape_of(seed)[1] };
	char *text;
	size_t size;

	p.ptx = open_memstream(&text, &size);
	CHECK(p.ptx);
	fputs(PTX_HEADER, p.ptx);
	for (unsigned int count = below(&p, FUNCTIONS + 1); count; count--)
		function(&p);
	kernel(&p);
	fclose(p.ptx);
	return text;
}

u64 program_run(unsigned int seed)
{
	const unsigned int *shape = shape_of(seed);
	size_t words = TOTALS + (size_t)BLOCKS * shape[0] * shape[1] * (1 + VARIABLES);
	u32 input[INPUT_WORDS], *output = calloc(words, sizeof(u32));
	char *ptx = program_text(seed), name[32];
	u64 state = seed, digest = 0;

	CHECK(output);
	for (int i = 0; i < INPUT_WORDS; i++)
		input[i] = test_random(&state);
	snprintf(name, sizeof(name), PROGRAM_NAME, seed);
	job_run(&(struct job){ .ptx = ptx,
			       .blocks = BLOCKS,
			       .block = { shape[0], shape[1] },
			       .input = input,
			       .input_size = sizeof(input),
			       .output = output,
			       .output_size = words * sizeof(u32) },
		name);
	for (size_t i = 0; i < words; i++)
		digest = digest_add(digest, output[i]);
	free(output);
	free(ptx);
	return digest;
}
