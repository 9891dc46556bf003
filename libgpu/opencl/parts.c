// SPDX-License-Identifier: MIT
#include "libgpu/opencl/parts.h"

#include <errno.h>
#include <stdlib.h>

#include "libgpu/util/io.h"
#include "libgpu/util/message.h"

static size_t padded(size_t size)
{
	return align_up(size + 1, sizeof(u64));
}

void part_add(FILE *to, enum part_kind kind, const void *bytes, size_t size)
{
	fwrite(&(struct part){ kind, size }, sizeof(struct part), 1, to);
	fwrite(bytes, 1, size, to);
	fwrite(&(u64){ 0 }, 1, padded(size) - size, to);
}

const struct part *part_find(struct parts parts, enum part_kind kind, const struct part *after)
{
	size_t at = after ? after->bytes + padded(after->size) - parts.bytes : 0;

	while (range_fits(at, sizeof(struct part), parts.size)) {
		const struct part *part = (const struct part *)(parts.bytes + at);

		at += sizeof(*part) + padded(part->size);
		if (part->kind == kind && at <= parts.size)
			return part;
	}
	return NULL;
}

bool parts_send(int socket, struct parts parts, int folder)
{
	return !message_send(socket, &parts.size, sizeof(parts.size), &folder, folder >= 0) &&
	       !message_send(socket, parts.bytes, parts.size, NULL, 0);
}

bool parts_receive(int socket, struct parts *parts, int *folder)
{
	if (message_receive(socket, &parts->size, sizeof(parts->size), folder, !!folder) !=
	    sizeof(parts->size))
		return false;
	parts->bytes = malloc(parts->size);
	if (parts->bytes && read_all(socket, parts->bytes, parts->size))
		return true;
	free(parts->bytes);
	parts->bytes = NULL;
	return false;
}

struct cache_key file_contents(const char *path)
{
	struct cache_key key = {};
	size_t size;
	void *bytes = read_file(path, &size);

	if (bytes)
		cache_key_add(&key, bytes, size);
	else
		key.bytes[0] = errno;
	free(bytes);
	return key;
}

bool files_are_unchanged(struct parts reply)
{
	for_each_part(part, reply, PART_FILE) {
		const struct file_state *then = (const struct file_state *)part->bytes;
		struct cache_key now = file_contents(then->path);

		if (memcmp(&now, &then->contents, sizeof(now)) != 0)
			return false;
	}
	return true;
}
