// SPDX-License-Identifier: MIT
#include "tools/bench/interfaces/driver.h"

CALL(attribute)
{
	int size;

	CHECK(cuDeviceGetAttribute(&size, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
	expect(size, 32);
}

CALL(current)
{
	CUcontext context;

	CHECK(cuCtxGetCurrent(&context));
	CHECK(cuCtxSetCurrent(context));
}

CALL(pointer)
{
	unsigned int type;

	CHECK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
				    (CUdeviceptr)lane->word));
	expect(type, CU_MEMORYTYPE_DEVICE);
}

CALL(usage)
{
	size_t free, total;

	CHECK(cuMemGetInfo(&free, &total));
}

CALL(kernel)
{
	int registers;

	CHECK(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS,
				 driver_functions[KERNEL_advance]));
}

CALL(occupancy)
{
	int blocks;

	CHECK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, driver_functions[KERNEL_advance],
							  BLOCK, 0));
}

CALL(query)
{
	CHECK(cuStreamQuery(lane->streams[0]));
	CHECK(cuEventQuery(lane->events[0]));
}

CALL(idle)
{
	CHECK(cuCtxSynchronize());
}

CALL(stream)
{
	CHECK(cuStreamDestroy(api.stream_create()));
}

CALL(event)
{
	CHECK(cuEventDestroy(api.event_create(true)));
}

CALL(alloc)
{
	api.free(api.alloc(CALL_SIZE));
}

CALL(pinned)
{
	CHECK(cuMemFreeHost(api.alloc_pinned(CALL_SIZE)));
}

CALL(register)
{
	CHECK(cuMemHostRegister(lane->host[false], CORNER_MAX_SIZE, 0));
	CHECK(cuMemHostUnregister(lane->host[false]));
}

CALL(module)
{
	CUfunction function;
	CUmodule module;

	CHECK(cuModuleLoadData(&module, kernels_image));
	CHECK(cuModuleGetFunction(&function, module, "advance"));
	CHECK(cuModuleUnload(module));
}

CALL(graph)
{
	const CUDA_MEMSET_NODE_PARAMS fill = {
		.dst = (CUdeviceptr)lane->word, .elementSize = 4, .width = 1, .height = 1
	};
	CUgraphNode nodes[CALL_GRAPH_NODES + 1] = {};
	CUcontext context;
	CUgraph graph;

	CHECK(cuCtxGetCurrent(&context));
	CHECK(cuGraphCreate(&graph, 0));
	for (int i = 0; i < CALL_GRAPH_NODES; i++)
		CHECK(cuGraphAddMemsetNode(&nodes[i + 1], graph, &nodes[i], !!i, &fill, context));
	api.exec_destroy(api.instantiate(graph));
	api.graph_destroy(graph);
}

CALL(context)
{
	CUcontext context;

	CHECK(cuCtxCreate(&context, NULL, 0, 0));
	CHECK(cuCtxDestroy(context));
}

CALL(managed)
{
	api.free(api.alloc_managed(CALL_SIZE));
}

CALL(reserve)
{
	CUdeviceptr base;

	CHECK(cuMemAddressReserve(&base, GiB, 0, 0, 0));
	CHECK(cuMemAddressFree(base, GiB));
}

CALL(map)
{
	const CUmemAllocationProp where = { .type = CU_MEM_ALLOCATION_TYPE_PINNED,
					    .location.type = CU_MEM_LOCATION_TYPE_DEVICE };
	const CUmemAccessDesc access = { where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
	CUmemGenericAllocationHandle handle;
	CUdeviceptr base;

	CHECK(cuMemAddressReserve(&base, 2 * MiB, 0, 0, 0));
	CHECK(cuMemCreate(&handle, 2 * MiB, &where, 0));
	CHECK(cuMemMap(base, 2 * MiB, 0, handle, 0));
	CHECK(cuMemSetAccess(base, 2 * MiB, &access, 1));
	CHECK(cuMemUnmap(base, 2 * MiB));
	CHECK(cuMemRelease(handle));
	CHECK(cuMemAddressFree(base, 2 * MiB));
}

CALL(export)
{
	void *memory = api.alloc(CORNER_MAX_SIZE);
	CUipcMemHandle handle;

	CHECK(cuIpcGetMemHandle(&handle, (CUdeviceptr)memory));
	api.free(memory);
}

CALL(signal)
{
	CUipcEventHandle handle;
	CUevent event;

	CHECK(cuEventCreate(&event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
	CHECK(cuIpcGetEventHandle(&handle, event));
	CHECK(cuEventRecord(event, lane->streams[0]));
	CHECK(cuEventSynchronize(event));
	CHECK(cuEventDestroy(event));
}

CALL(advise)
{
	CUdeviceptr memory = (CUdeviceptr)api.alloc_managed(CALL_SIZE);
	u32 read_mostly;

	CHECK(cuMemAdvise(memory, CALL_SIZE, CU_MEM_ADVISE_SET_READ_MOSTLY,
			  (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_DEVICE }));
	CHECK(cuMemRangeGetAttribute(&read_mostly, sizeof(read_mostly),
				     CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, memory, CALL_SIZE));
	expect(read_mostly, 1);
	api.free((void *)memory);
}
