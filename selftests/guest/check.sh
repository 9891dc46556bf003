#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# --check on heddle.ko, whose device reads the guest's table. The guest's shell expands the quotes.
# shellcheck disable=SC2016 source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

check "finds the bugs, and nothing else" gives 1 "found 3 problems" "$heddle" vm --check -- bash -c '
	echo "on $HEDDLE_DEVICE"
	for name in freed within_warp global_variable; do
		"$0" $name 0 && "$0" $name 1 || exit 2
	done' "$build/selftests/data/check/bugs"
check "uses the virtual GPU" grep -qx "on drm" out
check "gives the kernel" grep -qF "in kernel within_warp(int*, int)" err
check "gives the variable" grep -qF "of first_table" err
