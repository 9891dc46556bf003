#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The heddle command. Its children expand what is in single quotes here.
# shellcheck disable=SC2016 source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
data=$build/selftests/data/tools
ours=$build/lib/heddle

check help gives 0 'Usage: heddle COMMAND' "$heddle" --help
check no_command gives 2 'Usage: heddle COMMAND' "$heddle"
check unknown_command gives 2 'no command called "walk"' "$heddle" walk
check separate_command gives 0 'Usage: heddle vm' "$heddle" vm --help

check list gives 0 'Compute capability  9.0' "$heddle" list --device cpu
check list_each_device gives 0 'Device 1:' env HEDDLE_CPU_DEVICES=2 "$heddle" list --device cpu
check list_unknown_device gives 2 'use nvidia, drm or cpu' "$heddle" list --device tpu
check list_unknown_default gives 1 'use nvidia, drm or cpu' env HEDDLE_DEVICE=tpu "$heddle" list
check list_takes_no_words gives 2 'Usage: heddle list' "$heddle" list cpu
check list_to_a_full_disk gives 1 'cannot write' sh -c '"$0" list -d cpu >/dev/full' "$heddle"

check run_needs_a_program gives 2 'Usage: heddle run' "$heddle" run --device cpu
check run_unknown_device gives 2 'no device called "tpu"' "$heddle" run --device tpu true
check run_sets_the_device gives 0 '<cpu>' "$heddle" run --device cpu sh -c 'echo "<$HEDDLE_DEVICE>"'
check run_keeps_arguments gives 0 '<a b><><--device>' "$heddle" run printf '<%s>' 'a b' '' --device
check run_keeps_input gives 0 'some input' "$heddle" run -- cat <<<'some input'
check run_keeps_the_status gives 42 '' "$heddle" run sh -c 'exit 42'
check run_keeps_the_signal gives 143 '' "$heddle" run sh -c 'kill -TERM $$' 2>/dev/null
check run_is_the_process_to_signal gives 0 '' \
	sh -c 'exec "$0" run sh -c "[ \$\$ = $$ ]"' "$heddle"
check run_missing_program gives 127 'cannot run ./missing' "$heddle" run ./missing
check run_a_folder gives 126 'cannot run /' "$heddle" run /

check nvidias_runtime_unless_asked gives 0 libcudart.so.13 "$data/rpath"
check nvidias_runtime_is_not_ours [ "$(cat out)" != "$ours/libcudart.so.13" ]
theirs=$(cat out)
check rpath gives 0 "$ours/libcudart.so.13" "$heddle" run "$data/rpath"
check runpath gives 0 "$ours/libcudart.so.13" "$heddle" run "$data/runpath"
check library_path gives 0 "$ours/libcudart.so.13" \
	env LD_LIBRARY_PATH="$(dirname "$theirs")" "$heddle" run "$data/runpath"
check found_by_search gives 0 found "$heddle" run sh -c \
	'test -f "${LD_LIBRARY_PATH%%:*}/libcuda.so.1" && echo found'
both() { echo "$1 nvrtcCompileProgram; $1 __nvJitLinkCreate_13_0;"; }
check nvrtc_keeps_ptx gives 0 "$(both '-w -lineinfo')" "$heddle" run --device cpu "$data/nvrtc" -w
check nvrtc_gets_no_warning [ ! -s err ]
check nvrtc_debugs gives 0 "$(both -G)" "$heddle" run --device cpu "$data/nvrtc" -G
check nvrtc_on_a_gpu gives 0 "$(both -w)" "$heddle" run --device nvidia "$data/nvrtc" -w
check children gives 0 "$ours/libcudart.so.13" "$heddle" run sh -c 'cd / && "$0"' "$data/rpath"
check nested gives 0 "$ours/libcudart.so.13" "$heddle" run "$heddle" run "$data/rpath"
"$heddle" run "$data/rpath" "$theirs" libcudart.so libcuda.so /no/libcuda.so.580.65 >out 2>err
check dlopen cmp -s out <(printf '%s\n' "$ours"/libcudart.so.13{,,} "$ours"/libcuda.so.1{,})

mkdir -p tree/{bin,lib/heddle}
cp "$heddle" tree/bin
cp "$build/lib/libgpu.so.1" tree/lib
cp -P "$ours"/lib*.so* tree/lib/heddle
ln -s tree/bin/heddle link
check moved_tree gives 0 "$PWD/tree/lib/heddle/libcudart.so.13" ./link run "$data/rpath"
check missing_command gives 127 "$PWD/tree/lib/heddle/heddle-bench" ./link bench
rm tree/lib/heddle/libheddle-audit.so
check damaged_tree gives 125 libheddle-audit.so ./link run "$data/rpath"

check static_runtime gives 126 '-cudart shared' "$heddle" run "$data/static-runtime"
check static_runtime_on_the_path gives 126 '-cudart shared' \
	env PATH="$data" "$heddle" run static-runtime
check closed_library gives 126 'needs cuBLAS' "$heddle" run "$data/needs-libcublas.so.0"
check other_runtime gives 126 'with CUDA 13' "$heddle" run "$data/needs-libcudart.so.11.0"
check force gives 127 'libcublas.so.0: cannot open' \
	"$heddle" run --force "$data/needs-libcublas.so.0"
