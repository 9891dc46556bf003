#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# make install, make uninstall and make deb, and programs built against what they give.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
source=$(realpath "$build/lib/heddle/vm/source")
if [ ! -f "$source/Makefile" ]; then
	echo "ok $((++count)) install # SKIP the build has been moved from its checkout"
	exit
fi
unset MAKEFLAGS PREFIX DESTDIR SYSCONFDIR

# With -o, nothing is built.
run_make() {
	make -s -C "$source" -o all O="$(realpath --relative-base="$source" "$build")" "$@"
}
files() {
	find "$1" ! -type d -printf '%P\n' | sort
}

stage=$PWD/stage
mkdir -p stage/usr/lib
echo theirs >stage/usr/lib/libcuda.so.1
check install gives 0 "in $stage/usr" run_make install DESTDIR="$stage" PREFIX=/usr
check nvidias_names_are_private cmp -s <(echo usr/lib/libcuda.so.1) \
	<(files stage | grep -E '/lib(cuda|OpenCL)[^/]*$' | grep -v ^usr/lib/heddle/)
check nvidias_library_is_kept grep -qx theirs stage/usr/lib/libcuda.so.1
check icd grep -qx /usr/lib/heddle/libheddle-opencl.so.1 stage/etc/OpenCL/vendors/heddle.icd
check links_lead_somewhere [ -z "$(find stage -xtype l)" ]
check only_the_owner_writes [ -z "$(find stage/usr/*/ -type f -perm /022 ! -name libcuda.so.1)" ]
echo /usr/lib/heddle/dropped >>stage/usr/share/heddle/installed
touch stage/usr/lib/heddle/dropped
check upgrade gives 0 '' run_make install DESTDIR="$stage" PREFIX=/usr
check upgrade_leaves_nothing_old [ ! -e stage/usr/lib/heddle/dropped ]
cp -a stage/usr moved
check uninstall gives 0 '' run_make uninstall DESTDIR="$stage" PREFIX=/usr
check uninstall_leaves_only_others [ "$(files stage)" = usr/lib/libcuda.so.1 ]
check uninstall_twice gives 2 'has put nothing' run_make uninstall DESTDIR="$stage" PREFIX=/usr
ln -s "$build" "$scratch/j.soto"
check build_named_like_a_library gives 0 '' \
	run_make install O="$scratch/j.soto" DESTDIR="$stage" PREFIX=/usr
check its_programs_can_run [ -x stage/usr/bin/heddle ]
check relative_prefix gives 2 'absolute' run_make install DESTDIR="$stage" PREFIX=usr

prefix=$PWD/moved
examples=$prefix/share/doc/heddle/examples
check cuda_program gives 0 '' moved/bin/heddle run "$build/examples/vector_sum"
# pkg-config escapes the spaces, for a shell to read.
eval "flags=($(PKG_CONFIG_PATH=moved/lib/pkgconfig pkg-config --cflags --libs libgpu))"
# shellcheck disable=SC2154
check pkg_config gives 0 '' cc -o native "$examples/native.c" "${flags[@]}"
check c_program gives 0 '' moved/bin/heddle run ./native
check calls_have_versions [ -z "$(nm -D --defined-only moved/lib/libgpu.so.1 | grep -v LIBGPU_)" ]
nm -u native | sed -n 's/.* \(gpu_.*\)@.*/void \1(void) {}/p' |
	cc -shared -Wl,-soname=libgpu.so.1 -o unversioned.so -xc -
cc -o old "$examples/native.c" -Imoved/include unversioned.so
check program_from_before_versions gives 0 '' env LD_LIBRARY_PATH=moved/lib ./old

# What DKMS and `heddle vm` build. The kernel's own headers are left for it to name as missing.
module=moved/lib/heddle/vm/source
cc -M -MG -nostdinc -I$module $module/kmod/*.c 2>err | tr ' ' '\n' >out
check module_source_is_whole [ "$(grep -E '^(moved|uapi|kmod)/' out | cut -d/ -f1 | sort -u)" = moved ]
check dkms_passes_over_old_kernels [ "$(printf '%s.0\n' 5.15 6.1 6.2 6.11 6.12 6.20 7.0 |
	grep -E "$(sed -n "s/^BUILD_EXCLUSIVE_KERNEL='\(.*\)'/\1/p" $module/dkms.conf)" | xargs)" = \
	'6.12.0 6.20.0 7.0.0' ]

mkdir project
cat >project/CMakeLists.txt <<-'END'
	cmake_minimum_required(VERSION 4.4)
	project(test C)
	find_package(Heddle 0.1 REQUIRED)
	add_executable(native "${EXAMPLES}/native.c")
	target_link_libraries(native Heddle::gpu Heddle::cudart)
	add_custom_target(run Heddle::heddle run $<TARGET_FILE:native> VERBATIM)
END
check cmake gives 0 '' cmake -S project -B project -DCMAKE_PREFIX_PATH="$prefix" -DEXAMPLES="$examples"
check cmake_program gives 0 '' cmake --build project --target native run

# documents PAGE PATTERN COMMAND...: whether the page has each word that its help lists.
documents() {
	groff -man -ww -Tascii -P-cbou -rHY=0 "moved/share/man/man1/$1.1" >out 2>err &&
		"${@:3}" --help | grep -oE -- "$2" | while read -r word; do
			grep -qF -- "$word" out || echo "$word is missing"
		done >>err
	[ ! -s err ]
}
check manual_has_commands documents heddle '^  [a-z]+' "$heddle"
check manual_has_options documents heddle-firmware '--[a-z-]+' "$build/bin/heddle-firmware"

check deb gives 0 '' run_make deb SETUP=true DEB_FOLDER="$PWD/deb" DPKG_DEB_COMPRESSOR_TYPE=none
for package in libgpu1 heddle-cuda heddle; do
	dpkg-deb -x deb/"$package"_*.deb for-a-gpu
	dpkg-deb -f deb/"$package"_*.deb Depends Recommends
done >needs
check a_gpu_needs_no_llvm [ "$(grep -Eic 'llvm|clang|heddle-(cpu|opencl)' needs)" = 0 ]
check missing_software_gpu gives 1 'install the package heddle-cpu' \
	for-a-gpu/usr/bin/heddle run --device cpu "$build/examples/vector_sum"
dpkg-deb -x deb/heddle-cpu_*.deb for-a-gpu
check packages_run gives 0 '' for-a-gpu/usr/bin/heddle run "$build/examples/vector_sum"

# The compiler's libstdc++ and libgcc are newer than Debian's, and its users need not have them.
dpkg-deb -x deb/heddle-opencl_*.deb for-a-gpu
LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu:for-a-gpu/usr/lib/heddle \
	find for-a-gpu/usr/{bin,lib} -type f -exec ldd -r {} + >out 2>&1
check debians_libraries_suffice [ "$(grep -Ec 'not found|undefined symbol' out)" = 0 ]
find for-a-gpu -type f -exec chrpath -k {} + 2>/dev/null | sed -n 's/.*PATH=//p' | tr : '\n' >out
check no_path_of_the_builder [ "$(grep ^/ out | sort -u)" = /usr/local/cuda/lib64 ]
