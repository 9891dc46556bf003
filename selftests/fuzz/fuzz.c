// SPDX-License-Identifier: MIT
/* libFuzzer's entry points. HEDDLE_FUZZ_SEEDS names a folder to write the target's seeds into. */
#include "selftests/fuzz/fuzz.h"

#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "libgpu/util/io.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static const char *seed_folder;

/* In place of the harness's, since libFuzzer keeps the input only of a run that crashes. */
void test_fail(const char *file, int line, const char *format, ...)
{
	va_list args;

	fprintf(stderr, "%s:%d: ", file, line);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	abort();
}

void fuzz_add_seed(const void *data, size_t size)
{
	static unsigned int count;
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed-%u", seed_folder, count++);
	file = fopen(path, "we");
	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		FAIL("%s: %m", path);
}

void fuzz_add_files(const char *pattern)
{
	glob_t found;

	if (glob(test_data_path(pattern), GLOB_BRACE, NULL, &found))
		FAIL("nothing matches %s", test_data_path(pattern));
	for (char **path = found.gl_pathv; *path; path++) {
		size_t size;
		void *data = read_file(*path, &size);

		CHECK(data);
		fuzz_add_seed(data, size);
		free(data);
	}
	globfree(&found);
}

int LLVMFuzzerInitialize(int *argc __unused, char ***argv __unused)
{
	seed_folder = getenv("HEDDLE_FUZZ_SEEDS");
	if (seed_folder)
		fuzz_seeds();
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	fuzz_one(data, size);
	return 0;
}
