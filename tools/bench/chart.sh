#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: chart.sh <docs/performance.md >docs/performance.svg
# Draw the ratios of the page's first table, on a logarithmic scale.
set -eu

awk -F' *[|] *' '
function x(ratio) { return 190 + 150 * log(ratio) / log(10) }
BEGIN { count = 0 }
/^## / && count { exit }
NF == 8 && $2 ~ /^`/ { gsub(/`/, "", $2); name[count] = $2; ratio[count++] = $6 + 0 }
END {
	height = 18 * count + 60
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"740\" height=\"%d\"", height
	print " font-family=\"sans-serif\" font-size=\"12\">"
	print "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>"
	print "<text x=\"190\" y=\"18\">Times as good as NVIDIA&apos;s stack</text>"
	for (tick = 1; tick <= 1000; tick *= 10) {
		printf "<path d=\"M%d 28V%d\" stroke=\"#ccc\"/>", x(tick), height - 24
		printf "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%dx</text>\n", x(tick), height - 8, tick
	}
	for (i = 0; i < count; i++) {
		y = 40 + 18 * i
		printf "<text x=\"170\" y=\"%d\" text-anchor=\"end\">%s</text>", y + 4, name[i]
		printf "<path d=\"M190 %dH%.1f\" stroke=\"#36a\" stroke-width=\"12\"/>", y, x(ratio[i])
		printf "<text x=\"%d\" y=\"%d\">%gx</text>\n", x(ratio[i]) + 6, y + 4, ratio[i]
	}
	print "</svg>"
}'
