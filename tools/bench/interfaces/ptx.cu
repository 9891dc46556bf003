// SPDX-License-Identifier: MIT
/* Built with no machine code, so that the driver has to compile it or find it in its cache. */
#include "tools/bench/interfaces/kernels.h"

extern "C" __global__ void advance_ptx(KERNEL_PARAMETERS)
{
	*out = *out * a + b;
}
