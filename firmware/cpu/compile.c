// SPDX-License-Identifier: MIT
/* Both ends of a conversation about compiled code. Neither trusts the other. */
#include "firmware/cpu/compile.h"

#include <errno.h>
#include <stdlib.h>

#include "libgpu/util/io.h"
#include "uapi/heddle_code.h"

static char *read_text(int socket, size_t size)
{
	char *text = malloc(size + 1);

	if (!text || !read_all(socket, text, size)) {
		free(text);
		return NULL;
	}
	text[size] = '\0';
	return text;
}

static bool exchange(struct compile_client *client, const void *data, size_t size,
		     struct compile_reply *reply)
{
	return data && write_all(client->socket, data, size) && client->wait(client) &&
	       read_all(client->socket, reply, sizeof(*reply));
}

bool compile_ask(struct compile_client *client, const struct compile_request *request,
		 struct compile_result *result)
{
	struct compile_reply reply;

	if (!exchange(client, request, sizeof(*request), &reply))
		return false;
	if (reply.error == -ENODATA &&
	    !exchange(client, client->source(client), request->source_size, &reply))
		return false;
	if (reply.size > COMPILE_MAX_RESULT)
		return false;
	result->error = reply.error;
	result->size = reply.size;
	result->data = read_text(client->socket, reply.size);
	return result->data;
}

char *compile_fetch_source(int socket, const struct compile_request *request)
{
	if (request->source_size > HEDDLE_CODE_MAX_SOURCE ||
	    !compile_answer(socket, -ENODATA, NULL, 0))
		return NULL;
	return read_text(socket, request->source_size);
}

bool compile_answer(int socket, int error, const void *data, size_t size)
{
	struct compile_reply reply = { error, size };

	return size <= COMPILE_MAX_RESULT && write_all(socket, &reply, sizeof(reply)) &&
	       write_all(socket, data, size);
}
