// SPDX-License-Identifier: MIT
/* The software GPU, running the PTX that nvcc made of kernels.cu. */
#include <err.h>
#include <gpu/gpu.h>

#include "tools/cpubench/cpubench.h"

static gpu_context *context;
static gpu_stream *stream;
static gpu_module *module;
static gpu_kernel *kernel;
static const struct workload *selected;
static void *args[MAX_INPUTS + 2];

static void check(gpu_status status)
{
	if (status)
		errx(1, "%s", gpu_error_message());
}

static void heddle_open(void)
{
	check(gpu_context_create(0, &context));
	stream = gpu_context_stream(context);
	check(gpu_module_load(context, read_installed("cpubench.ptx"), 0, &module));
}

static void *heddle_buffer(const void *data, size_t size)
{
	void *buffer;

	check(gpu_alloc(context, GPU_MEMORY_DEVICE, size, &buffer));
	check(gpu_copy(stream, buffer, data, size));
	return buffer;
}

static void heddle_read(void *to, void *buffer, size_t size)
{
	check(gpu_copy(stream, to, buffer, size));
}

static void heddle_release(void *buffer)
{
	check(gpu_free(buffer));
}

static void heddle_select(const struct workload *workload, void **buffers, u32 count)
{
	check(gpu_module_kernel(module, workload->name, &kernel));
	selected = workload;
	for (u32 i = 0; i < count; i++)
		args[i] = &buffers[i];
	args[count] = (void *)&workload->n;
}

static void heddle_run(const u32 grid[2], u32 repeats)
{
	gpu_shape shape = { .grid = { grid[0], grid[1], repeats },
			    .block = { selected->block[0], selected->block[1] } };

	check(gpu_launch(stream, kernel, &shape, args));
	check(gpu_stream_wait(stream));
}

const struct runtime heddle_runtime = { heddle_open,	heddle_buffer, heddle_read,
					heddle_release, heddle_select, heddle_run };
