// SPDX-License-Identifier: MIT
#include "selftests/harness.h"

#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MAX_TESTS = 1024,
	MAX_REASON = 256,
	TIME_LIMIT_SECONDS = 120
};

static struct {
	const char *name;
	void (*run)(void);
} tests[MAX_TESTS];
static int test_count;
static char *skip_reason; /* shared with the test's process */

void test_register(const char *name, void (*run)(void))
{
	if (test_count == MAX_TESTS)
		abort();
	tests[test_count].name = name;
	tests[test_count++].run = run;
}

void test_fail(const char *file, int line, const char *format, ...)
{
	va_list args;

	printf("# %s:%d: ", file, line);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	_exit(1);
}

void test_skip(const char *reason)
{
	snprintf(skip_reason, MAX_REASON, "%s", reason);
	_exit(0);
}

const char *test_data_path(const char *name)
{
	static char path[2 * PATH_MAX];
	char self[PATH_MAX];

	CHECK(realpath("/proc/self/exe", self));
	snprintf(path, sizeof(path), "%s/../data/%s", dirname(self), name);
	return path;
}

void *test_data(const char *name, size_t *size)
{
	FILE *file = fopen(test_data_path(name), "rb");
	struct stat status;
	char *data;

	if (!file || fstat(fileno(file), &status))
		FAIL("%s: %m", test_data_path(name));
	*size = status.st_size;
	data = calloc(1, *size + 1);
	CHECK(data && fread(data, 1, *size, file) == *size);
	fclose(file);
	return data;
}

/* SplitMix64. */
uint64_t test_random(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

static bool is_named(const char *name, char **names)
{
	for (char **at = names; *at; at++)
		if (!strcmp(*at, name))
			return true;
	return !*names;
}

static bool passes(void (*run)(void))
{
	const char *limit = getenv("HEDDLE_TEST_SECONDS");
	pid_t child = fork();
	int status;

	if (!child) {
		alarm(limit ? strtoul(limit, NULL, 10) : TIME_LIMIT_SECONDS);
		run();
		exit(0);
	}
	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status))
		printf("# %s\n", strsignal(WTERMSIG(status)));
	return !status;
}

int main(int argc, char **argv)
{
	int ran = 0, failed = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	skip_reason =
		mmap(NULL, MAX_REASON, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(skip_reason != MAP_FAILED);
	for (int i = 0; i < test_count; i++) {
		bool ok;

		if (!is_named(tests[i].name, argv + 1))
			continue;
		*skip_reason = '\0';
		ok = passes(tests[i].run);
		failed += !ok;
		printf("%sok %d %s%s%s\n", ok ? "" : "not ", ++ran, tests[i].name,
		       *skip_reason ? " # SKIP " : "", skip_reason);
	}
	printf("1..%d\n", ran);
	return failed || ran < argc - 1;
}
