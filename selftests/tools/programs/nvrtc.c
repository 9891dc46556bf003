// SPDX-License-Identifier: MIT
/* Stand-ins for NVRTC and nvJitLink that print their options, and a program that calls both. */
#include <dlfcn.h>
#include <stdio.h>

[[gnu::visibility("default")]] int nvrtcCompileProgram(void *program, int count, char **options);
[[gnu::visibility("default")]] int __nvJitLinkCreate_13_0(void *handle, int count, char **options);

#ifdef LIBRARY
int LIBRARY(void *, int count, char **options)
{
	int (*get_table)(void **table, void *id) =
		dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetExportTable");

	if (!get_table || !get_table(nullptr, nullptr))
		return 1;
	for (int i = 0; i < count; i++)
		printf("%s ", options[i]);
	return printf("%s; ", __func__) < 0;
}
#else
int main(int argc, char **argv)
{
	return nvrtcCompileProgram(nullptr, argc - 1, argv + 1) ||
	       __nvJitLinkCreate_13_0(nullptr, argc - 1, argv + 1);
}
#endif
