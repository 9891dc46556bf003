#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: long.sh BUILD SECONDS TARGET...
# Run each fuzzer in turn. BUILD/fuzz/TARGET keeps its corpus, its log, and any input that failed.
set -u

build=$1 seconds=$2 status=0
for target in "${@:3}"; do
	folder=$build/fuzz/$target
	mkdir -p "$folder/corpus"
	TIMEFORMAT="$target: %0R s, %0U s in user space, %0S s in the kernel"
	if ! time HEDDLE_FUZZ_SEEDS=$folder/corpus "$build/selftests/data/fuzz-$target" \
		-max_total_time="$seconds" -timeout=300 -rss_limit_mb=4096 -print_final_stats=1 \
		-artifact_prefix="$folder/" "$folder/corpus" >"$folder/log" 2>&1; then
		sed -n '/^#[0-9]*\t/!p' "$folder/log"
		status=1
	fi
	grep -E '^#[0-9]+.DONE' "$folder/log"
done
exit $status
