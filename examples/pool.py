#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Use the GPU, fork workers that use it too, and go on: heddle run python3 pool.py"""

import ctypes
import multiprocessing
import sys

PTX = b"""
.version 8.0
.target sm_90
.address_size 64
.entry square(.param .u64 to, .param .u32 n) {
    .reg .u64 address;
    .reg .u32 value;
    ld.param.u64 address, [to];
    ld.param.u32 value, [n];
    mul.lo.u32 value, value, value;
    st.u32 [address], value;
    ret;
}
"""

cuda = ctypes.CDLL("libcuda.so.1")
kernel = ctypes.c_void_p()


def call(name: str, *arguments: object) -> None:
    status = getattr(cuda, name)(*arguments)
    if status:
        raise RuntimeError(f"{name} gave error {status}")


def start() -> None:
    """A child of fork() makes a context of its own, as any process does."""
    context = ctypes.c_void_p()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)


def square(n: int) -> int:
    result = ctypes.POINTER(ctypes.c_uint32)()
    value = ctypes.c_uint32(n)
    call("cuMemAllocHost_v2", ctypes.byref(result), ctypes.c_size_t(4))
    arguments = (ctypes.c_void_p * 2)(ctypes.addressof(result), ctypes.addressof(value))
    call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
    call("cuCtxSynchronize")
    answer = int(result[0])
    call("cuMemFreeHost", result)
    return answer


def main() -> int:
    module = ctypes.c_void_p()
    call("cuInit", 0)
    start()
    call("cuModuleLoadData", ctypes.byref(module), PTX)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"square")

    results = [square(2)]
    with multiprocessing.get_context("fork").Pool(3, start) as pool:
        results += pool.map(square, range(3, 9))
    results.append(square(9))
    print("squares:", *results)
    return results != [n * n for n in range(2, 10)]


if __name__ == "__main__":
    sys.exit(main())
