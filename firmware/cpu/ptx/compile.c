// SPDX-License-Identifier: MIT
/* From a kernel to an object file. */
#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdlib.h>

#include "firmware/cpu/ptx/emit.h"
#include "uapi/hopper_launch.h"

#define TRIPLE "x86_64-unknown-linux-gnu"
/* nvcc has optimised the PTX already. These only clean up after vectorising it. */
#define PASSES                                                                                    \
	"function(mem2reg,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(licm)," \
	"early-cse<memssa>,adce,simplifycfg)"

struct compilation {
	struct pool pool;
	LLVMContextRef context;
	LLVMModuleRef module;
	LLVMBuilderRef builders[2];
	LLVMTargetMachineRef machine;
	bool avx512;
};

static void start_llvm(void)
{
	/* Scheduling takes quadratic time in long blocks, and does little for an out-of-order core.
	 */
	static const char *const options[] = { "heddle", "-disable-post-ra",
					       "-enable-post-misched=false", "-misched-limit=32",
					       "-dag-maps-huge-region=48" };

	LLVMParseCommandLineOptions(ARRAY_SIZE(options), options, "");
	LLVMInitializeX86TargetInfo();
	LLVMInitializeX86Target();
	LLVMInitializeX86TargetMC();
	LLVMInitializeX86AsmPrinter();
	LLVMInitializeX86AsmParser();
}

static LLVMTargetMachineRef create_machine(bool avx512)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char *cpu = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
	LLVMTargetMachineRef machine;

	pthread_once(&once, start_llvm);
	/* LLVM uses AVX2's gathers only when tuning for a CPU on which it thinks them fast. */
	machine = LLVMCreateTargetMachine(
		LLVMGetTargetFromName("x86-64"), TRIPLE, avx512 ? cpu : "x86-64-v3",
		avx512 ? features : "+cx16,+fast-gather", LLVMCodeGenLevelDefault, LLVMRelocPIC,
		LLVMCodeModelSmall);
	LLVMDisposeMessage(cpu);
	LLVMDisposeMessage(features);
	return machine;
}

static int build_ir(struct compilation *c, const struct source *source,
		    const struct ptx_variant *variant)
{
	struct graph graph = {
		.pool = &c->pool,
		.source = source,
		.kernel = source->kernels.at[variant->kernel],
		.variant = *variant,
		.avx512 = c->avx512,
		.threads = variant->block[0] * variant->block[1] * variant->block[2],
	};

	if (setjmp(c->pool.escape))
		return c->pool.error;
	reach_find(&c->pool, source, graph.kernel, &graph.reach);
	if (graph_is_watched(&graph))
		watch_spread_shared(&graph);
	graph_plan(&graph);
	emit_kernel(&graph, c->context, c->module, c->builders);
	return 0;
}

static int llvm_failed(char *message)
{
	diag_set("LLVM failed: %.400s", message);
	LLVMDisposeMessage(message);
	return -EINVAL;
}

static int build_object(struct compilation *c, void **object, size_t *size)
{
	LLVMPassBuilderOptionsRef options;
	LLVMMemoryBufferRef buffer;
	char *message;

	if (LLVMVerifyModule(c->module, LLVMReturnStatusAction, &message))
		return llvm_failed(message);
	LLVMDisposeMessage(message);
	options = LLVMCreatePassBuilderOptions();
	LLVMConsumeError(LLVMRunPasses(c->module, PASSES, c->machine, options));
	LLVMDisposePassBuilderOptions(options);
	if (LLVMTargetMachineEmitToMemoryBuffer(c->machine, c->module, LLVMObjectFile, &message,
						&buffer))
		return llvm_failed(message);
	*size = LLVMGetBufferSize(buffer);
	*object = malloc(*size);
	if (*object)
		memcpy(*object, LLVMGetBufferStart(buffer), *size);
	LLVMDisposeMemoryBuffer(buffer);
	return *object ? 0 : diag(-ENOMEM, "out of memory while compiling PTX");
}

static bool is_valid_block(const u32 block[3])
{
	u64 threads = 1;

	for (u32 i = 0; i < 3; i++)
		threads *= min_u64(block[i], HOPPER_MAX_BLOCK_THREADS + 1);
	return threads ? threads <= HOPPER_MAX_BLOCK_THREADS : !(block[0] | block[1] | block[2]);
}

int ptx_compile(const struct ptx_module *module, const struct ptx_variant *variant, void **object,
		size_t *size)
{
	struct compilation c = {};
	LLVMTargetDataRef layout;
	int error;

	if (variant->kernel >= module->kernel_count || !is_valid_block(variant->block))
		return diag(-EINVAL, "no such kernel, or no such shape of block");
	if (module->kernels[variant->kernel].unsupported)
		return diag(-ENOTSUP, "%s", module->kernels[variant->kernel].unsupported);
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
	    !__builtin_cpu_supports("bmi2"))
		return diag(-ENOTSUP, "the software GPU needs a CPU with AVX2");
	c.avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
		   __builtin_cpu_supports("avx512dq") && !(variant->flags & PTX_VARIANT_AVX2);
	c.machine = create_machine(c.avx512);
	c.context = LLVMContextCreate();
	c.module = LLVMModuleCreateWithNameInContext("ptx", c.context);
	layout = LLVMCreateTargetDataLayout(c.machine);
	LLVMSetModuleDataLayout(c.module, layout);
	LLVMDisposeTargetData(layout);
	LLVMSetTarget(c.module, TRIPLE);
	for (u32 i = 0; i < ARRAY_SIZE(c.builders); i++)
		c.builders[i] = LLVMCreateBuilderInContext(c.context);

	error = build_ir(&c, container_of(module, struct source, module), variant) ?:
			build_object(&c, object, size);

	for (u32 i = 0; i < ARRAY_SIZE(c.builders); i++)
		LLVMDisposeBuilder(c.builders[i]);
	LLVMContextDispose(c.context);
	LLVMDisposeTargetMachine(c.machine);
	pool_free(&c.pool);
	return error;
}
