// SPDX-License-Identifier: MIT
/* Built twice: as a stand-in for NVRTC that prints its options, and as a program that calls it. */
#include <dlfcn.h>
#include <stdio.h>

[[gnu::visibility("default")]] int nvrtcCompileProgram(void *program, int count, char **options);

#ifdef LIBRARY
int nvrtcCompileProgram(void *, int count, char **options)
{
	int (*get_table)(void **table, void *id) =
		dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetExportTable");

	if (!get_table || !get_table(nullptr, nullptr))
		return 1;
	for (int i = 0; i < count; i++)
		printf("%s ", options[i]);
	return puts("end") < 0;
}
#else
int main(int argc, char **argv)
{
	return nvrtcCompileProgram(nullptr, argc - 1, argv + 1);
}
#endif
