// SPDX-License-Identifier: MIT
/* A guest writes its own texture headers, so the texture unit is given any bits at all. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "firmware/cpu/ptx/runtime/texture.h"
#include "selftests/harness.h"
#include "uapi/hopper_texture.h"

enum outcome {
	RETURNED,
	REFUSED,
	UNMAPPED,
	OUTCOMES,
};

enum {
	MAPPED = 16 * MiB,
	GANG = 16,
};

static u8 *arena;
static sigjmp_buf escape;
static u64 seed = 1;

void ptx_rt_fault(__unused struct ptx_context *context, __unused u64 fault, __unused u64 thread)
{
	siglongjmp(escape, REFUSED);
}

static void on_fault(__unused int number, siginfo_t *info, __unused void *registers)
{
	if ((u64)info->si_addr - (u64)arena >= PTX_ARENA_SIZE + MiB)
		_exit(1);
	siglongjmp(escape, UNMAPPED);
}

static u32 below(u32 limit)
{
	return test_random(&seed) % limit;
}

/* Random bits would seldom pass for a header, so most fields are made likely. */
static void forge(struct hopper_texture *header)
{
#define CODE(code, ...) code,
	static const u8 codes[] = { HOPPER_TEXEL_FORMATS(CODE) };
	static const u8 layouts[] = { HOPPER_TEX_PITCH, HOPPER_TEX_BUFFER,
				      HOPPER_TEX_BLOCK_LINEAR };
	const u32 likely[][2] = {
		{ HOPPER_TEX_COMPONENTS, codes[below(ARRAY_SIZE(codes))] },
		{ HOPPER_TEX_LAYOUT, layouts[below(ARRAY_SIZE(layouts))] },
		{ HOPPER_TEX_DATA_TYPE, below(8) },
		{ HOPPER_TEX_ADDRESS, MiB },
		{ HOPPER_TEX_BUFFER_WIDTH_MINUS_1, below(128) | below(2) << 29 },
		{ HOPPER_TEX_WIDTH_MINUS_1, below(9) },
		{ HOPPER_TEX_HEIGHT_MINUS_1, below(9) },
		{ HOPPER_TEX_DEPTH_MINUS_1, below(9) },
		{ HOPPER_TEX_FIRST_LEVEL, 0 },
		{ HOPPER_TEX_LAST_LEVEL, below(3) },
	};

	header->bits[0] &= -HOPPER_TEXTURE_ALIGN;
	for (size_t i = 0; i < ARRAY_SIZE(likely); i++)
		if (below(6))
			hopper_set(header->bits, likely[i][0], likely[i][1]);
}

/* One that the compiler could ask for. */
static union texture_op any_op(void)
{
	union texture_op op = { test_random(&seed) };

	op.action = below(SURFACE_REDUCE + 1);
	op.cube &= op.action == TEXTURE_SAMPLE || op.action == TEXTURE_GATHER;
	op.axes = op.cube ? 3 : op.action == TEXTURE_GATHER ? 2 : 1 + below(3);
	op.layered &= op.cube || op.axes < 3;
	op.detail = below(3);
	op.size = op.action == SURFACE_REDUCE || op.formatted ? 4 : 1 << below(3);
	op.count = 1 << below(op.action == SURFACE_REDUCE ? 2 : 3);
	op.bounds = below(3);
	return op;
}

static enum outcome try_one(struct ptx_context *context)
{
	static u32 rows[TEXTURE_ROWS][GANG];
	int outcome;

	for (u32 i = 0; i < 128 / sizeof(u64); i++)
		((u64 *)arena)[i] = test_random(&seed);
	forge((struct hopper_texture *)arena);
	for (u32 row = ROW_HANDLE + 1; row < TEXTURE_ROWS; row++)
		for (u32 lane = 0; lane < GANG; lane++)
			rows[row][lane] = test_random(&seed) >> (below(2) ? 32 : 61);
	outcome = sigsetjmp(escape, true);
	if (!outcome)
		ptx_rt_texture(context, any_op().word, 0, below(1 << GANG), *rows, GANG);
	return outcome;
}

TEST(forged_headers_reach_only_the_arena)
{
	struct ptx_context context = { .launch.textures = { 0, 32, 64, 1 } };
	u32 counts[OUTCOMES] = {};

	arena = mmap(NULL, PTX_ARENA_SIZE + MiB, PROT_NONE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	CHECK(arena != MAP_FAILED && !mprotect(arena, MAPPED, PROT_READ | PROT_WRITE));
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  NULL);
	context.arena = arena;
	for (int round = 0; round < 50000; round++)
		counts[try_one(&context)]++;
	CHECK(counts[RETURNED] > 1000 && counts[REFUSED] > 1000 && counts[UNMAPPED] > 1000);
}
