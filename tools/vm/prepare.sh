#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: prepare.sh KERNEL MODULE
# Get all that a guest needs, and print four paths, each ended by a NUL: QEMU's root, the kernel's
# image, an initramfs, and the module. MODULE is a file, "default" or "none".
# With all of it in the cache, this needs no network.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
kernel=$1 module=$2

fail() {
	echo "heddle vm: $*" >&2
	exit 1
}

qemu=$("$here/debian.sh" --closure trixie-backports qemu qemu-system-x86 cpio xz-utils)
kernel=$("$here/kernel.sh" "$kernel")
images=("$kernel"/boot/vmlinuz-*)
image=${images[0]}
[ -f "$image" ] || fail "$kernel has no boot/vmlinuz-RELEASE"
release=${image##*/vmlinuz-}

# The programs that came with QEMU are newer than this system's C library.
tool() {
	local libraries=$qemu/usr/lib/x86_64-linux-gnu

	"$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$qemu/usr/bin/$1" "${@:2}"
}

# In a build tree, the source is a link to the checkout. An installed tree has a copy, and is not
# ours to write in.
find_module() {
	local build source=$here/source

	build=$(realpath "$here/../../..")
	if [ -d "$source" ] && [ ! -L "$source" ]; then
		build=${qemu%/*/*}/modules/$(cat "$source"/{kmod,uapi}/* | cksum | tr ' ' -)
	fi
	module=$build/lib/heddle/modules/$release/heddle.ko
	if [ ! -f "$module" ] && [ -f "$source/Kbuild" ]; then
		VM_SCRIPTS=$here flock "$qemu" "$(realpath "$source")/kmod/build.sh" "$kernel" "$build" >&2
	fi
}

needs_of() {
	LC_ALL=C grep -azo '^depends=.*' "$1" | tr ',\0' '  ' | cut -d= -f2
}

# Unpack a module and those that it needs, numbered in the order to load them.
add_module() {
	local name=${1//-/_} file need

	[ -z "${added[$name]:-}" ] || return 0
	added[$name]=1
	file=$(find "$kernel/lib/modules/$release/" -name "${name//_/[_-]}.ko*" -print -quit)
	[ -n "$file" ] || return 0 # built in
	tool xz -dcf "$file" >"$scratch/$name"
	for need in $(needs_of "$scratch/$name"); do
		add_module "$need"
	done
	mv "$scratch/$name" "$scratch/root/$((++order))-$name.ko"
}

make_initramfs() {
	local name order=100
	local -A added

	mkdir -p "${initramfs%/*}"
	scratch=$(mktemp -d "$initramfs.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
	mkdir "$scratch/root"
	cp "$here/init" "$scratch/root"
	for name in $drivers; do
		add_module "$name"
	done
	(cd "$scratch/root" && find . -type f | tool cpio -o --quiet -H newc -R 0:0) >"$scratch/cpio"
	mv "$scratch/cpio" "$initramfs"
	find "${initramfs%/*}" -maxdepth 1 -type f -atime +30 -delete
}

drivers="virtio_pci virtio_console 9pnet_virtio 9p overlay"
[ "$module" != default ] || find_module
if [ "$module" = none ]; then
	module=
else
	[ -f "$module" ] || fail "there is no module for Linux $release at $module"
	module=$(realpath "$module")
	drivers+=" $(needs_of "$module")"
fi

key=$({ echo "$drivers" && cat "$0" "$here/init" "$image"; } | cksum | tr ' ' -)
initramfs=${qemu%/*/*}/initramfs/$release-$key
[ -f "$initramfs" ] || make_initramfs
printf '%s\0' "$qemu" "$image" "$initramfs" "$module"
