#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# trace, top and decode on heddle.ko. The guest's shell and jq expand what is in single quotes here.
# shellcheck disable=SC2016 source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

"$heddle" vm --device cpu --strict -- bash -c '
	exec 3>&1 >&2
	mkdir /tmp/results && cd /tmp/results || exit
	"$0" trace "$1" work
	ls /sys/kernel/tracing/instances >instances
	# Another user may not be allowed into the folders above the build.
	mkdir /tmp/build && mount --bind "${0%/bin/*}" /tmp/build
	setpriv --reuid=65534 /tmp/build/bin/heddle trace -o /dev/null true 2>unprivileged
	mkfifo ../started
	"$1" busy >../started &
	read -r <../started
	"$0" top --json -i 0.5 -n 2 >top.json
	touch stop
	wait
	"$1" fault
	cat /sys/class/drm/renderD128/device/devcoredump/data >dump
	tar -c . >&3' "$heddle" "$build/selftests/data/tools/traced" >results.tar 2>err
check runs [ $? = 0 ]
tar -xf results.tar

holds() {
	jq -es "$2" "$1" >out
}

check kernels holds trace.json '[.[0].traceEvents[] | select(.cat == "kernel" and .flow_in and
	.args.finished != false)] | length == 202'
check submissions_lie_in_calls holds trace.json '.[0].traceEvents |
	map(select(.name == "cudaMemset"))[0] as $call | any(.name == "heddle_submit" and
	.tid == $call.tid and .ts >= $call.ts - 1 and .ts <= $call.ts + $call.dur and .args.entries)'
check completions holds trace.json '.[0].traceEvents | any(.name == "heddle_complete")'
check no_instance_is_left cmp -s instances /dev/null
check no_privilege_is_needed grep -q 'No kernel or copy' unprivileged
check top holds top.json '[.[].devices[0] | select(.backend == "drm").processes[] |
	select(.command == "traced" and .memory_used >= 66 * 1048576 and .host_memory_used > 0)] |
	length == 2 and any(.busy > 0)'
check dump gives 0 'fault: address' "$heddle" decode dump
check dump_methods grep -q PCAS_FETCH_AND_SCHEDULE out
check dump_fields grep -qx ' *QMD_GRID_X = 3' out
check dump_parameters grep -q 0badc0de <(grep -A1 parameters out)
