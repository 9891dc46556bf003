/* SPDX-License-Identifier: MIT */
#ifndef EXAMPLES_CHECK_H
#define EXAMPLES_CHECK_H

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

/* Exit with a message unless a CUDA call succeeds. */
#define CHECK(call)                                                                   \
	do {                                                                          \
		cudaError_t error = (call);                                           \
		if (error != cudaSuccess) {                                           \
			fprintf(stderr, "%s:%d: %s: %s\n", __FILE__, __LINE__, #call, \
				cudaGetErrorString(error));                           \
			exit(1);                                                      \
		}                                                                     \
	} while (0)

#endif
