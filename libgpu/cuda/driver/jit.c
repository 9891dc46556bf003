// SPDX-License-Identifier: MIT
#include "libgpu/cuda/driver/jit.h"

#include <stdio.h>
#include <string.h>

CUresult jit_options_read(struct jit_options *options, unsigned int count,
			  const CUjit_option *names, void **values)
{
	*options = (struct jit_options){ .start = now_ns() };
	if (count && (!names || !values))
		return CUDA_ERROR_INVALID_VALUE;
	for (unsigned int i = 0; i < count; i++) {
		bool info = names[i] <= CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES;
		struct jit_log *log = info ? &options->info : &options->errors;

		switch (names[i]) {
		case CU_JIT_INFO_LOG_BUFFER:
		case CU_JIT_ERROR_LOG_BUFFER:
			log->buffer = values[i];
			break;
		case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
		case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
			log->room = (uintptr_t)values[i];
			log->size = &values[i];
			break;
		case CU_JIT_WALL_TIME:
			options->wall_time = &values[i];
			break;
		default:
			if (names[i] >= CU_JIT_NUM_OPTIONS)
				return CUDA_ERROR_INVALID_VALUE;
		}
	}
	return CUDA_SUCCESS;
}

/* Returns whether the caller gave a buffer for it. */
static bool write_log(const struct jit_log *log, const char *text)
{
	if (!log->buffer || !log->room)
		return false;
	snprintf(log->buffer, log->room, "%s", text);
	*log->size = (void *)strlen(log->buffer);
	return true;
}

CUresult jit_options_report(const struct jit_options *options, gpu_status status)
{
	bool logged = write_log(&options->errors, status ? gpu_error_message() : "");

	write_log(&options->info, "");
	if (options->wall_time)
		*(float *)options->wall_time = (now_ns() - options->start) / 1e6;
	return logged ? error_code(status) : result_of(status);
}
