// SPDX-License-Identifier: MIT
#include "libgpu/core/builtin.h"

#include "libgpu/core/context.h"
#include "uapi/hopper_launch.h"

enum {
	BLOCK_THREADS = 256,
	THREAD_BYTES = 16
};

BUILTIN_IMAGE(builtin_cubin, BUILTIN_CUBIN);

static gpu_kernel *kernels[BUILTIN_COUNT][2]; /* for one row, and for several */
static gpu_kernel *copy_tiles;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void register_kernels(void)
{
	static const char *const names[BUILTIN_COUNT][2] = {
		[BUILTIN_COPY] = { "heddle_copy", "heddle_copy_rows" },
		[BUILTIN_DOWNLOAD] = { "heddle_download", "heddle_download_rows" },
		[BUILTIN_FILL] = { "heddle_fill", "heddle_fill_rows" },
	};
	gpu_module *module;

	if (gpu_module_register(builtin_cubin, 0, &module))
		return;
	gpu_module_kernel(module, "heddle_copy_tiles", &copy_tiles);
	for (int which = 0; which < BUILTIN_COUNT; which++)
		for (int rows = 0; rows < 2; rows++)
			gpu_module_kernel(module, names[which][rows], &kernels[which][rows]);
}

/* They are machine code. A device that runs none is as quick with its copy engine. */
bool builtin_is_quick(const gpu_context *context)
{
	return context->device->info.runs_machine_code && !in_callback;
}

bool builtin_should_copy(const gpu_context *context, struct place to, struct place from)
{
	return place_is_paged(to) || place_is_paged(from) ||
	       (!to.cpu && !from.cpu && builtin_is_quick(context));
}

gpu_status builtin_launch_rows(gpu_stream *stream, enum builtin which, u64 to, u64 size, u64 source,
			       struct rows rows)
{
	/* A thread for each vector, and enough of them for the bytes at either end. */
	u32 across =
		min_u64(align_up(div_round_up(size, THREAD_BYTES), THREAD_BYTES), BLOCK_THREADS);
	u32 down = rows.count > 1 ? BLOCK_THREADS / across : 1;
	gpu_shape shape = {
		.grid = { div_round_up(size, across * THREAD_BYTES),
			  min_u64(div_round_up(rows.count, down), HOPPER_MAX_GRID_YZ) },
		.block = { across, down },
	};
	gpu_kernel *kernel;

	pthread_once(&once, register_kernels);
	kernel = kernels[which][rows.count > 1];
	if (!kernel)
		return status_no_memory();
	return gpu_launch(
		stream, kernel, &shape,
		(void *[]){ &to, &size, &source, &rows.count, &rows.to_pitch, &rows.from_pitch });
}

gpu_status builtin_launch(gpu_stream *stream, enum builtin which, u64 to, u64 size, u64 source)
{
	return builtin_launch_rows(stream, which, to, size, source, (struct rows){ .count = 1 });
}

gpu_status builtin_launch_tiles(gpu_stream *stream, const gpu_shape *shape, void *const *args)
{
	pthread_once(&once, register_kernels);
	return copy_tiles ? gpu_launch(stream, copy_tiles, shape, args) : status_no_memory();
}
