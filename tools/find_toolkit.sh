#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Print the toolkit of the nvcc on the PATH, if Heddle can be built with it.
set -euo pipefail

nvcc=$(realpath "$(command -v nvcc || echo /)")
toolkit=${nvcc%/bin/nvcc}

# make cannot name a file whose path has a space.
[[ $toolkit != *[[:space:]]* && -f $toolkit/include/cuda.h ]] || exit
"$nvcc" --version | grep 'release 13\.' >/dev/null
# Each release refuses the host compilers that came after it, in this header.
"$nvcc" -E -x c++ -D__CUDACC__ -include crt/host_config.h /dev/null >/dev/null 2>&1
echo "$toolkit"
