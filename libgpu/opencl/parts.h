/* SPDX-License-Identifier: MIT */
/*
 * What the driver and heddle-clc say to each other. A request and its reply are each a 64-bit
 * size and then a list of parts. A request comes with a descriptor of the working directory.
 * The disk cache maps a request to its reply.
 */
#ifndef LIBGPU_OPENCL_PARTS_H
#define LIBGPU_OPENCL_PARTS_H

#include <stdio.h>

#include "libgpu/util/cache.h"

#define COMPILER_PROGRAM "heddle-clc"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum part_kind {
	/* A request begins with one of these, which holds the options. */
	PART_BUILD,
	PART_COMPILE,
	PART_LINK,
	/* Its inputs. */
	PART_SOURCE,
	PART_SPIRV,
	PART_BITCODE,
	PART_HEADER_NAME, /* a PART_HEADER follows */
	PART_HEADER,

	/* A reply has a binary unless it failed. */
	PART_BINARY,
	PART_LOG,
	PART_BAD_OPTIONS,
	PART_FILE, /* a struct file_state: one that was read, or looked for in vain */
	PART_FLEETING, /* the result depends on the time, so it is not to be cached */
};

struct part {
	u32 kind, size;
	char bytes[]; /* a NUL follows them */
};

struct parts {
	char *bytes;
	size_t size;
};

struct file_state {
	struct cache_key contents;
	char path[];
};

/* @to is from open_memstream(). */
void part_add(FILE *to, enum part_kind kind, const void *bytes, size_t size);

/* The first part of this kind that follows @after, which may be NULL; or NULL. */
const struct part *part_find(struct parts parts, enum part_kind kind, const struct part *after);

#define for_each_part(each, parts, kind) \
	for (const struct part *each = NULL; (each = part_find(parts, kind, each));)

/* Both return whether it worked. @folder is a descriptor, or negative for none. */
bool parts_send(int socket, struct parts parts, int folder);
bool parts_receive(int socket, struct parts *parts, int *folder);

/* Tells apart no file, a folder, and all that a file can hold. */
struct cache_key file_contents(const char *path);

/* Whether all the files that @reply names are as they were. */
bool files_are_unchanged(struct parts reply);

#endif
