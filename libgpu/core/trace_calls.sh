#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: trace_calls.sh FOLDER OBJECT PROTOTYPES...
# Write a WRAP() for each API call that OBJECT exports: see trace_call.h. PROTOTYPES are what
# gcc -aux-info says of its sources, and the headers in FOLDER declare the types in them.
set -euo pipefail

printf '#include "%s"\n' "$1"/*.h libgpu/core/trace_call.h
readelf --syms --wide "$2" | awk '
	# /* FILE:LINE:NF */ extern TYPE NAME (PARAMETERS); /* (NAMES) ... */
	FILENAME != "-" && match($0, /^[^ ]* [^ ]*:NF \*\/ extern /) {
		line = substr($0, RLENGTH + 1)
		match(line, /[A-Za-z0-9_]+ \(/)
		name = substr(line, RSTART, RLENGTH - 2)
		type[name] = substr(line, 1, RSTART - 1)
		line = substr(line, RSTART + RLENGTH - 1)
		params[name] = substr(line, 1, index(line, ";") - 1)
		match(line, /\/\* \([^)]*/)
		args[name] = substr(line, RSTART + 4, RLENGTH - 4)
	}
	# The other calls that nvcc generates only keep notes.
	FILENAME == "-" && $4 $5 $6 == "FUNCGLOBALDEFAULT" && $8 ~ /^(gpu_|cu|cl|__cudaLaunch|__cudaGetKernel)/ {
		exported[++count] = $8
		place[$8] = $7 " " $2
		if ($8 in type)
			defined[place[$8]] = $8
	}
	END {
		for (i = 1; i <= count; i++) {
			name = exported[i]
			model = name in type ? name : defined[place[name]]  # an alias has no prototype
			if (type[model] ~ /^(void )?$/ || params[model] ~ /\.\.\./)
				continue
			values = args[model]
			gsub(/[A-Za-z0-9_]+/, "CALL_VALUE(&)", values)
			printf "WRAP(%s, %s, %s, (%s), %s)\n", type[model], name, params[model],
				args[model], values
		}
	}' "${@:3}" -
