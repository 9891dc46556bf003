#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# heddle decode, and the variables that capture and print commands.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
program=$build/selftests/data/tools/traced

check_launches() {
	check "$1each_launch" [ "$(grep -c 'QMD at .*: .*loom::add' out)" = 200 ]
	check "$1fields" [ "$(grep -cx ' *QMD_BLOCK_X = 5' out)" = 200 ]
	check "$1parameters" grep -q 600dcafe <(grep -A1 parameters out)
}

HEDDLE_CAPTURE='a capture' HEDDLE_DECODE=1 "$heddle" run "$program" work 2>live
check capture gives 0 'PCAS_ACTION=PCAS_FETCH_AND_SCHEDULE' "$heddle" decode 'a capture'
check_launches ''
check copies grep -Eq 'COPY_LINE_LENGTH +0x00040000' out
check all_is_named [ "$(grep -Ec 'method [0-9]|unknown|not captured' out)" = 0 ]
check live_is_the_same cmp -s live out

HEDDLE_DISABLE=vram-map HEDDLE_CAPTURE=uploads "$heddle" run "$program" work
check inline gives 0 UPLOAD_DATA "$heddle" decode - <uploads
check_launches inline_

HEDDLE_CAPTURE=family "$heddle" run "$program" family
"$heddle" decode family >out
processes=$(grep -o '^pid [0-9]*' out | sort -u | wc -l)
# On a real GPU, a fill is a kernel too.
check children [ "$processes $(grep 'QMD at' out | grep -vc heddle_fill)" = '2 21' ]

echo precious >notes
check other_files_are_refused gives 0 'not a capture' \
	env HEDDLE_CAPTURE=notes "$heddle" run "$program" family
check other_files_are_kept cmp -s notes <(echo precious)
check bad_path gives 0 'cannot capture to no/such' \
	env HEDDLE_CAPTURE=no/such "$heddle" run "$program" family

head -c -3 'a capture' >short
check cut_short gives 1 'cut short' "$heddle" decode short
check cut_short_shows_the_rest grep -q QMD_GRID_X out
{ head -c 4 'a capture' && echo 'noise where a record should be, and more of it' &&
	cat 'a capture'; } >damaged
check damaged gives 1 'a record is damaged' "$heddle" decode damaged
check damaged_shows_what_follows cmp -s out <(echo 'damaged: 51 bytes are skipped' && cat live)
check not_a_capture gives 1 'not a capture' "$heddle" decode notes
check missing gives 1 'No such file' "$heddle" decode missing
check folder gives 1 'Is a directory' "$heddle" decode .
check no_file gives 2 'Usage: heddle decode' "$heddle" decode

# An immediate method, and a header that promises two words where there is one.
printf '\x08\x00\x00\x80\x1b\x00\x02\x20\x01\x00\x00\x41' >raw
check raw gives 1 'SEM_OPERATION=SEM_RELEASE SEM_PAYLOAD_64=1 (unknown bits 0x40000000)' \
	"$heddle" decode --raw raw
check raw_immediate grep -q NON_STALL_INTERRUPT out
check raw_cut_short grep -q '1 words are missing' out

printf '%s\n' 'heddle coredump' $'group 1: pid 9 (\e[2J)' '    0: 0x0000081000000040 running' \
	'commands of channel 1, entry 0' '  words: 20018106' '  words: 00000040' >dump
check dump gives 0 'running: 2 words at 0x1000000040' "$heddle" decode dump
check dump_methods grep -Eq 'COPY_LINE_LENGTH +0x00000040' out
check dump_text_is_text grep -qF '(\x1b[2J)' out
{ printf '\xef\xbb\xbf' && sed 's/$/\r/' dump | head -c -2; } >saved
check dump_as_an_editor_saves_it cmp -s out <("$heddle" decode saved)
