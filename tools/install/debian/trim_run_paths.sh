#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: trim_run_paths.sh FILE...
# Take the builder's folders out of these files' run paths. A compiler that is not the system's may
# add its own, and on another machine that folder can be anyone's.
set -euo pipefail

for file; do
	paths=$(chrpath --list "$file" 2>/dev/null) || continue
	kept=$(tr : '\n' <<<"${paths##*PATH=}" | sed -n '/^[$]ORIGIN/p; \,^/usr/local/cuda/,p' | paste -sd:)
	if [ -n "$kept" ]; then
		chrpath --replace "$kept" "$file" >/dev/null
	else
		chrpath --delete "$file"
	fi
done
