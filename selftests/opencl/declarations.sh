#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Call every function that clang's opencl-c.h declares for the features that devices report, and
# look for each among the builtins. As in the compiler, the calls resolve against clang's tables.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

# It sets llvm, defined and features.
# shellcheck source=/dev/null
. "$build/selftests/data/opencl_language"
: "${llvm:?}" "${defined:?}" "${features:?}"

# clang VERSION ARGUMENT...
clang() {
	local enable=-cl-ext=-all macros=() name

	for name in $features; do
		enable+=,+$name
		[[ $1 = CL3.0 && $name = __* ]] && macros+=("-D$name")
	done
	"$llvm/clang" -cc1 -triple nvptx64-nvidia-nvcl -isystem "$llvm/../lib/clang/19/include" \
		-w -x cl "-cl-std=$1" "$enable" "${macros[@]}" "${@:2}"
}

# From a dump of declarations, write a function that calls each.
write_calls() {
	awk -F "'" '
		/^.-FunctionDecl/ && $2 !~ /\.\.\./ && $2 !~ /_depth_t/ {
			name = words[split($1, words, " ")]
			sub(/^[^(]*\(/, "", $2)
			sub(/\)( __attribute__.*)?$/, "", $2)
			count = $2 == "void" ? 0 : split($2, types, ", ")
			parameters = arguments = ""
			for (i = 1; i <= count; i++) {
				parameters = parameters (i > 1 ? ", " : "") types[i] " a" i
				arguments = arguments (i > 1 ? ", " : "") "a" i
			}
			print "void call" NR "(" parameters ") { " name "(" arguments "); }"
		}'
}

all_resolve() {
	# The header declares depth images even where they are errors.
	clang "$1" -ast-dump -include opencl-c.h /dev/null 2>/dev/null | write_calls >calls.cl
	clang "$1" -finclude-default-header -fdeclare-opencl-builtins -disable-llvm-passes \
		-emit-llvm-bc calls.cl -o calls.bc 2>err || return
	# The compiler makes `constant` mean `const global`.
	"$llvm/llvm-nm" -u -j calls.bc | sed 's/U3AS4/U3AS1/' | sort -u >called
	"$llvm/llvm-nm" -U -j "$build/$defined" | sort | comm -23 called - | c++filt >out
	[ "$(wc -l <called)" -gt 5000 ] && [ ! -s out ]
}

check "every builtin of OpenCL C 1.2 is defined" all_resolve CL1.2
check "every builtin of OpenCL C 3.0 is defined" all_resolve CL3.0
