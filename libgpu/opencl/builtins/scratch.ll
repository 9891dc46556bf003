; SPDX-License-Identifier: MIT
; Local memory for the work-group functions. OpenCL C can declare it only inside a kernel.

target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-nvcl"

@__heddle_group_words = internal addrspace(3) global [64 x i64] undef, align 8

define ptr addrspace(3) @__heddle_group_scratch() alwaysinline nounwind memory(none) {
  ret ptr addrspace(3) @__heddle_group_words
}
