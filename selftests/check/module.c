// SPDX-License-Identifier: MIT
/* Usage: module FILE KERNEL. Runs one thread of a kernel on a pointer to 16 bytes. */
#include <err.h>
#include <gpu/gpu.h>

int main(int argc, char **argv)
{
	gpu_shape shape = { .grid = { 1 }, .block = { 1 } };
	gpu_context *context;
	gpu_module *module;
	gpu_kernel *kernel;
	void *data;

	if (argc != 3)
		errx(2, "name a file and a kernel");
	if (gpu_context_create(0, &context) || gpu_module_load_file(context, argv[1], &module) ||
	    gpu_module_kernel(module, argv[2], &kernel) ||
	    gpu_alloc(context, GPU_MEMORY_DEVICE, 16, &data) ||
	    gpu_launch(gpu_context_stream(context), kernel, &shape, (void *[]){ &data }) ||
	    gpu_context_destroy(context))
		errx(2, "%s", gpu_error_message());
	return 0;
}
