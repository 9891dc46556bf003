/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_PTX_DEVICE_H
#define SELFTESTS_PTX_DEVICE_H

#include "libgpu/util/util.h"

#define PTX_HEADER ".version 8.7\n.target sm_90\n.address_size 64\n"

/* A module whose kernel is test(input, output). The output starts as zeros. */
struct job {
	const char *ptx;
	unsigned int blocks, block[2];
	const void *input;
	void *output;
	size_t input_size, output_size;
};

/* Run a job on the first device. Any error fails the test, and names @label. */
void job_run(const struct job *job, const char *label);

/* Extend a digest, which starts as 0, by one value. */
static inline u64 digest_add(u64 digest, u64 value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15 + 1;
	return digest ^ digest >> 29;
}

static inline u64 digest_text(const char *text)
{
	u64 digest = 0;

	while (*text)
		digest = digest_add(digest, *text++);
	return digest;
}

#endif
