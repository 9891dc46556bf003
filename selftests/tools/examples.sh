#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Each example checks its own result.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

# example NAME TEXT [ARGUMENT...]
example() {
	check "$1" gives 0 "$2" "$heddle" run "$build/examples/$1" "${@:3}"
}

example empty 'The empty kernel ran.'
example properties 'compute capability 9.0'
example vector_sum 'All 1000003 sums are right.'
example dot_product 'as on the host.'
example pipeline 'All 1048576 words are right.'
example native 'All 16384 squares are right.'
example recover 'Recovered in'
check recover_names_the_kernel grep -qF 'in kernel add(int*, unsigned long, int): 0x' err
check pool gives 0 'squares: 4 9 16 25 36 49 64 81' "$heddle" run python3 "$build/examples/pool.py"
example julia "Every pixel matches the host's." 'a picture.png'
check julia_writes_a_png cmp -s -n 8 'a picture.png' <(printf '\x89PNG\r\n\x1a\n')
