// SPDX-License-Identifier: MIT
/* PTX as text: what is accepted, how units link, and what bad input is told. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "firmware/cpu/ptx/ptx.h"
#include "libgpu/util/diag.h"
#include "selftests/harness.h"

#define DAMAGE_TURNS 1000

#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"
/* Its body is line 6. */
#define KERNEL(body)                                                                              \
	HEAD ".entry k(.param .u64 p) {\n.reg .b32 %r<4>; .reg .b64 %d<4>; .reg .pred %p;\n" body \
	     "\n}"

static int create(const char *first, const char *second, struct ptx_module **module)
{
	struct ptx_unit units[] = { { first, strlen(first) },
				    { second, second ? strlen(second) : 0 } };

	return ptx_module_create(units, second ? 2 : 1, module);
}

static int compile(const struct ptx_module *module, u32 kernel)
{
	struct ptx_variant variant = { .kernel = kernel, .block = { 16, 4, 1 } };
	void *object = NULL;
	size_t size;
	int error = ptx_compile(module, &variant, &object, &size);

	free(object);
	return error;
}

TEST(errors_give_the_name_and_the_line)
{
	static const char *const cases[][2] = {
		{ KERNEL("frobnicate.u32 %r1, %r2;"),
		  "line 6: the instruction frobnicate.u32 is not supported" },
		{ KERNEL("add.sideways.u32 %r1, %r2, 1;"),
		  "line 6: the instruction add.sideways.u32" },
		{ KERNEL("add.u64 %d1, %r2, 1;"), "line 6: the instruction add.u64" },
		{ KERNEL("add.u32 %r1, %r2;"), "line 6: the instruction add.u32" },
		{ KERNEL("mov.u32 5, %r2;"), "line 6: the instruction mov.u32" },
		{ KERNEL("ld.global.v2.u32 %r1, [%d1];"),
		  "line 6: the instruction ld.global.v2.u32" },
		{ KERNEL("st.const.u32 [%d1], %r1;"), "line 6: the instruction st.const.u32" },
		{ KERNEL("add.u32 %r1, %r4, 1;"), "line 6: %r4 is not declared" },
		{ KERNEL("{ inner: } bra inner;"), "line 6: inner is not declared" },
		{ KERNEL("again: again:"), "line 6: again is defined twice" },
		{ KERNEL("@%r1 ret;"), "line 6: a guard must be a predicate" },
		{ KERNEL("mov.u32 %r1, 1 / 0;"), "line 6: division by zero" },
		{ KERNEL("/* and so on"), "line 6: the comment does not end" },
		{ KERNEL(".local .b64 a[1 << 39][1 << 39];"), "line 6: the variable is too large" },
		{ KERNEL("{"), "line 7: expected a statement, found the end" },
		{ HEAD ".global .u32 a[2] = { 1, 2, 3 };", "line 4: too many initial values" },
		{ HEAD ".entry k(.param .b8 p[40000]) {}",
		  "line 4: the kernel's parameters exceed" },
		{ ".version 2.3 .target sm_20", "only .address_size 64" },
		{ ".version 8.0 .target sm_90 .address_size 32", "only .address_size 64" },
		{ "", "line 1: expected .version" },
	};
	struct ptx_module *module;

	for (u32 i = 0; i < ARRAY_SIZE(cases); i++)
		if (!create(cases[i][0], NULL, &module) || !strstr(diag_get(), cases[i][1]))
			FAIL("case %u gave '%s', not '%s'", i, diag_get(), cases[i][1]);
}

TEST(deep_nesting_is_refused)
{
	static char text[200000];
	struct ptx_module *module;

	for (const char *sign = "({-"; *sign; sign++) {
		int length = sprintf(text, HEAD ".entry k() { .reg .b32 r; %s",
				     *sign == '{' ? "" : "mov.b32 r, ");

		memset(text + length, *sign, sizeof(text) - 1 - length);
		CHECK_EQ(create(text, NULL, &module), -EINVAL);
		CHECK(strstr(diag_get(), "nested too deeply"));
	}
}

static const char caller[] = HEAD ".extern .func f();\n"
				  ".extern .global .u32 table[];\n"
				  ".global .u64 own = generic(table) + 8;\n"
				  ".weak .global .u32 either = 1;\n"
				  ".visible .entry k(.param .u8 a, .param .align 8 .b8 b[12])\n"
				  ".maxntid 64, 2 { call f; }";
static const char callee[] =
	HEAD ".visible .const .u16 own[2][2] = { { 1 }, { 2 * 3, -1 } };\n"
	     ".visible .global .u32 table[5];\n"
	     ".visible .global .u32 either = 2;\n"
	     ".visible .func f() { .shared .b8 s[100]; st.shared.u8 [s + 1], 0; }";

TEST(units_link)
{
	const struct ptx_variable *variables;
	const struct ptx_kernel *kernel;
	struct ptx_module *module;

	CHECK_EQ(create(caller, callee, &module), 0);
	CHECK_EQ(module->variable_count, 4);
	variables = module->variables;
	CHECK(!strcmp(variables[0].name, "table") && variables[0].size == 20);
	CHECK(variables[1].fixup_count == 1 && !variables[1].fixups[0].variable);
	CHECK_EQ(variables[1].fixups[0].addend, 8);
	CHECK_EQ(variables[2].data[0], 2);
	CHECK(variables[3].constant && !memcmp(variables[3].data, (u16[]){ 1, 0, 6, 0xffff }, 8));
	kernel = &module->kernels[0];
	CHECK(kernel->params[1].offset == 8 && kernel->params_size == 20);
	CHECK(kernel->shared_size == 100 && kernel->max_threads == 128 && kernel->target == 90);
	CHECK_EQ(compile(module, 0), 0);
	ptx_module_free(module);

	CHECK_EQ(create(callee, callee, &module), -EINVAL);
	CHECK(strstr(diag_get(), "own is defined twice"));
}

TEST(the_first_versions_load)
{
	struct ptx_module *module;

	CHECK_EQ(create(".version 1.4 .target sm_10, map_f64_to_f32 "
			".entry k() { .reg .u32 %r; .reg .f32 %f; cvt.s32.u16 %r, %ctaid.x; "
			"mad.f32 %f, %f, %f, %f; }",
			NULL, &module),
		 0);
	CHECK_EQ(compile(module, 0), 0);
	ptx_module_free(module);
}

TEST(a_missing_function_spoils_only_its_callers)
{
	struct ptx_module *module;

	CHECK_EQ(create(HEAD ".extern .func f(); .entry a() { call f; } .entry b() {}", NULL,
			&module),
		 0);
	CHECK(strstr(module->kernels[0].unsupported, "f, which is not defined"));
	CHECK_EQ(compile(module, 0), -ENOTSUP);
	CHECK_EQ(compile(module, 1), 0);
	ptx_module_free(module);
}

/* Inlining all of it would make 2^40 copies. */
TEST(a_tree_of_calls_compiles)
{
	static char text[8192];
	struct ptx_module *module;
	char *at = text + sprintf(text, HEAD ".func f0() {}\n");

	for (u32 i = 1; i <= 40; i++)
		at += sprintf(at, "%s f%u() { call f%u; call f%u; }\n", i < 40 ? ".func" : ".entry",
			      i, i - 1, i - 1);
	CHECK_EQ(create(text, NULL, &module), 0);
	CHECK_EQ(compile(module, 0), 0);
	ptx_module_free(module);
}

/* Words are swapped at random. What still loads must compile, or be refused for a reason of ours.
 */
TEST(damaged_text_is_refused_or_compiled)
{
	static const char original[] =
		".func ( .param .b32 y ) f ( .param .b64 x ) { .reg .b32 %r<4> ; .reg .b64 %d<4> ; .reg .pred %p ; "
		"ld.param.u64 %d1 , [ x ] ; atom.add.u32 %r1 , [ %d1 ] , 1 ; setp.lt.u32 %p , %r1 , 9 ; "
		"@ %p call ( y ) , f , ( x ) ; ret ; } "
		".entry k ( .param .u64 x ) { .reg .b32 %r<4> ; .reg .b64 %d<4> ; .reg .f32 %f<2> ; .reg .pred %p ; "
		".shared .b32 s [ 64 ] ; .local .b32 l [ 4 ] ; .param .b32 y ; ld.param.u64 %d1 , [ x ] ; mov.u32 %r1 , %tid.x ; "
		"A : mad.wide.u32 %d2 , %r1 , 4 , %d1 ; ld.global.v2.b32 { %r2 , %f1 } , [ %d2 + 8 ] ; "
		"shl.b32 %r3 , %r1 , 2 ; st.shared.u32 [ %r3 ] , %r2 ; bar.sync 0 ; B : shfl.sync.up.b32 %r1 | %p , %r2 , 1 , 0 , -1 ; "
		"selp.b32 %r3 , %r1 , %f1 , %p ; cvt.s64.s32 %d3 , %r3 ; cvta.local.u64 %d2 , l ; st.u64 [ %d2 ] , %d3 ; "
		"@ %p bra A ; call ( y ) , f , ( %d1 ) ; @ ! %p bra B ; exit ; }";
	const char *words[512];
	char *copy = strdup(original), text[8192];
	u32 count = 0, loaded = 0;
	char *rest = copy;
	u64 seed = 1;

	do
		words[count++] = strsep(&rest, " ");
	while (rest);
	for (u32 turn = 0; turn < DAMAGE_TURNS; turn++) {
		u32 victim = test_random(&seed) % count, source = test_random(&seed) % count;
		char *at = text + sprintf(text, HEAD);
		struct ptx_module *module;

		for (u32 i = 0; i < count; i++)
			at += sprintf(at, "%s ", words[i == victim && turn ? source : i]);
		if (create(text, NULL, &module)) {
			CHECK(turn && !strncmp(diag_get(), "PTX line ", 9));
			continue;
		}
		if (module->kernel_count && strcmp(words[victim], words[source]) != 0) {
			if (compile(module, 0) && strstr(diag_get(), "LLVM"))
				FAIL("%s\n%s", diag_get(), text);
			loaded++;
		}
		ptx_module_free(module);
	}
	CHECK(loaded > 10);
	free(copy);
}
