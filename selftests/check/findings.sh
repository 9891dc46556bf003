#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Each planted bug is reported, with its place, and its clean twin is not.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

export HEDDLE_CPU_VRAM=256M
data=$build/selftests/data/check

is_clean() {
	gives 0 cudaSuccess "$heddle" run --check "$data/bugs" "$1" 0 && [ ! -s err ]
}

# is_reported CASE PATTERN
is_reported() {
	local place

	gives 1 "--check found" "$heddle" run --check "$data/bugs" "$1" 1 || return
	# shellcheck disable=SC2053
	[[ $(<err) == *"heddle: "$2* ]] || return
	while read -r place; do
		grep -qE "/$place(,|$)" err || return
	done < <(cd "$data" && grep -nE "; /\* (\w+ )*$1 (\w+ )*\*/$" ./*.cuh | cut -d: -f1,2 | cut -c3-)
	# The thread that has the bug, unless all do.
	[[ $2 == race* || $1 == wmma* ]] || [[ $(<err) == *"block [1,0,0]"*"thread [37,0,0]"* ]]
}

while read -r name pattern; do
	check "$name" is_reported "$name" "$pattern"
	check "$name, clean" is_clean "$name"
done < <("$heddle" run "$data/bugs")
check "there are cases" [ "$count" -gt 80 ]
