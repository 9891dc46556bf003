#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: support.sh DRIVER_STUBS LIBCUDA RUNTIME_STUBS LIBCUDART
# Write docs/cuda-calls.md from what the libraries export, their stubs, and partly.txt.
# shellcheck disable=SC2016 # the backquotes are for Markdown
set -euo pipefail
export LC_ALL=C
partly=$(dirname "$0")/partly.txt

# A call's versions and its per-thread twin go by one name.
plain() {
	sed -E 's/@.*//; s/_pt(ds|sz)$//; s/_v[0-9]+$//' | sort -u
}

words() {
	sed 's/.*/`&`/' | paste -sd' ' | fold -sw 100 | sed 's/ $//'
}

# section TITLE STUBS LIBRARY
section() {
	local exported stubs defined limited

	exported=$(nm -D --defined-only --format=just-symbols "$3" | grep -E '^cu(da)?[A-Z]' | grep -v Heddle | sort)
	stubs=$(sed -En 's/^UNSUPPORTED\((\w+),.*/\1/p' "$2" | sort)
	defined=$(comm -23 <(cut -d@ -f1 <<<"$exported" | sort) <(echo "$stubs") | plain)
	limited=$(cut -d: -f1 "$partly" | tr ' ' '\n' | sort -u | comm -12 - <(echo "$defined"))

	printf '\n## %s\n\n### Works\n\n' "$1"
	comm -23 <(echo "$defined") <(echo "$limited") | words
	printf '\n### Works in part\n\n| Calls | Limit |\n|---|---|\n'
	while IFS=: read -r names limit; do
		names=$(tr ' ' '\n' <<<"$names" | { grep -Fxf <(echo "$limited") || true; })
		[ -z "$names" ] || printf '| %s |%s |\n' "$(words <<<"$names" | paste -sd' ')" "$limit"
	done <"$partly"
	printf '\n### Not supported\n\n'
	plain <<<"$stubs" | comm -23 - <(echo "$defined") | words
}

cat <<'END'
# CUDA calls

What each documented call does on Heddle. A name also stands for its `_v2` and per-thread forms,
though not for forms from before CUDA 3.2. A call that is not supported returns that error.

`make cuda-calls` writes this page from the built libraries and `libgpu/cuda/partly.txt`.
END
section 'Runtime API' "$3" "$4"
section 'Driver API' "$1" "$2"
