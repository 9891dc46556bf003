// SPDX-License-Identifier: MIT
#include "libgpu/opencl/opencl.h"

enum {
	MAX_PATTERN = 128,
	SEED_SIZE = 64 * KiB,
};

bool pattern_is_valid(const void *pattern, size_t pattern_size, size_t offset, size_t size)
{
	return pattern && __builtin_popcountll(pattern_size) == 1 && pattern_size <= MAX_PATTERN &&
	       (offset | size) % pattern_size == 0;
}

/* libgpu repeats up to 8 bytes. A longer pattern starts as columns of that width, and doubles. */
gpu_status issue_fill(cl_command_queue queue, char *to, size_t size, const void *pattern,
		      size_t pattern_size)
{
	size_t done = min_u64(size, SEED_SIZE);
	u64 words[MAX_PATTERN / sizeof(u64)] = { 0 };
	gpu_status status = GPU_OK;

	memcpy(words, pattern, pattern_size);
	while (pattern_size > sizeof(u64) &&
	       !memcmp(words, (char *)words + pattern_size / 2, pattern_size / 2))
		pattern_size /= 2;
	if (pattern_size <= sizeof(u64))
		return gpu_fill(queue->stream, to, words[0], pattern_size, size / pattern_size);
	for (size_t i = 0; i < pattern_size / sizeof(u64) && !status; i++)
		status = gpu_fill_box(
			queue->stream, &(gpu_box){ to + i * sizeof(u64), pattern_size, 0 },
			words[i], sizeof(u64), (gpu_extent){ sizeof(u64), done / pattern_size, 1 });
	for (; done < size && !status; done *= 2)
		status = gpu_copy(queue->stream, to + done, to, min_u64(done, size - done));
	return status;
}

static gpu_status issue(struct command *command, cl_command_queue queue)
{
	const struct use *use = command->uses;

	return issue_fill(queue, buffer_address(use->mem, queue) + use->offset, use->size,
			  command->data, command->data_size);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
			   size_t pattern_size, size_t offset, size_t size, cl_uint count,
			   const cl_event *waits, cl_event *event)
{
	struct command command = {
		.type = CL_COMMAND_FILL_BUFFER,
		.size = sizeof(command),
		.issue = issue,
		.uses = &(struct use){ buffer, offset, size, ACCESS_WRITE },
		.use_count = 1,
		.data = (void *)pattern,
		.data_size = pattern_size,
	};
	cl_int error = buffer_check(queue, buffer);

	if (error)
		return error;
	if (!pattern_is_valid(pattern, pattern_size, offset, size) ||
	    !range_fits(offset, size, buffer->size))
		return CL_INVALID_VALUE;
	return enqueue(queue, &command, (struct events){ count, waits, event });
}
