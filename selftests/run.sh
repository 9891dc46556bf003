#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: run.sh BUILD [GROUP...]
# Run built tests on the device that HEDDLE_DEVICE names, or the best one, and count their TAP.
set -u

build=$(realpath "$1")
shift
groups=("$@")
if [ $# = 0 ]; then
	for folder in "$build"/selftests/*/; do
		groups+=("$(basename "$folder")")
	done
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# QEMU and the guest kernels are kept between runs.
export HEDDLE_VM_CACHE=${HEDDLE_VM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/heddle-vm}
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$scratch/cache}
export HEDDLE_BUILD=$build
passed=0 failed=0 skipped=0

# run LABEL COMMAND...
run() {
	local label=$1 log=$scratch/log start=$SECONDS status ok bad skip
	shift
	timeout 900 "$@" >"$log" 2>&1 </dev/null
	status=$?
	skip=$(grep -c '^ok .*# SKIP' "$log")
	ok=$(($(grep -c '^ok ' "$log") - skip))
	bad=$(grep -c '^not ok ' "$log")
	if [ "$bad" = 0 ] && { [ $status != 0 ] || [ $((ok + skip)) = 0 ]; }; then
		bad=1
	fi
	printf '%-40s %4d ok %3d failed %3d skipped %4d s\n' \
		"$label" "$ok" "$bad" "$skip" $((SECONDS - start))
	if [ "$bad" = 0 ]; then
		grep '^ok .*# SKIP' "$log"
	else
		grep -v '^ok ' "$log"
	fi | sed 's/^/    /'
	passed=$((passed + ok)) failed=$((failed + bad)) skipped=$((skipped + skip))
}

for group in "${groups[@]}"; do
	for test in "$build/selftests/$group"/*; do
		if [ "$group" = data ] || [ ! -f "$test" ] || [ ! -x "$test" ]; then
			continue
		fi
		name=$group/$(basename "$test")
		case $group in
		api)
			run "$name" "$test"
			run "$name (no VRAM mapping)" env HEDDLE_DISABLE=vram-map "$test"
			;;
		compiler)
			run "$name" env HEDDLE_DEVICE=cpu "$test"
			if [ "$name" = compiler/kernels ]; then
				run "$name (AVX2)" env HEDDLE_DEVICE=cpu HEDDLE_DISABLE=avx512 "$test"
			fi
			;;
		cuda) run "$name" "$build/bin/heddle" run "$test" ;;
		opencl)
			run "$name" "$build/bin/heddle" run "$test"
			if [ "$name" = opencl/api ]; then
				run "$name (no VRAM mapping)" env HEDDLE_DISABLE=vram-map \
					"$build/bin/heddle" run "$test"
			fi
			;;
		*) run "$name" "$test" ;;
		esac
	done
done
echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" = 0 ] && [ "$passed" -gt 0 ]
