// SPDX-License-Identifier: MIT
#include "selftests/ptx/device.h"

#include <gpu/gpu.h>

#include "selftests/harness.h"

#define TRY(call)                                                   \
	do {                                                        \
		if (call)                                           \
			FAIL("%s: %s", label, gpu_error_message()); \
	} while (0)

void job_run(const struct job *job, const char *label)
{
	static gpu_context *context;
	gpu_shape shape = { .grid = { job->blocks }, .block = { job->block[0], job->block[1] } };
	void *input, *output;
	gpu_stream *stream;
	gpu_module *module;
	gpu_kernel *kernel;

	if (!context)
		TRY(gpu_context_create(0, &context));
	stream = gpu_context_stream(context);
	TRY(gpu_module_load(context, job->ptx, 0, &module));
	TRY(gpu_module_kernel(module, "test", &kernel));
	TRY(gpu_alloc(context, GPU_MEMORY_DEVICE, job->input_size, &input));
	TRY(gpu_alloc(context, GPU_MEMORY_DEVICE, job->output_size, &output));

	TRY(gpu_copy(stream, input, job->input, job->input_size));
	TRY(gpu_fill(stream, output, 0, 1, job->output_size));
	TRY(gpu_launch(stream, kernel, &shape, (void *[]){ &input, &output }));
	TRY(gpu_copy(stream, job->output, output, job->output_size));
	TRY(gpu_stream_wait(stream));

	TRY(gpu_free(output));
	TRY(gpu_free(input));
	TRY(gpu_module_destroy(module));
}
