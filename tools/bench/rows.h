/* SPDX-License-Identifier: MIT */
/*
 * What `heddle bench` measures. The workload is one program for each interface. It takes "full" or
 * "small" and then the names of rows, and prints lines that start with a word:
 *
 *   idle            in a fresh process, once it has its first result; it then reads a byte
 *   value NUMBER    for each row in turn, in its unit; "nan" if it cannot be run
 *   device UUID NAME, library PATH    after the first value: what it really runs on
 *
 * A failed call or a wrong result ends it, with a message on stderr.
 */
#ifndef TOOLS_BENCH_ROWS_H
#define TOOLS_BENCH_ROWS_H

#include "libgpu/util/util.h"

/* Bits in the argument of a row that copies. */
enum {
	PAGEABLE = 0,
	PINNED = 1 << 0,
	IN = 1 << 1,
	OUT = 1 << 2,
};

/* What a fresh process is asked for. */
enum {
	START_CUBIN,
	START_PTX,
	START_VRAM,
	START_RESIDENT,
};

/*
 * ROW(name, unit, target, function, argument, description), with FRESH for those that need a
 * process of their own. Less is better in all of them. The target is a ratio, or 0 for none.
 */
/* clang-format off */
#define BENCH_ROWS(ROW, FRESH)										\
	FRESH("start", "ms", 10, start, START_CUBIN, "first call to first result, from a cubin")	\
	FRESH("start-ptx", "ms", 10, start, START_PTX, "the same from PTX, with a warm cache")		\
	FRESH("idle-vram", "MiB", 4, start, START_VRAM, "VRAM of an idle context")			\
	FRESH("idle-resident", "MiB", 4, start, START_RESIDENT, "resident memory of its process")	\
	ROW("launch-wait", "us", 2, launch_wait, 0, "launch and wait")					\
	ROW("launch-cpu", "us", 5, launch_cpu, 0, "CPU time per launch in a busy stream")		\
	ROW("launch-chain", "us", 2.5, launch_chain, 0, "time per dependent launch")			\
	ROW("launch-grids", "us", 0, launch_grids, 0, "the same with grids that fill every SM")		\
	ROW("wait-cpu", "%", 0, wait_cpu, 0, "share of a core that a wait of 0.9 s uses")		\
	ROW("graph-create", "ms", 10, graph_instantiate, 0, "instantiate a long chain of kernels")	\
	ROW("graph-first", "ms", 0, graph_instantiate, 2, "the same with its first two launches")	\
	ROW("graph-chain", "us", 1, graph_chain, 0, "time per kernel when it is launched again")	\
	ROW("graph-grids", "us", 0, graph_grids, 0, "the same with grids that fill every SM")		\
	ROW("graph-wait", "us", 0, graph_wait, 10, "launch a graph of 10 kernels, and wait")		\
	ROW("graph-call", "us", 0, graph_call, 256, "time in the call that launches one of 256")		\
	ROW("trip-pageable", "us", 2.5, trip, PAGEABLE, "64 bytes in, launch, 64 bytes out, wait")	\
	ROW("trip-pinned", "us", 2.5, trip, PINNED, "the same with pinned memory")			\
	ROW("small-in", "us", 2, small_copy, IN, "synchronous copy of 64 bytes to the device")		\
	ROW("small-out", "us", 2, small_copy, OUT, "the same to the host")				\
	ROW("small-pinned-in", "us", 2, small_copy, PINNED | IN, "the same from pinned memory")		\
	ROW("small-pinned-out", "us", 2, small_copy, PINNED | OUT, "the same to pinned memory")		\
	ROW("alloc-4k", "us", 5, alloc, 4 * KiB, "allocate and free 4 KiB")				\
	ROW("alloc-256k", "us", 5, alloc, 256 * KiB, "allocate and free 256 KiB")			\
	ROW("alloc-4m", "us", 5, alloc, 4 * MiB, "allocate and free 4 MiB")				\
	ROW("alloc-64m", "us", 20, alloc, 64 * MiB, "allocate and free 64 MiB")				\
	ROW("alloc-1g", "us", 20, alloc, GiB, "allocate and free 1 GiB")				\
	ROW("pageable-in", "ms", 3, large_copy, IN, "large copy from pageable memory")			\
	ROW("pageable-out", "ms", 3, large_copy, OUT, "large copy to pageable memory")			\
	ROW("pinned-in", "ms", 0.98, large_copy, PINNED | IN, "large copy from pinned memory")		\
	ROW("pinned-out", "ms", 0.98, large_copy, PINNED | OUT, "large copy to pinned memory")		\
	ROW("pinned-both", "ms", 0.98, both_ways, 0, "half of it each way at once")			\
	ROW("device-copy", "ms", 0.98, device_copy, 0, "large copy within the device")			\
	ROW("device-memset", "ms", 0.98, device_memset, 0, "large memset")				\
	ROW("kernel-bandwidth", "ms", 0.98, bandwidth, 0, "kernel bound by memory bandwidth")		\
	ROW("kernel-occupancy", "ms", 0.98, occupancy, 0, "kernel bound by occupancy")			\
	ROW("kernel-local", "ms", 0.98, local, 0, "kernel bound by local memory")			\
	ROW("kernel-shared", "ms", 0.98, shared, 0, "kernel bound by shared memory")			\
	ROW("streams", "ms", 0.98, streams, 0, "small kernels that overlap on four streams")		\
	ROW("solver", "ms", 2, solver, 0, "a launch-bound iterative solver")				\
	ROW("managed", "ms", 0.98, managed, 0, "kernel bound by bandwidth, on resident managed memory")
/* clang-format on */

#endif
