#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Usage: dispatch.sh OBJECT
# Write the table through which the ICD loader reaches each call that OBJECT defines.
set -euo pipefail

echo '#include "libgpu/opencl/opencl.h"'
echo 'const cl_icd_dispatch dispatch_table = {'
nm --defined-only --extern-only --format=just-symbols "$1" |
	sed -En '/^clIcd/d; s/^cl[A-Z]\w+$/\t.& = &,/p'
echo '};'
