/* SPDX-License-Identifier: MIT */
/*
 * How the sandbox gets compiled code. It asks the supervisor, which looks in the disk cache, and
 * only after a miss asks the compiler, a third program with a sandbox of its own.
 *
 * Both conversations are a request and a reply, on a stream socket. A reply of -ENODATA asks for
 * the source, which is then sent, and followed by the real reply. The sandbox passes the
 * supervisor a new socket for each request, so it abandons one by closing that.
 */
#ifndef FIRMWARE_CPU_COMPILE_H
#define FIRMWARE_CPU_COMPILE_H

#include "firmware/cpu/ptx/ptx.h"
#include "libgpu/util/cache.h"

#define COMPILER_PROGRAM "heddle-ptx"
/* In place of a kernel's index: the result is the module's struct heddle_code_report. */
#define COMPILE_REPORT UINT32_MAX
#define COMPILE_MAX_RESULT GiB

/* It has no padding, and is the cache's key. */
struct compile_request {
	struct cache_key source_hash; /* cache_key_add() of the source, to zeros */
	u32 source_size;
	struct ptx_variant variant;
};

/* The bytes of a result, or for an error those of a message. A NUL follows, not counted. */
struct compile_result {
	int error;
	u32 size;
	char *data; /* for free() */
};

struct compile_reply {
	s32 error;
	u32 size;
};

struct compile_client {
	int socket;
	/* Gives the source, or NULL to give up. */
	const char *(*source)(struct compile_client *client);
	/* Waits until @socket is readable, or returns false to give up. */
	bool (*wait)(struct compile_client *client);
};

/* Returns false, with nothing to free, if no whole reply came. */
bool compile_ask(struct compile_client *client, const struct compile_request *request,
		 struct compile_result *result);

/* Returns the source, for free(), or NULL. */
char *compile_fetch_source(int socket, const struct compile_request *request);
bool compile_answer(int socket, int error, const void *data, size_t size);

/* The supervisor's end of the sandbox's packet socket. Starts a thread; returns 0 or an errno. */
int compile_server_start(int socket);

#endif
