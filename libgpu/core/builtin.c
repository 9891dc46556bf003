// SPDX-License-Identifier: MIT
#include "libgpu/core/builtin.h"

#include "libgpu/core/context.h"

enum {
	BLOCK_THREADS = 256,
	THREAD_BYTES = 16
};

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"builtin_cubin: .incbin \"" BUILTIN_CUBIN "\"\n"
	".popsection");
extern const char builtin_cubin[] __attribute__((visibility("hidden")));

static gpu_kernel *kernels[BUILTIN_COUNT];

static void register_kernels(void)
{
	gpu_module *module;

	if (gpu_module_register(builtin_cubin, 0, &module))
		return;
	gpu_module_kernel(module, "heddle_copy", &kernels[BUILTIN_COPY]);
	gpu_module_kernel(module, "heddle_fill", &kernels[BUILTIN_FILL]);
}

bool builtin_is_usable(const gpu_context *context)
{
	return context->device->info.runs_machine_code && !in_callback;
}

gpu_status builtin_launch(gpu_stream *stream, enum builtin which, u64 to, u64 size, u64 source)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	gpu_shape shape = { .grid = { div_round_up(size, BLOCK_THREADS * THREAD_BYTES) },
			    .block = { BLOCK_THREADS } };

	pthread_once(&once, register_kernels);
	if (!kernels[which])
		return status_no_memory();
	return gpu_launch(stream, kernels[which], &shape, (void *[]){ &to, &size, &source });
}
