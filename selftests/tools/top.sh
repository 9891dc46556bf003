#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# heddle top, and heddle list --json. jq expands what is in single quotes here.
# shellcheck disable=SC2016 source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

odd=$'a"\e[2J\xff'
cp "$build/selftests/data/tools/traced" "$odd"
mkfifo started
"$heddle" run "./$odd" busy >started &
pid=$!
read -r <started

# holds FILTER: whether it is true of the lines in the file json.
holds() {
	jq -es --argjson pid $pid \
		'def ours: [.[].devices[].processes[] | select(.pid == $pid)]; '"$1" json >out 2>err
}

"$heddle" top --json -i 0.4 -n 3 >json
check a_line_for_each_update [ "$(wc -l <json)" = 3 ]
check memory holds 'ours | length == 3 and all(.memory_used / 1048576 | . >= 66 and . < 128)'
check busy holds 'ours | any(.busy > 0) and all(.busy <= 1)'
check device holds '.[-1].devices[0] | .busy > 0 and .memory_used >= 66 * 1048576'
check name_is_text holds 'ours[0].command == "a\"\u001b[2J\\xff"'
check table gives 0 'a"\x1b[2J\xff' "$heddle" top
check table_has_the_process grep -Eq "^ *$pid +[0-9.]+% +[0-9]+ " out
touch stop
wait
"$heddle" top --json >json
check gone_once_it_ends holds 'length == 1 and ours == []'

check bad_interval gives 2 'takes a number' "$heddle" top -i 0
check full_disk gives 1 'cannot write' sh -c '"$0" top >/dev/full' "$heddle"

HEDDLE_CPU_DEVICES=2 HEDDLE_CPU_VRAM=256M "$heddle" list --device cpu --json >json
check list holds '.[0].devices | map([.index, .backend, .sm_version, .memory_size]) ==
	[[0, "cpu", 90, 268435456], [1, "cpu", 90, 268435456]]'
