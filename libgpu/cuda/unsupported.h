/* SPDX-License-Identifier: MIT */
/* The calls that Heddle exports and does not implement. generate.sh lists them. */
#ifndef LIBGPU_CUDA_UNSUPPORTED_H
#define LIBGPU_CUDA_UNSUPPORTED_H

#pragma GCC visibility push(default)

/* Say that Heddle lacks @what, and return CUDA_ERROR_NOT_SUPPORTED. */
int heddle_unsupported(const char *what);

#pragma GCC visibility pop

/* The same, and make that the runtime's last error. */
int runtime_unsupported(const char *what);

#define UNSUPPORTED(name, report)                              \
	__attribute__((visibility("default"))) int name(void); \
	int name(void)                                         \
	{                                                      \
		return report(#name);                          \
	}

#endif
