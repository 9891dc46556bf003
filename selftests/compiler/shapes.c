// SPDX-License-Identifier: MIT
/*
 * Seeded random index arithmetic, against an interpreter. The compiler reasons about such values
 * without computing each lane, so this is where a wrong rule would show. A program is a loop of two
 * turns over steps that each write one register, and all registers are stored at the end.
 */
#include <gpu/gpu.h>
#include <stdio.h>
#include <stdlib.h>

#include "libgpu/util/util.h"
#include "selftests/harness.h"

#define PROGRAMS 24
#define SEEDS                                                                              \
	7 /* registers that start as the thread's and the block's indices, and a parameter \
	   */
#define REGISTERS 32
#define TABLE 4096
#define BLOCKS 3
#define PARAMETER 0xffffffd9

/* OP(text, result): the text's operands are the result, a and b. */
/* clang-format off */
#define OPS(OP)										\
	OP("add.s32 %1$s, %2$s, %3$s;", a + b)						\
	OP("sub.s32 %1$s, %2$s, %3$s;", a - b)						\
	OP("mul.lo.s32 %1$s, %2$s, %3$s;", a * b)					\
	OP("mad.lo.s32 %1$s, r3, %3$s, %2$s;", r[3] * b + a)				\
	OP("shl.b32 %1$s, %2$s, %3$s;", b < 32 ? a << b : 0)				\
	OP("shr.u32 %1$s, %2$s, %3$s;", b < 32 ? a >> b : 0)				\
	OP("shr.s32 %1$s, %2$s, %3$s;", (u32)((s32)a >> min_u64(b, 31)))		\
	OP("and.b32 %1$s, %2$s, %3$s;", a & b)						\
	OP("or.b32 %1$s, %3$s, %2$s;", a | b)						\
	OP("xor.b32 %1$s, %2$s, %3$s;", a ^ b)						\
	OP("or.b32 t, %3$s, 1; div.u32 %1$s, %2$s, t;", a / (b | 1))			\
	OP("add.s32 t, %2$s, %3$s; div.s32 %1$s, t, WARP_SZ;", (u32)((s32)(a + b) / 32))	\
	OP("add.s32 t, %2$s, %3$s; rem.u32 %1$s, t, 16;", (a + b) % 16)			\
	OP("setp.lt.s32 p, %2$s, %3$s; selp.b32 %1$s, r0, 5, p;", (s32)a < (s32)b ? r[0] : 5) \
	OP("setp.gt.u32 p, %2$s, %3$s; selp.b32 %1$s, r0, r6, p;", a > b ? r[0] : r[6])	\
	OP("setp.ge.s32 p, %3$s, %2$s; @p add.s32 %1$s, %1$s, 3;", d + 3 * ((s32)b >= (s32)a)) \
	OP("setp.ne.u32 p, %2$s, %3$s; selp.b32 %1$s, 1, 2, p;", a != b ? 1 : 2)	\
	OP("mul.wide.s32 w, %2$s, %3$s; shr.s64 w, w, 9; cvt.u32.u64 %1$s, w;",		\
	   (u32)((s64)(s32)a * (s32)b >> 9))						\
	OP("mad.wide.u32 w, %2$s, %3$s, 7; shr.u64 w, w, 32; cvt.u32.u64 %1$s, w;",	\
	   (u32)(((u64)a * b + 7) >> 32))						\
	OP("add.s32 t, %2$s, %3$s; cvt.s32.s8 %1$s, t;", (u32)(int8_t)(a + b))		\
	OP("sub.s32 t, %2$s, %3$s; mad.wide.u32 w, t, 4, table; setp.lt.u32 p, t, 4096;"	\
	   "@p ld.global.u32 %1$s, [w];", a - b < TABLE ? table[a - b] : d)		\
	OP("add.s32 t, %2$s, %3$s; mad.wide.s32 w, t, 2, table; setp.lt.u32 p, t, 4096;"	\
	   "@p ld.global.u16 %1$s, [w];", a + b < TABLE ? ((const u16 *)table)[a + b] : d) \
	OP("add.s32 t, %2$s, %3$s; and.b32 t, t, 1023; mad.wide.u32 w, t, 4, table;"	\
	   "ld.global.u32 t, [w + 4]; ld.global.u32 %1$s, [w]; add.s32 %1$s, %1$s, t;",	\
	   table[(a + b) % 1024] + table[(a + b) % 1024 + 1])
/* clang-format on */

#define TEXT(text, result) (text),
static const char *const texts[] = { OPS(TEXT) };

struct step {
	u32 op, to, a, b;
	bool constant; /* b is */
};

static u32 interpret(const struct step *step, const u32 *r, const u32 *table)
{
	u32 a = r[step->a], b = step->constant ? step->b : r[step->b], d = r[step->to], op = 0;

#define EVALUATE(text, result) \
	if (op++ == step->op)  \
		return result;
	OPS(EVALUATE)
	return 0;
}

/* A few steps change a register that earlier ones read, which makes a phi. */
static struct step random_step(u64 *seed, u32 to)
{
	static const u32 constants[] = { 0,  1,	  2,   3,   4,	  5,	7,	    8,
					 15, 16,  27,  31,  32,	  33,	63,	    64,
					 96, 256, ~0u, ~3u, ~31u, ~63u, 0x7fffffe0, 0x80000000 };
	struct step step = { .op = test_random(seed) % ARRAY_SIZE(texts), .to = to };

	step.a = test_random(seed) % (test_random(seed) % 2 ? to : SEEDS);
	step.constant = test_random(seed) % 3;
	step.b = step.constant ? constants[test_random(seed) % ARRAY_SIZE(constants)] :
				 test_random(seed) % to;
	if (to > REGISTERS - 3)
		step.to = step.a;
	return step;
}

static char *program_text(const struct step *steps)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fprintf(out,
		".version 8.0 .target sm_90 .address_size 64\n"
		".entry k(.param .u64 in, .param .u64 out, .param .u32 n) {\n"
		".reg .b32 r<%u>, t, id, turn; .reg .b64 w, table, to; .reg .pred p;\n"
		"ld.param.u64 table, [in]; ld.param.u64 to, [out]; ld.param.u32 r4, [n];\n"
		"mov.u32 r0, %%tid.x; mov.u32 r1, %%tid.y; mov.u32 r2, %%tid.z; mov.u32 r3, %%ctaid.x;\n"
		"mov.u32 r5, %%laneid; mad.lo.s32 r6, r3, %%ntid.x, r0; mad.lo.s32 id, r3, %%ntid.z, r2;\n"
		"mad.lo.s32 id, id, %%ntid.y, r1; mad.lo.s32 id, id, %%ntid.x, r0; mov.u32 turn, 0;\n"
		"again:\n",
		REGISTERS);
	for (u32 i = SEEDS; i < REGISTERS; i++) {
		char to[16], a[16], b[16];

		snprintf(to, sizeof(to), "r%u", steps[i].to);
		snprintf(a, sizeof(a), "r%u", steps[i].a);
		snprintf(b, sizeof(b), steps[i].constant ? "%u" : "r%u", steps[i].b);
		fprintf(out, "mov.u32 r%u, 0; ", i);
		fprintf(out, texts[steps[i].op], to, a, b);
		fputc('\n', out);
	}
	fprintf(out,
		"add.s32 turn, turn, 1; setp.lt.u32 p, turn, 2; @p bra again;\n"
		"mad.wide.u32 to, id, %u, to;\n",
		REGISTERS * 4);
	for (u32 i = 0; i < REGISTERS; i += 4)
		fprintf(out, "st.global.v4.u32 [to + %u], { r%u, r%u, r%u, r%u };\n", 4 * i, i,
			i + 1, i + 2, i + 3);
	fputs("}", out);
	fclose(out);
	return text;
}

static void check_thread(const struct step *steps, const u32 *block, u32 id, const u32 *table,
			 const u32 *got, const char *text)
{
	u32 threads = block[0] * block[1] * block[2], rank = id % threads;
	u32 r[REGISTERS] = { rank % block[0],
			     rank / block[0] % block[1],
			     rank / block[0] / block[1],
			     id / threads,
			     PARAMETER,
			     rank % 32,
			     id / threads * block[0] + rank % block[0] };

	for (u32 turn = 0; turn < 2; turn++) {
		for (u32 i = SEEDS; i < REGISTERS; i++) {
			r[i] = 0;
			r[steps[i].to] = interpret(&steps[i], r, table);
		}
	}
	for (u32 i = 0; i < REGISTERS; i++)
		if (got[i] != r[i])
			FAIL("r%u of thread %u in blocks of %ux%ux%u is %#x, not %#x, in\n%s", i,
			     id, block[0], block[1], block[2], got[i], r[i], text);
}

TEST(random_index_arithmetic_matches_an_interpreter)
{
	static const u32 blocks[][3] = { { 256, 1, 1 }, { 16, 16, 1 }, { 32, 4, 2 }, { 8, 8, 3 },
					 { 48, 4, 1 },	{ 100, 1, 1 }, { 5, 3, 7 },  { 64, 1, 1 } };
	u32 *table, *out, parameter = PARAMETER;
	gpu_context *context;
	u64 seed = 1;

	CHECK_EQ(gpu_context_create(0, &context), GPU_OK);
	CHECK_EQ(gpu_alloc(context, GPU_MEMORY_HOST, TABLE * sizeof(u32), (void **)&table), GPU_OK);
	CHECK_EQ(gpu_alloc(context, GPU_MEMORY_HOST, sizeof(u32[BLOCKS * 256][REGISTERS]),
			   (void **)&out),
		 GPU_OK);
	for (u32 i = 0; i < TABLE; i++)
		table[i] = test_random(&seed) % TABLE;
	for (u32 program = 0; program < PROGRAMS; program++) {
		const u32 *block = blocks[program % ARRAY_SIZE(blocks)];
		gpu_shape shape = { .grid = { BLOCKS }, .block = { block[0], block[1], block[2] } };
		struct step steps[REGISTERS];
		gpu_module *module;
		gpu_kernel *kernel;
		char *text;

		for (u32 i = SEEDS; i < REGISTERS; i++)
			steps[i] = random_step(&seed, i);
		text = program_text(steps);
		if (gpu_module_load(context, text, 0, &module) ||
		    gpu_module_kernel(module, "k", &kernel) ||
		    gpu_launch(gpu_context_stream(context), kernel, &shape,
			       (void *[]){ &table, &out, &parameter }) ||
		    gpu_context_wait(context))
			FAIL("%s, in\n%s", gpu_error_message(), text);
		for (u32 id = 0; id < BLOCKS * block[0] * block[1] * block[2]; id++)
			check_thread(steps, block, id, table, &out[id * REGISTERS], text);
		CHECK_EQ(gpu_module_destroy(module), GPU_OK);
		free(text);
	}
}
