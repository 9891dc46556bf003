// SPDX-License-Identifier: MIT
/* The error log, whose words are Heddle's own. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "selftests/cuda/support.h"

/* The message has the address. */
static void fail_at(uintptr_t address)
{
	CHECK_EQ(cudaStreamDestroy((cudaStream_t)address), cudaErrorInvalidResourceHandle);
}

static int count_lines(const char *text)
{
	int count = 0;

	while (*text)
		count += *text++ == '\n';
	return count;
}

TEST(log_gives_the_newest_causes_once)
{
	cudaLogIterator iterator;
	char text[25600];
	size_t size = sizeof(text);

	fail_at(0xaaa0);
	OK(cudaLogsCurrent(&iterator, 0));
	fail_at(0xbbb0);
	OK(cudaLogsDumpToMemory(&iterator, text, &size, 0));
	CHECK(size == strlen(text) && count_lines(text) == 1 && strstr(text, "0xbbb0"));
	OK(cudaLogsDumpToMemory(&iterator, text, &size, 0));
	CHECK_EQ(size, 0);

	for (int i = 0; i < 150; i++)
		fail_at(0xc000 + i);
	size = 8;
	CHECK_EQ(cudaLogsDumpToMemory(&iterator, text, &size, 0), cudaErrorInvalidValue);
	size = sizeof(text);
	OK(cudaLogsDumpToMemory(NULL, text, &size, 0));
	CHECK(count_lines(text) == 101 && strstr(text, "left out") && strstr(text, "0xc032"));
	size = 300;
	OK(cudaLogsDumpToMemory(&iterator, text, &size, 0));
	CHECK(size < 300 && strstr(text, "left out") && strstr(text, "0xc095"));
}

static void note(void *calls, cudaLogLevel level, char *message, size_t length)
{
	CHECK(level == cudaLogLevelError && length == strlen(message) && strstr(message, "0xaaa0"));
	++*(int *)calls;
	fail_at(0xbbb0);
}

TEST(log_callback_may_fail_itself)
{
	cudaLogsCallbackHandle handle;
	int calls = 0;

	OK(cudaLogsRegisterCallback(note, &calls, &handle));
	fail_at(0xaaa0);
	OK(cudaLogsUnregisterCallback(handle));
	fail_at(0xaaa0);
	CHECK_EQ(calls, 1);
	CHECK_EQ(cudaLogsUnregisterCallback(handle), cudaErrorInvalidValue);
}

TEST(log_goes_to_files)
{
	int file = memfd_create("log", 0);
	char path[32], text[1024] = "", again[1024] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	setenv("CUDA_LOG_FILE", path, 1);
	fail_at(0xaaa0);
	fail_at(0xbbb0);
	CHECK(pread(file, text, sizeof(text) - 1, 0) > 0 && count_lines(text) == 2);
	OK(ftruncate(file, 0));
	OK(cudaLogsDumpToFile(NULL, path, 0));
	CHECK(pread(file, again, sizeof(again) - 1, 0) > 0 && !strcmp(text, again));
}
