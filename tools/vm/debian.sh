#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: debian.sh [--closure] SUITE NAME PACKAGE...
#        debian.sh --find SUITE NAME
#        debian.sh --depends SUITE PACKAGE
#
# Unpack Debian packages into the folder SUITE/NAME of the cache, unless it is there, and print
# its path. It needs no privileges, changes nothing on the system, and runs no package's scripts.
# SUITE is a release, such as bookworm, or its backports. --closure adds all that the packages
# depend on. --find fails if the folder is not there. --depends prints the names that a package
# depends on directly.
#
#   FINISH                a command to run on the new folder before it takes its name
#   HEDDLE_VM_CACHE       the cache; by default heddle-vm in the user's cache folder
#   HEDDLE_DEBIAN_MIRROR  holds debian and debian-security; by default Debian's own
set -euo pipefail

mode=unpack
case $1 in --closure | --depends | --find) mode=${1#--} && shift ;; esac
suite=$1 name=$2
shift 2

cache=${HEDDLE_VM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/heddle-vm}
mirror=${HEDDLE_DEBIAN_MIRROR:-http://deb.debian.org}
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
root=$(realpath -m "$cache/$suite")
state=$root/.apt
target=$root/$name

private_apt() {
	local tool=$1
	shift
	"$tool" -qq -c "$state/apt.conf" "$@"
}

configure() {
	local release=${suite%-backports}

	mkdir -p "$state"/{lists/partial,archives/partial,empty}
	touch "$state/status"
	{
		echo "$mirror/debian $release"
		echo "$mirror/debian-security $release-security"
		[ "$suite" = "$release" ] || echo "$mirror/debian $suite"
	} | sed "s|.*|deb [signed-by=$keyring] & main|" >"$state/sources.list"
	# The system's proxy settings stay; its hooks, which act on the system, go.
	cat >"$state/apt.conf" <<-END
		#clear APT::Update;
		#clear APT::Architectures;
		APT { Architecture "amd64"; Install-Recommends "false"; Sandbox::User "$(id -un)"; };
		APT::Default-Release "";
		Acquire { Languages "none"; Retries "3"; };
		Dir { State "$state"; State::Lists "$state/lists"; State::status "$state/status"; };
		Dir { Cache "$state"; Cache::archives "$state/archives"; };
		Dir::Cache { pkgcache "pkgcache.bin"; srcpkgcache ""; };
		Dir::Etc { SourceList "$state/sources.list"; SourceParts "$state/empty"; };
		Dir::Etc { Preferences "$state/preferences"; PreferencesParts "$state/empty"; };
	END
	printf 'Package: *\nPin: release n=%s-backports\nPin-Priority: 500\n' "$release" \
		>"$state/preferences"
}

# Mirrors drop old versions, so lists go stale.
update() {
	if ! command -v apt-get >/dev/null || [ ! -r $keyring ]; then
		echo "heddle: getting $name from Debian needs apt and debian-archive-keyring," \
			"or a copy of another machine's $cache" >&2
		exit 1
	fi
	configure
	if [ -z "$(find "$state" -maxdepth 1 -name updated -mmin -360)" ]; then
		private_apt apt-get update --error-on=any >&2
		touch "$state/updated"
	fi
}

unpack() {
	echo "heddle: getting $name from Debian $suite into $root" >&2
	update
	rm -rf "$target.new" "$state"/archives/*.deb
	if [ "$mode" = closure ]; then
		private_apt apt-get install --download-only -y "$@" >&2
	else
		(cd "$state/archives" && private_apt apt-get download "$@" >&2)
	fi
	for package in "$state"/archives/*.deb; do
		dpkg-deb -x "$package" "$target.new"
		rm "$package"
	done
	("${FINISH:-true}" "$target.new") >&2
	mv "$target.new" "$target"
}

[ "$mode" != find ] || [ -d "$target" ] || exit 1
if [ "$mode" = depends ] || [ ! -d "$target" ]; then
	mkdir -p "$root"
	exec 9>"$root/.lock"
	flock 9
fi
if [ "$mode" = depends ]; then
	update
	private_apt apt-cache depends "$name" | awk '$1 == "Depends:" { print $2 }'
else
	[ -d "$target" ] || unpack "$@"
	echo "$target"
fi
