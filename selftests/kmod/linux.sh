#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: linux.sh tools | debug
# Print a folder in the cache of tools/vm/debian.sh, making it if need be.
#
#   tools     checkpatch and the kselftest harness, which Debian ships only in the kernel's source
#   debug     a kernel built from debug.config with JOBS jobs, laid out as `heddle vm` expects
set -euo pipefail

here=$(realpath "$(dirname "$0")")
debian=$here/../../tools/vm/debian.sh

keep_tools() {
	tar -xf "$1/usr/src/linux-source-6.12.tar.xz" -C "$1" --strip-components=1 --occurrence \
		linux-source-6.12/scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch} \
		linux-source-6.12/tools/testing/selftests/kselftest{,_harness}.h
	rm -r "${1:?}/usr"
}

unpack_source() {
	tar -xf "$1/usr/src/linux-source-6.12.tar.xz" -C "$1" --strip-components=1 \
		--exclude='*/drivers/gpu/drm/amd/include'
	rm -r "${1:?}/usr/src"
}

# The kernel's own make does nothing when nothing has changed, but takes long to find that out.
build_debug() {
	local release missing

	cd "$1"
	cat "$here/debug.config" "$here/../../kmod/Kconfig" >wanted
	! cmp -s wanted built || return 0
	unset MAKEFLAGS MAKELEVEL O CFLAGS

	# The DRM helpers have no prompt of their own: only a driver's Kconfig can select them.
	cat Kconfig "$here/../../kmod/Kconfig" >Kconfig.heddle
	export KBUILD_KCONFIG=Kconfig.heddle
	make -s tinyconfig >/dev/null
	scripts/kconfig/merge_config.sh -m .config "$here/debug.config" >/dev/null
	make -s olddefconfig
	if missing=$(grep ^CONFIG "$here/debug.config" | grep -vxFf .config); then
		echo "The kernel's configuration dropped: $missing"
		return 1
	fi
	echo "Building a debug kernel in $1"
	make -s -j"${JOBS:-$(nproc)}" bzImage modules

	release=$(cat include/config/kernel.release)
	mkdir -p image/boot "image/lib/modules/$release/kernel"
	cp arch/x86/boot/bzImage "image/boot/vmlinuz-$release"
	cp modules.builtin "image/lib/modules/$release"
	ln -sfnr . "image/lib/modules/$release/build"
	mv wanted built
}

export -f keep_tools unpack_source
case $1 in
tools) FINISH=keep_tools "$debian" bookworm kernel-tools linux-source-6.12 ;;
debug)
	source=$(FINISH=unpack_source "$debian" bookworm kernel-debug linux-source-6.12)
	exec 9>"$source/.lock"
	flock 9
	build_debug "$source" >&2
	echo "$source/image"
	;;
esac
