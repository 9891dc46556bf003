#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: guest.sh BUILD KERNEL [TEST...]
# Run the module's tests in a guest with two software GPUs. KERNEL is stable, newest or debug.
set -euo pipefail

here=$(dirname "$(realpath "$0")")

# Each program numbers its own tests; a prefix on their names keeps them apart.
run() {
	"$programs/$1" 2>&1 | sed -uE "/^(TAP|1\.\.|#  RUN|# +OK|# (Starting|Totals|PASSED))/d
		s/^((not )?ok) [0-9]+ (global\.|$1\.)?/\1 $1: /" || failed=1
}

# Leaks are reported once they have been seen unchanged in two scans, and are five seconds old.
check_for_leaks() {
	local kmemleak=/sys/kernel/debug/kmemleak

	[ -e $kmemleak ] || return 0
	sleep 5
	if echo scan >$kmemleak && echo scan >$kmemleak && ! grep . $kmemleak; then
		echo "ok kmemleak"
	else
		echo "not ok kmemleak"
		failed=1
	fi
}

# Only tasks that ask for it are hit: by fail-nth, or at random by make-it-fail.
allow_failures() {
	local kind cache

	[ -d /sys/kernel/debug/failslab ] || return 0
	echo 0 >/sys/kernel/debug/fail_usercopy/verbose
	echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
	for kind in /sys/kernel/debug/{failslab,fail_page_alloc}; do
		echo N >"$kind/ignore-gfp-wait"
		echo Y >"$kind/task-filter"
		echo 0 >"$kind/verbose"
		echo -1 >"$kind/times"
		echo 5 >"$kind/probability"
	done

	# When Linux 6.12's buddy allocator fails to split a block, it frees one that is still in
	# its tree. No driver can prevent that, so its cache is spared. So is kmemleak's, whose
	# allocations would shift the count of a call's own.
	echo Y >/sys/kernel/debug/failslab/cache-filter
	for cache in /sys/kernel/slab/*; do
		[[ $cache = *buddy_block || $cache = */kmemleak_* ]] || echo 1 >"$cache/failslab"
	done
}

if [ "$1" = --inside ]; then
	programs=$2 failed=0
	allow_failures
	for test in "${@:3}"; do
		run "$test"
	done
	check_for_leaks
	exit $failed
fi

build=$(realpath "$1") kernel=$2 append=
shift 2
# The reboot would lose the verdict on a test before it, and the last leaves no device.
tests=(reboot arguments memory work observe fuzz)
if [ "$kernel" = debug ]; then
	kernel=$("$here/linux.sh" debug)
	tests+=(inject)
	append=slub_debug=- # KASAN checks the same, and both together are very slow
else
	tests+=(costs) # the debug kernel is too slow to keep a stream busy
fi
[ $# != 0 ] || set -- "${tests[@]}" reload loss
"$here/../../kmod/build.sh" "$kernel" "$build" >&2

# The tests know these caps.
exec "$build/lib/heddle/heddle-vm" --device cpu --devices 2 --kernel "$kernel" --memory 1024 \
	--firmware-option={--vram=64M,--pinned=64M,--groups=16} --reboots 1 --strict --bare \
	--append "$append" -- "$here/guest.sh" --inside "$build/selftests/data/kmod" "$@"
