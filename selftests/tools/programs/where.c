// SPDX-License-Identifier: MIT
/* Print the file of the CUDA runtime that this is linked to, then of each library that is named. */
#include <dlfcn.h>
#include <err.h>
#include <link.h>
#include <stdio.h>

int cudaRuntimeGetVersion(int *version);

int main(int argc, char **argv)
{
	struct link_map *library;
	Dl_info runtime;

	if (!dladdr(cudaRuntimeGetVersion, &runtime))
		errx(1, "the runtime is in no library");
	puts(runtime.dli_fname);
	for (int i = 1; i < argc; i++) {
		void *handle = dlopen(argv[i], RTLD_NOW);

		if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &library))
			errx(1, "%s", dlerror());
		puts(library->l_name);
	}
	return 0;
}
