#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# heddle trace, and the log of calls. jq and the children expand what is in single quotes here.
# shellcheck disable=SC2016 source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
program=$build/selftests/data/tools/traced

# holds FILTER: whether it is true of the events in trace.json.
holds() {
	jq -e 'def of($kind): map(select(.cat == $kind));
		def named($name): map(select(.name == $name));
		def one($name): named($name) | if length == 1 then .[0] else error($name) end;
		def work: map(select(.flow_in));
		def ends: .ts + .dur;
		def adds: named("void loom::add<3>(int*)");
		.traceEvents | '"$1" trace.json >out 2>err
}

check_work() {
	check "$1summary" gives 0 'void loom::add<3>(int*)' "$heddle" trace -- "$program" work
	check "$1summary_counts" grep -Eq ' 200 .* void loom::add' err
	check "$1every_launch" holds 'adds | length == 200 and all(.args.grid == "2 x 1 x 1" and
		.args.block == "5 x 1 x 1" and .args.finished != false)'
	check "$1plain_names_stay" holds 'one("f").cat == "kernel"'
	check "$1kernel_time" holds 'one("loom::linger(unsigned long long)").dur >= 19900'
	check "$1callback_time" holds 'one("[host function]").dur >= 5000'
	check "$1a_track_per_stream" holds 'one("f").tid as $tid | (adds | all(.tid != $tid)) and
		(named("thread_name") | any(.tid == $tid and (.args.name | test("stream"))))'
	check "$1stream_order" holds 'one("f").tid as $tid | map(select(.tid == $tid and .ph == "X")) |
		sort_by(.ts) | map([.name[0:12], .args.bytes]) == [["[copy to dev", 1048576],
		["loom::linger", null], ["f", null], ["[copy within", 524288],
		["[copy to hos", 262144], ["[host functi", null]]'
	check "$1no_overlap_in_a_stream" holds 'work | group_by(.tid) | all(sort_by(.ts) |
		[.[:-1], .[1:]] | transpose | all((.[0] | ends) <= .[1].ts + 0.0005))'
	check "$1arrows_lead_from_earlier_calls" holds '(of("call") | INDEX(.bind_id)) as $calls |
		(work | length > 215 and all(.ts >= $calls[.bind_id].ts)) and
		(adds | all($calls[.bind_id].name == "__cudaLaunchKernel")) and
		(adds | map(.bind_id) | unique | length == 200)'
	check "$1work_ends_before_its_wait" holds '(named("cudaMemcpy")[0] | ends) >= (adds[-1] | ends)'
	check "$1small_copies" holds '(named("cudaMemcpy") | INDEX(.bind_id)) as $calls |
		named("[copy to host]") | map(select($calls[.bind_id] and .args.bytes == 4)) | length == 12'
}

HEDDLE_DISABLE=vram-map check_work inline_
check_work ''
check fill holds 'named("[fill]") | any(.args.bytes == 1048576)'
check results holds 'one("cudaSetDevice").args.result == 101'
check only_the_programs_calls holds 'of("call") | all(.name | test("^(__)?cuda"))'
check polling_is_merged holds 'named("cudaStreamQuery") | any(.args.calls > 10)'

check kernels_still_overlap gives 0 '' "$heddle" trace "$program" overlap
check and_are_shown_so holds 'of("kernel") | length == 2 and (map(.ts) | max) < (map(ends) | min)'

check staged gives 0 '' "$heddle" trace "$program" staged
check staged_bytes_have_arrows holds '[work | named("[copy to device]", "[copy to host]") |
	map(.args.bytes) | add] == [4 * 1048576, 5 * 1048576]'
check staged_copies_stay_on_their_stream holds 'of("copy") | map(.tid) | unique | length == 1'

check children gives 0 '' "$heddle" trace sh -c 'cd / && "$0" family && "$0" family' "$program"
check each_child_is_apart holds 'adds | group_by(.pid) | map(length) | sort == [1, 1, 20, 20]'

check killed gives 137 Killed "$heddle" trace "$program" crash
check killed_loses_nothing holds 'adds | map(select(.args.finished != false)) | length == 7'
check fault gives 0 'f  (and 1 not seen to finish)' "$heddle" trace "$program" fault
check fault_is_shown holds 'one("f").args.finished == false'
check unfinished_work_is_visible holds '(one("f") | ends) >= (of("call") | map(ends) | max) - 0.001'

check many gives 0 ' 30000 ' "$heddle" trace -o /dev/null "$program" many
check full_buffer gives 0 'see --buffer' "$heddle" trace --buffer 1 "$program" many
check full_buffer_keeps_the_start holds 'adds | length > 1000 and length < 30000'

check native gives 0 '' "$heddle" trace "$build/selftests/api/launch" >/dev/null
check native_calls holds 'named("gpu_launch") | any(.flow_out)'
check driver gives 0 '' "$heddle" trace "$build/selftests/cuda/driver" >/dev/null
check driver_calls holds 'named("cuLaunchKernel") | any(.flow_out)'

odd=$'q"\\\n\e[2J\xff\xc3\xa9'
cp "$program" "$odd"
check odd_name gives 137 '' "$heddle" trace "./$odd" crash
check odd_name_is_text holds 'named("process_name")[0].args.name == "q\"\\\n\u001b[2J\\xffé"'
# No compiler would accept such a kernel, so its name is changed where it was recorded.
check odd_kernel gives 0 'q"\\x0a\x1b[2J\xffé' "$heddle" trace --buffer 1 sh -c '"$0" crash
	at=$(grep -abo _ZN4loom3add "$HEDDLE_TRACE" | cut -d: -f1)
	printf %s "$1" | dd of="$HEDDLE_TRACE" bs=1 seek="$at" conv=notrunc' "$program" "$odd"
check odd_kernel_is_text holds 'of("kernel")[0].name | startswith("q\"\\\n\u001b[2J\\xffé")'

check status gives 42 'No kernel or copy' "$heddle" trace sh -c 'exit 42'
check empty_trace holds '. == []'
"$heddle" trace -o - echo text >trace.json 2>log
check to_stdout holds '. == []'
check programs_output_is_apart grep -qx text log
echo kept >trace.json
check missing_program gives 127 'cannot run' "$heddle" trace ./missing
check old_trace_is_kept grep -qx kept trace.json
check bad_path gives 125 'cannot write no/such' "$heddle" trace -o no/such touch ran
check bad_path_wastes_no_run [ ! -e ran ]
check full_disk gives 125 'cannot write' "$heddle" trace -o /dev/full true
check closed_output gives 125 'cannot write -' sh -c '"$0" trace -o - true >&-' "$heddle"
HEDDLE_LOG_CALLS=1 "$heddle" trace "$program" work 2>&-
check closed_errors_lose_nothing holds 'adds | length == 200'
mkfifo unread
# shellcheck disable=SC2094 # the reader is there only so that the pipe can be opened
"$heddle" trace "$program" crash 3<>unread 2>unread 3>&-
check closed_pipe_loses_nothing holds 'adds | length >= 7'
check bad_size gives 2 'from 1 to' "$heddle" trace --buffer lots true
check signals_reach_the_program gives 7 '' \
	"$heddle" trace sh -c 'trap "exit 7" TERM; kill $PPID; while :; do sleep 0.1; done'
check damage_is_survived gives 0 '' "$heddle" trace sh -c '"$0" work &&
	for at in 4200 4300 4390 8300 12400 20000 80000; do
		printf "\377\3\0\177%s" $at$at$at | dd of="$HEDDLE_TRACE" bs=1 seek=$at conv=notrunc
	done' "$program"
check damage_leaves_json holds 'length > 0'
check a_stale_variable gives 0 'is not traced' env HEDDLE_TRACE=log "$heddle" run "$program" family

HEDDLE_LOG_CALLS=1 "$heddle" run "$program" work 2>log
check log_has_arguments grep -Eq '^heddle\[[0-9]+\]: cudaMalloc\(.*size=2097152\) = 0$' log
check log_has_results grep -qF 'cudaSetDevice(device=-7) = 101' log
check log_has_each_launch [ "$(grep -cF 'grid={2, 1, 1}, block={5, 1, 1}' log)" = 200 ]
