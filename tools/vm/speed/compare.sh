#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: compare.sh BUILD [counts]
# Compare guests with the host, on the best device. "counts" leaves out what needs a real GPU.
set -euo pipefail

heddle=$1/bin/heddle speed=$1/lib/heddle/vm/speed
repeats=100000
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

guest() {
	"$heddle" vm "$@" </dev/null
}

# Print the system calls, register accesses and interrupts of a whole run. The guest's kernel counts
# the first: an event that does not fit in its buffer is still counted.
tally() {
	# shellcheck disable=SC2016
	guest --firmware-option=--verbose -- sh -c '
		trace=/sys/kernel/tracing
		echo 1 >$trace/events/raw_syscalls/sys_enter/enable
		"$@" || exit
		echo 0 >$trace/tracing_on
		head $trace/trace' sh "$speed" repeat "$@" >"$scratch/tally" 2>&1
	sed -nE 's|.*entries-written: [0-9]+/([0-9]+).*|\1|p
		s/.* ([0-9]+) interrupts, ([0-9]+) register accesses.*/\2 \1/p' "$scratch/tally" | xargs
}

if [ "${2:-}" != counts ]; then
	for _ in 1 2 3; do
		"$heddle" run "$speed" throughput >>"$scratch/host"
		guest -- "$speed" throughput >>"$scratch/guest"
	done
	paste "$scratch"/{host,guest} | LC_ALL=C sort -s -k1,1 |
		awk '{ printf "%-20s host %8s, guest %8s: %.3fx\n", $1, $2, $4, $4 / $2 }'

	guest -- "$speed" busy >"$scratch/first" &
	guest -- "$speed" busy >"$scratch/second"
	wait $!
	paste "$scratch"/{first,second} |
		awk '{ printf "two guests: %s and %s %s, %.1f%% and %.1f%%\n", $2, $4, $1,
			100 * $2 / ($2 + $4), 100 * $4 / ($2 + $4) }'
fi

base=$(tally 0 0)
launches=$(tally $repeats 0)
allocations=$(tally 0 $repeats)
printf '%s\n' "launch $launches $base" "allocate+free $allocations $base" | awk -v n=$repeats '{
	printf "per %s: %.4f system calls, %.4f register accesses, %.4f interrupts\n",
		$1, ($2 - $5) / n, ($3 - $6) / n, ($4 - $7) / n }'
