/* SPDX-License-Identifier: MIT */
/*
 * What libFuzzer's targets share. Each file in targets/ is one program, and defines the two
 * functions below. A failed CHECK() is a finding, as is whatever a sanitizer reports.
 */
#ifndef SELFTESTS_FUZZ_FUZZ_H
#define SELFTESTS_FUZZ_FUZZ_H

#include "libgpu/util/util.h"
#include "selftests/harness.h"

void fuzz_one(const u8 *data, size_t size);
/* Give the inputs to start from, with the calls below. */
void fuzz_seeds(void);

void fuzz_add_seed(const void *data, size_t size);
/* Each file in the build's selftests/data that matches @pattern. There must be one. */
void fuzz_add_files(const char *pattern);

#endif
