// SPDX-License-Identifier: MIT
/*
 * The error log: the newest causes that libgpu gave for errors, which codes alone cannot tell.
 * The lock is recursive, since a callback runs under it and may make calls that fail.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "libgpu/cuda/driver/driver.h"
#include "libgpu/util/text.h"

constexpr u32 LOG_LINES = 100;
constexpr size_t MAX_LINE = 256;
static const char gap[] = "[earlier messages were left out]\n";

struct CUlogsCallbackEntry_st {
	CUlogsCallbackHandle next;
	CUlogsCallback function; /* NULL once it is unregistered, and free for the next */
	void *data;
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static char lines[LOG_LINES][MAX_LINE];
static CUlogIterator line_count;
static CUlogsCallbackHandle callbacks;
static bool in_callback;

static void unlock_in_child(void)
{
	lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	in_callback = false;
}

[[gnu::constructor]] static void handle_forks(void)
{
	pthread_atfork(NULL, NULL, unlock_in_child);
}

static void write_to_named_file(const char *line)
{
	const char *name = secure_getenv("CUDA_LOG_FILE");
	FILE *file;

	if (!name || !*name)
		return;
	file = !strcmp(name, "stdout") ? stdout :
	       !strcmp(name, "stderr") ? stderr :
					 fopen(name, "ae");
	if (!file) {
		tell_once("CUDA_LOG_FILE: %s: %m", name);
		return;
	}
	text_print(file, line, strlen(line));
	fputc('\n', file);
	if (file != stdout && file != stderr)
		fclose(file);
}

static void call_back_locked(const char *line)
{
	char copy[MAX_LINE];

	in_callback = true;
	for (CUlogsCallbackHandle entry = callbacks; entry; entry = entry->next)
		if (entry->function)
			entry->function(entry->data, CU_LOG_LEVEL_ERROR, copy,
					snprintf(copy, sizeof(copy), "%s", line));
	in_callback = false;
}

void log_error(const char *cause, const char *ending)
{
	char line[MAX_LINE];

	snprintf(line, sizeof(line), "%.*s%s", (int)strcspn(cause, "\n"), cause, ending);
	pthread_mutex_lock(&lock);
	memcpy(lines[line_count++ % LOG_LINES], line, sizeof(line));
	write_to_named_file(line);
	if (!in_callback)
		call_back_locked(line);
	pthread_mutex_unlock(&lock);
}

static CUresult unlock(CUresult result)
{
	pthread_mutex_unlock(&lock);
	return result;
}

CUresult cuLogsRegisterCallback(CUlogsCallback function, void *data, CUlogsCallbackHandle *handle)
{
	CUlogsCallbackHandle *at = &callbacks;

	if (!function)
		return CUDA_ERROR_INVALID_VALUE;
	pthread_mutex_lock(&lock);
	while (*at && (*at)->function)
		at = &(*at)->next;
	*at = *at ?: calloc(1, sizeof(**at));
	if (!*at)
		return unlock(CUDA_ERROR_OUT_OF_MEMORY);
	(*at)->function = function;
	(*at)->data = data;
	if (handle)
		*handle = *at;
	return unlock(CUDA_SUCCESS);
}

CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle handle)
{
	CUlogsCallbackHandle entry;

	pthread_mutex_lock(&lock);
	for (entry = callbacks; entry && entry != handle;)
		entry = entry->next;
	if (!entry || !entry->function)
		return unlock(CUDA_ERROR_INVALID_VALUE);
	entry->function = NULL;
	return unlock(CUDA_SUCCESS);
}

CUresult cuLogsCurrent(CUlogIterator *iterator, unsigned int flags)
{
	pthread_mutex_lock(&lock);
	return unlock(flags ? CUDA_ERROR_INVALID_VALUE : answer(iterator, line_count));
}

/* The @age'th newest. */
static const char *line_at(u32 age)
{
	return lines[(line_count - age) % LOG_LINES];
}

/* As many of the newest lines as fit in *@size bytes, with the NUL. */
static CUresult dump_locked(CUlogIterator *iterator, char *buffer, size_t *size)
{
	u32 wanted = line_count - (iterator ? *iterator : 0), count = 0;
	size_t needed = 1;
	char *end = buffer;

	if (wanted > line_count)
		return CUDA_ERROR_INVALID_VALUE;
	for (u32 age = 1; age <= min_u64(wanted, LOG_LINES); age++) {
		needed += strlen(line_at(age)) + 1;
		if (needed + (age < wanted ? strlen(gap) : 0) <= *size)
			count = age;
	}
	*buffer = '\0';
	*size = 0;
	if (wanted && !count)
		return CUDA_ERROR_INVALID_VALUE;
	if (count < wanted)
		end = stpcpy(end, gap);
	while (count)
		end = stpcpy(stpcpy(end, line_at(count--)), "\n");
	*size = end - buffer;
	if (iterator)
		*iterator = line_count;
	return CUDA_SUCCESS;
}

CUresult cuLogsDumpToMemory(CUlogIterator *iterator, char *buffer, size_t *size, unsigned int flags)
{
	if (!buffer || !size || !*size || flags)
		return CUDA_ERROR_INVALID_VALUE;
	pthread_mutex_lock(&lock);
	return unlock(dump_locked(iterator, buffer, size));
}

CUresult cuLogsDumpToFile(CUlogIterator *iterator, const char *path, unsigned int flags)
{
	CUlogIterator next = iterator ? *iterator : 0;
	char text[sizeof(gap) + sizeof(lines)];
	size_t size = sizeof(text);
	FILE *file;
	bool failed;

	TRY(path ? cuLogsDumpToMemory(&next, text, &size, flags) : CUDA_ERROR_INVALID_VALUE);
	file = fopen(path, "we");
	if (!file)
		return CUDA_ERROR_OPERATING_SYSTEM;
	failed = fputs(text, file) == EOF;
	if (fclose(file) || failed)
		return CUDA_ERROR_OPERATING_SYSTEM;
	return iterator ? answer(iterator, next) : CUDA_SUCCESS;
}
