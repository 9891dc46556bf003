# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034
# Sourced by shell tests. They run in an empty folder with a space in its name.

build=$(realpath "$(dirname "$0")/../..")
heddle=$build/bin/heddle
scratch=$(mktemp -d)
count=0 failed=0
trap 'rm -rf "$scratch"; echo "1..$count"; [ "$failed" = 0 ] || exit 1' EXIT
mkdir "$scratch/a folder"
cd "$scratch/a folder" || exit

# check NAME COMMAND...: one test. A failure shows the files out and err.
check() {
	if "${@:2}"; then
		echo "ok $((++count)) $1"
	else
		echo "not ok $((++count)) $1"
		sed 's/^/# /' out err 2>/dev/null
		failed=1
	fi
}

# gives STATUS TEXT COMMAND...: whether it exits so, with TEXT in its output or its errors.
gives() {
	"${@:3}" >out 2>err
	[ $? = "$1" ] && { [ -z "$2" ] || grep -qF -- "$2" out err; }
}
