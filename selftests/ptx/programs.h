/* SPDX-License-Identifier: MIT */
/* Random kernels, each made from a seed. */
#ifndef SELFTESTS_PTX_PROGRAMS_H
#define SELFTESTS_PTX_PROGRAMS_H

#include "libgpu/util/util.h"

#define PROGRAM_COUNT 96
#define PROGRAM_NAME "random kernel %u"

/* The kernel's PTX, for the caller to free. */
char *program_text(unsigned int seed);
/* Run it, and give the digest of all that it wrote. */
u64 program_run(unsigned int seed);

#endif
