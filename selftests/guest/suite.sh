#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: suite [GROUP/TEST...]
# Run the API and CUDA tests on the drm backend, in one guest. A kernel warning fails the run.
# The firmware is on the software GPU unless HEDDLE_DEVICE names another.
set -u

self=$(realpath "$0")
tests=${self%/*/*}

if [ -z "${HEDDLE_VM_BOOT:-}" ]; then
	cache=$(mktemp -d)
	trap 'rm -rf "$cache"' EXIT
	"$tests/../bin/heddle" vm --device "${HEDDLE_DEVICE:-cpu}" --strict \
		--firmware-option=--cache="$cache" -- bash "$self" "$@"
	exit
fi

cd "$tests" || exit
shopt -s nullglob
[ $# != 0 ] || set -- api/* cuda/*
failed=0
for test in "$@"; do
	[[ -f $test && -x $test ]] || continue
	HEDDLE_DEVICE=drm "./$test" </dev/null 2>&1 | sed -E "/^1\.\./d; s|^((not )?ok) [0-9]+ |\1 $test: |"
	if [ "${PIPESTATUS[0]}" != 0 ]; then
		echo "# $test failed"
		failed=1
	fi
done
exit $failed
