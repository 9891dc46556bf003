#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# `heddle vm` as a user meets it. The guest's shell expands what is in single quotes here.
# shellcheck disable=SC2016
set -u

# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

head -c 1000000 /dev/urandom >in
echo host >file
words=("two words" "it's \"quoted\"" '$HOME *' "" $'a\nb' --device)
"$heddle" vm --device cpu --devices 2 --strict -- bash -c '
	cat
	exec >&2
	printf "%q\n" "$@"
	echo "in $PWD with $(cat file)"
	echo guest >file
	touch /usr/written 2>/dev/null || echo read-only
	"$0" list
	for slot in /sys/bus/pci/drivers/heddle/0*; do echo "${slot##*/}" >"$slot/driver/unbind"; done
	"$0" list
	exit 42' "$heddle" "${words[@]}" <in >out 2>err
check status [ $? = 42 ]
mv out copy
check input_and_output cmp -s in copy
check arguments cmp -s <(printf '%q\n' "${words[@]}") <(head -n ${#words[@]} err)
check same_folder grep -qxF "in $PWD with host" err
check files_are_read_only grep -qx read-only err
check writes_to_tmp_stay_in_the_guest grep -qx host file
check two_devices_on_pci [ "$(grep -c 'PCI class *120000' err)" = 2 ]
check no_module_is_an_error grep -q 'load heddle.ko' err

# A folder here does not hide the kernel of the same name.
mkdir stable
check a_kernel_warning_fails gives 125 'WARNING: a test' \
	"$heddle" vm --devices 0 --strict --bare -- sh -c 'echo "<4>WARNING: a test" >/dev/kmsg'
check closed_input_and_a_hidden_folder gives 125 "cannot enter /proc/$$/fd" \
	env -C "/proc/$$/fd" "$heddle" vm --devices 0 --bare -- true <&-
check need_one_line [ "$(wc -l <err)" = 1 ]
check a_bad_device_is_named gives 125 '"nothing"' "$heddle" vm --device nothing -- true

# With job control, as in a terminal, the job does not ignore SIGINT.
mkfifo started
set -m
"$heddle" vm --device cpu -- sh -c 'echo; exec sleep 1000' </dev/null >started 2>err &
set +m
read -r <started
read -ra children <"/proc/$!/task/$!/children"
kill -INT -- -$!
wait $!
check interrupt_ends_it [ $? = 130 ]
left=0
for child in "${children[@]}"; do
	[ ! -e "/proc/$child" ] || left=$((left + 1))
done
check and_leaves_nothing [ "${#children[@]} $left" = "2 0" ]
