#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: build.sh KERNEL BUILD [KBUILD-ARGUMENT...]
# Build BUILD/lib/heddle/modules/RELEASE/heddle.ko, with every warning of W=1 an error. KERNEL is
# stable, newest, or a folder that holds lib/modules/RELEASE/build. / means the running kernel.
set -euo pipefail

source=$(realpath "$(dirname "$0")/..")
scripts=${VM_SCRIPTS:-$source/tools/vm}
kernel=$1 build=$(realpath -m "$2")
shift 2

# Debian's newest kernel needs trixie's compiler, and that and the kernel's build tools need trixie's
# C library. Each gives way to a script that starts it with an unpacked copy, so there is no chroot.
use_trixie_compiler() {
	local root program

	root=$("$scripts/debian.sh" --closure trixie compiler gcc-14-x86-64-linux-gnu \
		libelf1t64 libdw1t64 libssl3t64 libxxhash0)
	export PATH=$root/usr/bin:$PATH TRIXIE=$root/usr/lib/x86_64-linux-gnu
	while read -r -d '' program; do
		cmp -s -n 4 "$program" <(printf '\177ELF') || continue
		mv "$program" "$program.real"
		install /dev/stdin "$program" <<-'END'
			#!/bin/sh
			exec "$TRIXIE/ld-linux-x86-64.so.2" --library-path "$TRIXIE" --argv0 "$0" \
				"$(realpath "$0").real" "$@"
		END
	done < <(find "$root"/usr/{bin/x86_64-linux-gnu-*,libexec} "$kernel"/usr/lib/linux-kbuild-* \
		-type f -executable ! -name '*.so*' ! -name '*.real' -print0)
}

kernel=$("$scripts/kernel.sh" "$kernel")
if [ "$kernel" = "$("$scripts/debian.sh" --find trixie-backports kernel)" ]; then
	use_trixie_compiler
fi

# Kbuild cannot work in a path that has a space, or anything else that make or a shell would read.
trees=$build/kmod
unusable='[^-+./_[:alnum:]]'
if [[ $trees$kernel =~ $unusable ]]; then
	trees=$(mktemp -dp /tmp)
	trap 'rm -rf "$trees"' EXIT
	if [[ $kernel =~ $unusable ]]; then
		cp -a "$kernel" "$trees/kernel"
		kernel=$trees/kernel
	fi
fi

# A real machine often keeps older kernels, which the module does not support.
kernels=("$kernel"/lib/modules/*/build)
[ "$kernel" != / ] || kernels=("/lib/modules/$(uname -r)/build")

for headers in "${kernels[@]}"; do
	if [ ! -d "$headers" ]; then
		echo "heddle: there are no kernel headers at $headers" >&2
		exit 1
	fi
	release=$(basename "$(dirname "$headers")")

	# Linux 6.12 leaves objects beside their sources, so each kernel gets a tree of links.
	tree=$trees/$release
	mkdir -p "$tree"
	find "$tree" -xtype l -delete
	cp -rsf "$source"/{Kbuild,kmod,uapi} "$tree"
	printf '  %-6s %s\n' KBUILD "heddle.ko for Linux $release"
	# The module gets no BTF, so it needs no pahole.
	env -u O -u CFLAGS -u MAKEFLAGS make -s -j"${JOBS:-$(nproc)}" -C "$headers" M="$tree" \
		KBUILD_OUTPUT="$(realpath "$headers")" W=1e CONFIG_DEBUG_INFO_BTF_MODULES= \
		PAHOLE_VERSION="\$(CONFIG_PAHOLE_VERSION)" "$@" modules
	mkdir -p "$build/lib/heddle/modules/$release"
	strip --strip-debug -o "$build/lib/heddle/modules/$release/heddle.ko" "$tree/heddle.ko"
done
