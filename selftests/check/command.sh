#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What heddle run --check prints and returns. The shells that it runs expand what is in single quotes.
# shellcheck disable=SC2016 source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

bugs=$build/selftests/data/check/bugs
module=$build/selftests/data/check/module
checked=("$heddle" run --check)

# write_kernel BODY [DIRECTIVES]: the body starts on line 5, and has the pointer in %p.
write_kernel() {
	printf '%s\n' ".version 8.0" ".target sm_90" ".address_size 64" \
		".entry k(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p];" "$1" "}" "${2-}" >k.ptx
}
overrun='st.global.u32 [%p+16], 1;'

reports() {
	[ "$(grep -c '^    in kernel' err)" = "$1" ]
}

check "passes a status on" gives 7 "" "${checked[@]}" sh -c 'exit 7'
check "keeps a failure's status" gives 7 "found 1 problem" \
	"${checked[@]}" sh -c '"$0" global_load 1; exit 7' "$bugs"
check "passes a signal on" gives 143 Terminated "${checked[@]}" sh -c 'kill $$'
check "needs a program that exists" gives 127 "cannot run" "${checked[@]}" ./missing
check "refuses a real GPU" gives 2 "needs the software GPU" "${checked[@]}" --device nvidia true
check "overrides HEDDLE_DEVICE" gives 1 out-of-bounds \
	env HEDDLE_DEVICE=nvidia "${checked[@]}" "$bugs" global_load 1
check "hears every process, wherever its output goes" gives 1 "found 2 problems" \
	"${checked[@]}" sh -c '"$0" global_load 1 2>&- & "$0" freed 1 2>/dev/null; wait' "$bugs"
check "is off by default" gives 0 cudaSuccess "$heddle" run --device cpu "$bugs" global_load 1
check "says nothing when off" [ ! -s err ]
check "understands grid barriers and mbarriers" gives 0 "1..2" "${checked[@]}" \
	"$build/selftests/cuda/runtime" a_graph_keeps_a_launch_cooperative bulk_copies_complete_a_barrier

check "finds a bug that all threads have" gives 1 race "${checked[@]}" "$bugs" within_warp 1
check "reports a place once" reports 1
write_kernel "$(for _ in {1..150}; do echo "$overrun"; done)"
check "caps its reports" gives 1 "more than 100 problems" "${checked[@]}" "$module" k.ptx k
check "shows 100" reports 100
check "gives the line of PTX without -lineinfo" grep -q 'at PTX line 5$' err

write_kernel "$overrun
hang: st.volatile.global.u32 [%p], 1; bra hang;"
mkfifo report
timeout 60 "${checked[@]}" "$module" k.ptx k 2>report &
check "reports while a kernel hangs" grep -q out-of-bounds report
kill $!
wait

write_kernel ".loc 1 9 2
$overrun" '.file 1 "a %s%n \"b\" \303\251\033[2J\302\233\377\001_Z1fv.cu", 0, 0'
check "keeps a path as text" gives 1 'at a %s%n "b" é\033[2J\xc2\x9b\xff\001_Z1fv.cu:9' \
	"${checked[@]}" "$module" k.ptx k
write_kernel ".loc 7 9 2, inlined_at
.loc
$overrun" '.file "x"'
check "skips odd line tables" gives 1 "at PTX line 7" "${checked[@]}" "$module" k.ptx k
