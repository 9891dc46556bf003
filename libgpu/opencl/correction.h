/* SPDX-License-Identifier: MIT */
/* The corrections of the kernel ABI: see binary.h. This is both C and OpenCL C. */
#ifndef LIBGPU_OPENCL_CORRECTION_H
#define LIBGPU_OPENCL_CORRECTION_H

/* Each with what it is added to. All but the last have three dimensions. */
enum correction {
	CORRECT_GLOBAL_ID = 0, /* ctaid * ntid + tid */
	CORRECT_GROUP_ID = 3, /* ctaid */
	CORRECT_GLOBAL_SIZE = 6, /* nctaid * ntid */
	CORRECT_GROUPS = 9, /* nctaid */
	CORRECT_ENQUEUED_SIZE = 12, /* ntid */
	CORRECT_OFFSET = 15, /* 0 */
	CORRECT_DIMENSIONS = 18, /* 0 */
	CORRECTIONS,
};

#endif
