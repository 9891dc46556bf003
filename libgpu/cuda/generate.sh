#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Write the C that follows from the toolkit's headers.
#
#   generate.sh INCLUDE driver_stubs|runtime_stubs OBJECT...   each call that the objects lack
#   generate.sh INCLUDE driver_errors|runtime_errors           a case that names each error
#   generate.sh INCLUDE versions                               when each call's ABI changed
set -euo pipefail
export LC_ALL=C
include=$1

# symbols HEADER...: what they declare, rename a call to, or give a per-thread twin.
# The WGL calls are for Windows only.
symbols() {
	(cd "$include" && sed -En '
		/^CUresult CUDAAPI *$/ { N; s/\n/ /; }
		/WGL/d
		s/^[^*]*CUDA(RT)?API +(cu\w+) *\(.*/\2/p
		s/^ *#define +cu\w+ +(cu[A-Z]\w+) *$/\1/p
		s/^ *#define +cu\w+ +__CUDA(RT)?_API_PT(DS|SZ)\((cu\w+)\).*/\3\n\3_pt\L\2/p' "$@") | sort -u
}

# stubs REPORT SYMBOLS OBJECT...
stubs() {
	local report=$1 wanted=$2 defined
	shift 2
	defined=$(nm --defined-only --extern-only --format=just-symbols "$@" | sort -u)
	echo '#include "libgpu/cuda/unsupported.h"'
	comm -23 <(echo "$wanted") <(echo "$defined") | sed "s/.*/UNSUPPORTED(&, $report)/"
}

# errors HEADER PATTERN
errors() {
	sed -En "s/^[ ,]*($2) *= *[0-9].*/case \\1: return \"\\1\";/p" "$include/$1"
}

case $2 in
driver_stubs)
	names=$(symbols cuda.h cudaProfiler.h cudaGL.h cudaEGL.h cudaVDPAU.h)
	stubs heddle_unsupported "$names" "${@:3}"
	;;
runtime_stubs)
	names=$(symbols cuda_runtime_api.h cuda_{gl,egl,vdpau}_interop.h)
	stubs runtime_unsupported "$names" "${@:3}"
	;;
driver_errors) errors cuda.h 'CUDA_SUCCESS|CUDA_ERROR_\w+' ;;
runtime_errors) errors driver_types.h 'cudaSuccess|cudaError\w+' ;;
versions)
	sed -En '/WGL/d; s/^ *typedef .*\*PFN_(cu\w+)_v([0-9]+)\).*/\1 \2/p' "$include"/cuda*Typedefs.h |
		sort -u -k1,1 -k2,2n | sed -E 's/(.*) (.*)/{ "\1", \2 },/'
	;;
*) exit 2 ;;
esac
