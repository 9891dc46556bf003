#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: kernel.sh [stable | newest | FOLDER]
# Print the folder of a Debian kernel, getting it if need be: Linux 6.12, or Debian's newest.
# It holds boot/vmlinuz-RELEASE and lib/modules/RELEASE, whose build folder builds modules.
set -euo pipefail

debian=$(dirname "$0")/debian.sh
case ${1:-stable} in
stable) suite=bookworm flavour=6.12-amd64 ;;
newest) suite=trixie-backports flavour=amd64 ;;
*)
	[ ! -d "$1" ] || exec realpath -- "$1"
	echo "heddle: there is no kernel called \"$1\": use stable, newest or a folder" >&2
	exit 1
	;;
esac

# Debian splits a kernel over packages whose names hold its version.
parts() {
	local names name

	names=$("$debian" --depends $suite "$1" | sed -n '/^linux-base$/d; /^linux-/p')
	for name in $names; do
		echo "$name"
		parts "$name"
	done
}

# The packages expect to be installed in /.
relocate() {
	local headers release

	cd "$1"
	[ -d lib ] || ln -s usr/lib lib
	headers=$(echo usr/src/linux-headers-*-amd64)
	release=${headers#usr/src/linux-headers-}
	ln -sfnr "$headers" "lib/modules/$release/build"
	ln -sfnr "${headers%-amd64}-common" "lib/modules/$release/source"
	sed -i "s|^include /usr/src/|include \$(dir \$(realpath \$(lastword \$(MAKEFILE_LIST))))../|" \
		"$headers/Makefile"
	if [ ! -e "boot/vmlinuz-$release" ]; then
		mkdir -p boot
		ln -sr "lib/modules/$release/vmlinuz" "boot/vmlinuz-$release"
	fi
}

if ! kernel=$("$debian" --find $suite kernel); then
	packages=$(parts linux-image-$flavour && parts linux-headers-$flavour)
	mapfile -t packages < <(sort -u <<<"$packages")
	export -f relocate
	kernel=$(FINISH=relocate "$debian" $suite kernel "${packages[@]}")
fi
echo "$kernel"
