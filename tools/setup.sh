#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: setup.sh [--toolkit FOLDER] [--headers-12 FOLDER] PACKAGE...
# Install those of the named Debian packages that are missing, and, unless the FOLDERs have them
# already, as much of the CUDA toolkit as Heddle needs and the headers of CUDA 12's runtime, from
# NVIDIA's own packages on PyPI.
set -eu

toolkit_packages=(
	nvidia-cuda-cccl==13.3.5.0.6
	nvidia-cuda-crt==13.5.79
	nvidia-cuda-nvcc==13.5.79.post1
	nvidia-cuda-profiler-api==13.5.76
	nvidia-cuda-runtime==13.5.76
	nvidia-nvjitlink==13.5.79
	nvidia-nvvm==13.5.79
)
header_packages=(
	nvidia-cuda-nvcc-cu12==12.9.86
	nvidia-cuda-runtime-cu12==12.9.79
)

install_packages() {
	local package state missing=() as_root=()
	for package in "$@"; do
		state=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) || true
		[ "$state" = installed ] || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	[ "$(id -u)" = 0 ] || as_root=(sudo)
	echo "Installing ${missing[*]}"
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
		-o DPkg::Lock::Timeout=600 --no-install-recommends "${missing[@]}" >/dev/null
}

# download FOLDER WHEEL...: unpack them into $draft. FOLDER itself is to appear only when it is
# whole, so a download that was cut short is just done again.
download() {
	python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip ca-certificates
	mkdir -p "$(dirname "$1")"
	draft=$(mktemp -d "$1.XXXXXX")
	trap 'rm -rf "$draft"' EXIT
	PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check \
		--no-deps --no-compile --only-binary :all: --target "$draft" "${@:2}"
}

install_toolkit() {
	local toolkit=$1 tree
	echo "Installing CUDA 13.5 into $toolkit"
	download "$toolkit" "${toolkit_packages[@]}"

	# Wheels hold no links, and nvcc looks for these two.
	tree=$draft/nvidia/cu13
	ln -s lib "$tree/lib64"
	ln -s libcudart.so.13 "$tree/lib/libcudart.so"
	echo "${toolkit_packages[*]}" >"$tree/packages"
	rm -rf "$toolkit"
	mv -T "$tree" "$toolkit"
	rm -rf "$draft"
}

install_headers() {
	echo "Installing CUDA 12.9's headers into $1"
	download "$1" "${header_packages[@]}"
	mkdir "$draft/tree"
	cp -r "$draft"/nvidia/cuda_{nvcc,runtime}/include "$draft/tree"
	mv -T "$draft/tree" "$1"
}

# A link is the user's own choice. A folder may be from an earlier version of this script.
has_toolkit() {
	[ -L "$1" ] || grep -sqxF "${toolkit_packages[*]}" "$1/packages"
}

toolkit='' headers=''
if [ "${1:-}" = --toolkit ]; then
	toolkit=$2
	shift 2
fi
if [ "${1:-}" = --headers-12 ]; then
	headers=$2
	shift 2
fi
install_packages "$@"
if [ -n "$toolkit" ] && ! has_toolkit "$toolkit"; then
	install_toolkit "$toolkit"
fi
if [ -n "$headers" ] && [ ! -d "$headers/include" ]; then
	install_headers "$headers"
fi
