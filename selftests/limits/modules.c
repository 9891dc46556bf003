// SPDX-License-Identifier: MIT
/* Large modules, under caps that a cost of kernels times anything else would break. */
#include "selftests/limits/capped.h"

enum {
	KERNELS = 10000,
	FUNCTIONS = 600,
};

/* Each has a variable, a call by pointer, and a library that all of them share. */
TEST(ptx_with_ten_thousand_kernels)
{
	static gpu_kernel *kernels[KERNELS];
	FILE *to = ptx_begin();
	unsigned int count;

	start_capped(1000 * MiB, 10);
	for (unsigned int i = 0; i < FUNCTIONS; i++)
		fprintf(to, ".func f%u() {}\n", i);
	fputs(".func library() {", to);
	for (unsigned int i = 0; i < FUNCTIONS; i++)
		fprintf(to, "call f%u;\n", i);
	fputs("}\n", to);
	for (unsigned int i = 0; i < KERNELS; i++)
		fprintf(to,
			".global .u32 v%1$u = %1$u;\n"
			".entry k%1$u(.param .u64 p) { .reg .b64 d; .reg .b32 r;\n"
			"call library; mov.u64 d, f0; kind: .callprototype _ (); call d, kind;\n"
			"ld.global.u32 r, [v%1$u]; ld.param.u64 d, [p]; st.global.u32 [d], r; }\n",
			i);
	OK(ptx_load(to));
	OK(gpu_module_kernels(module, context, kernels, KERNELS, &count));
	CHECK_EQ(count, KERNELS);
	CHECK_EQ(result_of("k1"), 1);
	CHECK_EQ(result_of("k9999"), 9999);
}
