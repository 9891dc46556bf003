#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# heddle bench on the software GPU. Its rows check their own results; no figure is judged here.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
bench=("$heddle" bench --device cpu)

# has_figures COUNT: whether the table in out has that many rows with a figure.
has_figures() {
	[ "$(grep -cE ' (runtime|driver|native) +(us|ms|MiB|%) +[0-9.]+$' out)" = "$1" ]
}

check help gives 0 'launch-wait' "${bench[@]}" --help
rows=$(sed '/^The corners/,$d' out | grep -c '^  [a-z]')
corners=$(($(grep -c '^  [a-z]' out) - rows))
check unknown_row gives 2 'no row called "lau"' "${bench[@]}" lau
check unknown_api gives 2 'no API called "metal"' "${bench[@]}" --api metal

check rows_by_prefix gives 0 'Heddle alone' "${bench[@]}" --api driver trip
check only_those_rows has_figures 2

# Only a kernel driver can tell idle-vram, and a small device has no room for alloc-1g.
check every_row gives 0 '' "${bench[@]}" --api runtime --api driver --api native
sed -i '/^idle-vram/d; /^alloc-1g/d' out
check every_figure has_figures $((3 * (rows - 2)))
check every_corner gives 0 '' "${bench[@]}" --corners --api driver
check every_corner_has_two_figures has_figures $((2 * corners))
check other_interfaces_calls gives 0 '' "${bench[@]}" --api runtime --api native call box-in-3k

check opencl_rows gives 0 'launch-wait' "${bench[@]}" --api opencl
check opencl_corners gives 0 'host-call-8' "${bench[@]}" --corners --api opencl

: | cc -shared -xc -o "$scratch/libcudart.so.13" -
check a_foreign_library_is_noticed gives 1 "Heddle's stack loaded" \
	env LD_PRELOAD="$scratch/libcudart.so.13" "${bench[@]}" start
