#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: install.sh install VERSION BUILD FILE...
#        install.sh uninstall
# Copy files of the build tree to the same places under $DESTDIR$PREFIX, with those that they link
# to. A list of all that was installed goes with them, so any checkout can remove any version, and
# an upgrade leaves nothing of the old one.
set -euo pipefail
umask 022

destdir=${DESTDIR:-}
prefix=${PREFIX:?}
prefix=${prefix%/}
list=$destdir$prefix/share/heddle/installed

fail() {
	echo "heddle: $*" >&2
	exit 1
}

# The folders that are Heddle's own go too, once they are empty.
remove_listed() {
	local path

	while IFS= read -r path; do
		rm -f "$destdir$path"
	done <"$list"
	rm "$list"
	for path in "$destdir$prefix"/{include/gpu,lib/cmake/Heddle,{lib,share,share/doc}/heddle}; do
		[ ! -d "$path" ] || find "$path" -type d -empty -delete
	done
}

# put FILE PATH: a new file, so that programs that are running keep the old one.
put() {
	local target=$destdir$2 mode=644

	echo "$2" >>"$list"
	if [ -L "$1" ]; then
		mkdir -p "${target%/*}"
		ln -sfn "$(readlink "$1")" "$target"
	else
		[ ! -x "$1" ] || [[ ${1##*/} = *.so* ]] || mode=755
		install -D -m $mode "$1" "$target"
	fi
}

# put_text PATH <TEXT
put_text() {
	echo "$1" >>"$list"
	install -D -m 644 /dev/stdin "$destdir$1"
}

# For `heddle vm`, which builds the module for its guests' kernel, and for DKMS.
put_module_source() {
	local source=$prefix/lib/heddle/vm/source file

	for file in Kbuild kmod/*.[ch] kmod/build.sh uapi/*.h; do
		put "$file" "$source/$file"
	done
	sed "s/@VERSION@/$version/" tools/install/dkms.conf.in | put_text "$source/dkms.conf"
}

put_all() {
	local file icd=$prefix/lib/heddle/libheddle-opencl.so.1

	for file; do
		find "$file" ! -type d
		[ ! -L "$file" ] || echo "${file%/*}/$(readlink "$file")"
	done | sort -u | while IFS= read -r file; do
		put "$file" "$prefix/${file#"$build"/}"
	done
	put_module_source
	for file in README.md CHANGELOG.md LICENSE docs/* examples/*; do
		[[ -d $file || $file = *.mk ]] || put "$file" "$prefix/share/doc/heddle/$file"
	done
	[ ! -e "$destdir$icd" ] || put_text "$SYSCONFDIR/OpenCL/vendors/heddle.icd" <<<"$icd"
}

[[ $PREFIX = /* && $SYSCONFDIR = /* ]] || fail "PREFIX and SYSCONFDIR must be absolute paths"
if [ "$1" = install ]; then
	version=$2 build=$3
	[[ $prefix != *[:$'\n']* ]] || fail "the dynamic linker cannot use a PREFIX with a colon"
	[ ! -f "$list" ] || remove_listed
	mkdir -p "${list%/*}" || fail "cannot write in $destdir$PREFIX: use sudo, or another PREFIX"
	put_all "${@:4}"
	echo "Installed Heddle $version in $destdir$PREFIX"
else
	[ -f "$list" ] || fail "\`make install\` has put nothing in $destdir$PREFIX"
	remove_listed
fi
[ -n "$destdir" ] || [ "$(id -u)" != 0 ] || PATH=$PATH:/sbin ldconfig
