#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Each fuzzer on the inputs that once broke it, and then for a short run that is always the same.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
data=$build/selftests/data

for found in "$data"/fuzz/found/*/*; do
	target=$(basename "$(dirname "$found")")
	check "$target/$(basename "$found")" gives 0 Executed "$data/fuzz-$target" -timeout=60 "$found"
done

# Comparisons would bring addresses into the inputs.
for fuzzer in "$data"/fuzz-*; do
	target=${fuzzer##*/fuzz-}
	mkdir "$target"
	check "$target" gives 0 'Done 3000 runs' env HEDDLE_FUZZ_SEEDS="$target" "$fuzzer" -seed=1 \
		-runs=3000 -use_cmp=0 -reload=0 -timeout=60 -rss_limit_mb=4096 -print_funcs=0 "$target"
	sed -n 's/^#.*DONE *\(.*\) lim:.*/# \1/p' err
done
