/* SPDX-License-Identifier: MIT */
/*
 * The rows of `heddle bench --corners`: every feature at odd sizes, in microseconds. Each is timed
 * on one thread, and as NAME-8 on eight, each of which has its own streams and memory.
 */
#ifndef TOOLS_BENCH_CORNERS_H
#define TOOLS_BENCH_CORNERS_H

#define CORNER_THREADS 8
#define CORNER_TARGET 0.9
#define CORNER_MAX_SIZE 5000000

/* FLOW(name, function, how, bytes, description): written once, for all interfaces. */
/* clang-format off */
#define CORNER_SIZES(FLOW, name, function, how, text)		\
	FLOW(name "-3k", function, how, 3000, text ", 3 kB")	\
	FLOW(name "-90k", function, how, 90000, text ", 90 kB")	\
	FLOW(name "-700k", function, how, 700000, text ", 700 kB")	\
	FLOW(name "-5m", function, how, CORNER_MAX_SIZE, text ", 5 MB")

#define CORNER_FLOWS(FLOW)										\
	CORNER_SIZES(FLOW, "in-pageable", copy, IN, "copy from pageable memory and wait")		\
	CORNER_SIZES(FLOW, "in-pinned", copy, PINNED | IN, "copy from pinned memory and wait")		\
	CORNER_SIZES(FLOW, "out-pageable", copy, OUT, "copy to pageable memory and wait")		\
	CORNER_SIZES(FLOW, "out-pinned", copy, PINNED | OUT, "copy to pinned memory and wait")		\
	CORNER_SIZES(FLOW, "within", copy, 0, "copy within the device and wait")			\
	CORNER_SIZES(FLOW, "fill", fill, 0, "fill and wait")						\
	CORNER_SIZES(FLOW, "box-in", box, IN, "copy rows from pageable memory and wait")		\
	CORNER_SIZES(FLOW, "box-out", box, PINNED | OUT, "copy rows to pinned memory and wait")		\
	CORNER_SIZES(FLOW, "box-within", box, 0, "copy rows within the device and wait")		\
	CORNER_SIZES(FLOW, "pipe", pipe, PINNED, "ten times pinned in, launch and out, then wait")	\
	FLOW("one-launch", launches, 0, 1, "launch and wait")						\
	FLOW("many-launches", launches, 0, 150, "150 launches, then wait")				\
	FLOW("events-marked", marked, 0, 50, "50 launches, each with an event behind it")		\
	FLOW("events-timed", timed, 0, 1, "time one launch with two events")				\
	FLOW("events-across", across, 0, 25, "25 round trips between two streams")			\
	FLOW("host-call", host_call, 0, 1, "launch, host function, launch, wait")			\
	FLOW("pool-launch", pooled, 0, 50, "50 times allocate, fill and free in stream order")		\
	FLOW("replay", replay, 0, 30, "launch a graph of 30 kernels and wait")

#define CORNER_ARRAY_COPIES(CALL, name, function, text)					\
	CALL("call-array-" name "-3k", array_##function##_3k, text " and wait, 3 kB")		\
	CALL("call-array-" name "-90k", array_##function##_90k, text " and wait, 90 kB")	\
	CALL("call-array-" name "-5m", array_##function##_5m, text " and wait, 5 MB")		\
	CALL("call-array-" name "-3d", array_##function##_volume, text " and wait, 5 MB in 3-D")

/* CALL(name, function, description): each interface that has it defines call_FUNCTION(). */
#define CORNER_CALLS(CALL)										\
	CALL("call-attribute", attribute, "ask for a device's attribute")				\
	CALL("call-current", current, "get and set the current device or context")			\
	CALL("call-pointer", pointer, "describe a pointer")						\
	CALL("call-usage", usage, "ask for the free memory")						\
	CALL("call-kernel", kernel, "describe a kernel")						\
	CALL("call-occupancy", occupancy, "ask for a kernel's occupancy")				\
	CALL("call-query", query, "query an idle stream and a finished event")				\
	CALL("call-idle", idle, "wait for an idle device")						\
	CALL("call-stream", stream, "create and destroy a stream")					\
	CALL("call-event", event, "create and destroy an event")					\
	CALL("call-alloc", alloc, "allocate and free 700 kB on the device")				\
	CALL("call-pinned", pinned, "allocate and free 700 kB of pinned memory")			\
	CALL("call-register", register, "register and unregister 5 MB")					\
	CALL("call-array-create", array, "create and destroy an array of 700 kB")			\
	CALL("call-array-texture", texture, "create and destroy a texture object")			\
	CALL("call-array-surface", surface, "create and destroy a surface object")			\
	CORNER_ARRAY_COPIES(CALL, "in-pageable", in_pageable, "pageable memory to an array")		\
	CORNER_ARRAY_COPIES(CALL, "in-pinned", in_pinned, "pinned memory to an array")			\
	CORNER_ARRAY_COPIES(CALL, "out-pageable", out_pageable, "an array to pageable memory")		\
	CORNER_ARRAY_COPIES(CALL, "out-pinned", out_pinned, "an array to pinned memory")		\
	CORNER_ARRAY_COPIES(CALL, "within", within, "device memory to an array")			\
	CALL("call-module", module, "load a module, find a kernel, and unload it")			\
	CALL("call-graph", graph, "build a graph of 16 fills, instantiate it, and destroy both")	\
	CALL("call-context", context, "create and destroy a context")					\
	CALL("call-reserve", reserve, "reserve and free 1 GiB of addresses")				\
	CALL("call-map", map, "create, map, open, unmap and release a page")				\
	CALL("call-export", export, "allocate 5 MB, export it to other processes, and free it")		\
	CALL("call-signal", signal, "create, export, record, await and destroy a shared event")		\
	CALL("call-managed", managed, "allocate and free 700 kB of managed memory")		\
	CALL("call-advise", advise, "allocate managed memory, advise on it, ask, and free it")
/* clang-format on */

#define CALL_SIZE 700000
#define CALL_GRAPH_NODES 16

#endif
