// SPDX-License-Identifier: MIT
/*
 * Plain C on the native API, with no CUDA compiler: square some numbers.
 *
 *	cc native.c $(PKG_CONFIG_PATH=build/lib/pkgconfig pkg-config --cflags --libs libgpu)
 *	build/bin/heddle run ./a.out
 */
#include <gpu/gpu.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	BLOCKS = 64,
	THREADS = 256,
	COUNT = BLOCKS * THREADS,
};

static const char ptx[] = ".version 8.0\n"
			  ".target sm_75\n"
			  ".address_size 64\n"
			  ".visible .entry square(.param .u64 numbers)\n"
			  "{\n"
			  "	.reg .u32 block, threads, i, number;\n"
			  "	.reg .u64 address;\n"
			  "	mov.u32 block, %ctaid.x;\n"
			  "	mov.u32 threads, %ntid.x;\n"
			  "	mov.u32 i, %tid.x;\n"
			  "	mad.lo.u32 i, block, threads, i;\n"
			  "	ld.param.u64 address, [numbers];\n"
			  "	mad.wide.u32 address, i, 4, address;\n"
			  "	ld.global.u32 number, [address];\n"
			  "	mul.lo.u32 number, number, number;\n"
			  "	st.global.u32 [address], number;\n"
			  "	ret;\n"
			  "}\n";

static void check(gpu_status status)
{
	if (status == GPU_OK)
		return;
	fprintf(stderr, "%s: %s\n", gpu_status_string(status), gpu_error_message());
	exit(1);
}

int main(void)
{
	const gpu_shape shape = { .grid = { BLOCKS }, .block = { THREADS } };
	static unsigned int numbers[COUNT];
	gpu_context *context;
	gpu_stream *stream;
	gpu_module *module;
	gpu_kernel *kernel;
	void *data;

	for (unsigned int i = 0; i < COUNT; i++)
		numbers[i] = i;
	check(gpu_context_create(0, &context));
	stream = gpu_context_stream(context);
	check(gpu_module_load(context, ptx, sizeof(ptx), &module));
	check(gpu_module_kernel(module, "square", &kernel));
	check(gpu_alloc(context, GPU_MEMORY_DEVICE, sizeof(numbers), &data));

	check(gpu_copy(stream, data, numbers, sizeof(numbers)));
	check(gpu_launch(stream, kernel, &shape, (void *[]){ &data }));
	check(gpu_copy(stream, numbers, data, sizeof(numbers)));
	check(gpu_stream_wait(stream));

	check(gpu_module_destroy(module));
	check(gpu_context_destroy(context));
	for (unsigned int i = 0; i < COUNT; i++) {
		if (numbers[i] != i * i) {
			fprintf(stderr, "the square of %u is not %u\n", i, numbers[i]);
			return 1;
		}
	}
	printf("All %d squares are right.\n", COUNT);
	return 0;
}
