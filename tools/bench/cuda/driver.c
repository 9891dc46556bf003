// SPDX-License-Identifier: MIT
#include <cuda.h>
#include <err.h>

#include "tools/bench/cuda/api.h"

#define CHECK(call) check(call, #call)

/* The very fat binaries that nvcc embedded for the runtime. */
#define EMBED(name)                                                                   \
	__asm__(".pushsection .rodata; .balign 16; " #name "_image: .incbin \"" #name \
		".fatbin\"; .popsection");                                            \
	extern const char name##_image[] __attribute__((visibility("hidden")))

EMBED(kernels);
EMBED(ptx);

#define KERNEL_NAME(name) #name,

static const char *const names[KERNEL_COUNT] = { KERNELS(KERNEL_NAME) "advance_ptx" };
static CUfunction functions[KERNEL_COUNT];
static CUmodule module;

static void check(CUresult result, const char *call)
{
	const char *name = "an unknown error";

	if (result) {
		cuGetErrorName(result, &name);
		errx(1, "%s: %s", call, name);
	}
}

static void driver_open(enum kernel kernel)
{
	CUcontext context;
	CUdevice device;

	if (module)
		return;
	CHECK(cuInit(0));
	CHECK(cuDeviceGet(&device, 0));
	CHECK(cuDevicePrimaryCtxRetain(&context, device));
	CHECK(cuCtxSetCurrent(context));
	CHECK(cuModuleLoadData(&module, kernel == KERNEL_advance_ptx ? ptx_image : kernels_image));
}

static void *driver_alloc(size_t size)
{
	CUdeviceptr memory;

	CHECK(cuMemAlloc(&memory, size));
	return (void *)memory;
}

static void driver_free(void *memory)
{
	CHECK(cuMemFree((CUdeviceptr)memory));
}

static void *driver_alloc_pinned(size_t size)
{
	void *memory;

	CHECK(cuMemAllocHost(&memory, size));
	return memory;
}

static void *driver_alloc_managed(size_t size)
{
	CUdeviceptr memory;

	CHECK(cuMemAllocManaged(&memory, size, CU_MEM_ATTACH_GLOBAL));
	return (void *)memory;
}

static void *driver_stream_create(void)
{
	CUstream stream;

	CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
	return stream;
}

static void driver_launch(const struct launch *l, void *stream)
{
	const void *arguments[] = { &l->out, &l->in, &l->n, &l->a, &l->b };
	CUfunction *function = &functions[l->kernel];

	if (!*function)
		CHECK(cuModuleGetFunction(function, module, names[l->kernel]));
	CHECK(cuLaunchKernel(*function, l->grid, 1, 1, l->block, 1, 1, l->shared, stream,
			     (void **)arguments, NULL));
}

static void driver_copy(void *to, const void *from, size_t size, enum direction direction)
{
	if (direction == TO_DEVICE)
		CHECK(cuMemcpyHtoD((CUdeviceptr)to, from, size));
	else if (direction == TO_HOST)
		CHECK(cuMemcpyDtoH(to, (CUdeviceptr)from, size));
	else
		CHECK(cuMemcpyDtoD((CUdeviceptr)to, (CUdeviceptr)from, size));
}

static void driver_copy_async(void *to, const void *from, size_t size, enum direction direction,
			      void *stream)
{
	if (direction == TO_DEVICE)
		CHECK(cuMemcpyHtoDAsync((CUdeviceptr)to, from, size, stream));
	else if (direction == TO_HOST)
		CHECK(cuMemcpyDtoHAsync(to, (CUdeviceptr)from, size, stream));
	else
		CHECK(cuMemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, size, stream));
}

static void driver_memset_async(void *to, u8 value, size_t size, void *stream)
{
	CHECK(cuMemsetD8Async((CUdeviceptr)to, value, size, stream));
}

static void driver_wait(void *stream)
{
	CHECK(cuStreamSynchronize(stream));
}

static void driver_wait_all(void)
{
	CHECK(cuCtxSynchronize());
}

static void driver_capture_begin(void *stream)
{
	CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static void *driver_capture_end(void *stream)
{
	CUgraph graph;

	CHECK(cuStreamEndCapture(stream, &graph));
	return graph;
}

static void *driver_instantiate(void *graph)
{
	CUgraphExec exec;

	CHECK(cuGraphInstantiate(&exec, graph, 0));
	return exec;
}

static void driver_exec_launch(void *exec, void *stream)
{
	CHECK(cuGraphLaunch(exec, stream));
}

static void driver_graph_destroy(void *graph)
{
	CHECK(cuGraphDestroy(graph));
}

static void driver_exec_destroy(void *exec)
{
	CHECK(cuGraphExecDestroy(exec));
}

const struct api driver_api = {
	.name = "driver",
	.open = driver_open,
	.alloc = driver_alloc,
	.free = driver_free,
	.alloc_pinned = driver_alloc_pinned,
	.alloc_managed = driver_alloc_managed,
	.stream_create = driver_stream_create,
	.launch = driver_launch,
	.copy = driver_copy,
	.copy_async = driver_copy_async,
	.memset_async = driver_memset_async,
	.wait = driver_wait,
	.wait_all = driver_wait_all,
	.capture_begin = driver_capture_begin,
	.capture_end = driver_capture_end,
	.instantiate = driver_instantiate,
	.exec_launch = driver_exec_launch,
	.graph_destroy = driver_graph_destroy,
	.exec_destroy = driver_exec_destroy,
};

void device_describe(struct device *device)
{
	CUdevice handle;
	size_t total;

	CHECK(cuCtxGetDevice(&handle));
	CHECK(cuDeviceGetName(device->name, sizeof(device->name), handle));
	CHECK(cuDeviceGetUuid((CUuuid *)device->uuid, handle));
	CHECK(cuDeviceGetAttribute(&device->sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
				   handle));
	CHECK(cuMemGetInfo(&device->free_memory, &total));
}
