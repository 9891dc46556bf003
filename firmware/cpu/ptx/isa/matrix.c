// SPDX-License-Identifier: MIT
#include "firmware/cpu/ptx/lower.h"

const struct ptx_op ptx_matrix_ops[] = { { 0 } };
