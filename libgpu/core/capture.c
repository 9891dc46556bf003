// SPDX-License-Identifier: MIT
/* Each record is one write, made before the device sees it, so a crash loses nothing. */
#include "libgpu/core/capture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "libgpu/core/process.h"
#include "libgpu/util/env.h"
#include "libgpu/util/io.h"

bool capture_is_on;

/* Under LOCK_CAPTURE. */
static char *path;
static bool live;
static struct decoder decoder;

/* The file is opened for each record, since the program may close any descriptor, or fork. */
static int open_file(void)
{
	return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

static void give_up(void)
{
	fprintf(stderr, "heddle: cannot capture to %s: %m\n", path);
	free(path);
	path = NULL;
}

/* A file that holds something else is not added to. */
static void choose_file(const char *name)
{
	int fd = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	u32 magic = CAPTURE_MAGIC;

	if (fd >= 0 && pread(fd, &magic, sizeof(magic), 0) > 0 && magic != CAPTURE_MAGIC)
		fprintf(stderr, "heddle: cannot capture to %s: it is not a capture\n", name);
	else if (fd < 0 || !(path = realpath(name, NULL))) /* NOLINT: one message for both */
		fprintf(stderr, "heddle: cannot capture to %s: %m\n", name);
	if (fd >= 0)
		close(fd);
}

__attribute__((constructor)) static void start_capturing(void)
{
	const char *name = secure_getenv("HEDDLE_CAPTURE");

	if (name && *name)
		choose_file(name);
	live = env_is_on("HEDDLE_DECODE");
	capture_is_on = path || live;
}

static void save(const struct capture_record *record)
{
	int fd = open_file();

	if (fd < 0 || !write_all(fd, record, sizeof(*record) + record->size))
		give_up();
	if (fd >= 0)
		close(fd);
}

static void show(const struct capture_record *record)
{
	char *text;
	size_t size;

	decoder.to = open_memstream(&text, &size);
	if (!decoder.to)
		return;
	decode_record(&decoder, record, record + 1);
	if (!fclose(decoder.to))
		write_all(STDERR_FILENO, text, size);
	free(text);
}

void capture(gpu_stream *stream, enum capture_type type, u64 address, const void *data, size_t size)
{
	struct capture_record *record = malloc(sizeof(*record) + size);

	if (!record)
		return;
	*record = (struct capture_record){
		.magic = CAPTURE_MAGIC,
		.type = type,
		.size = size,
		.pid = getpid(),
		.context = handle_index(&context_pool, stream->context),
		.address = address,
		.stream = stream->id,
		.engine = stream->channel->engine,
	};
	memcpy(record + 1, data, size);
	process_lock(LOCK_CAPTURE);
	if (path)
		save(record);
	if (live)
		show(record);
	process_unlock(LOCK_CAPTURE);
	free(record);
}
