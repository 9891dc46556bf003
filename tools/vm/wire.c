// SPDX-License-Identifier: MIT
#include "tools/vm/wire.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "libgpu/util/io.h"

bool wire_send(int port, enum wire_type type, const void *data, size_t size)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	u32 header[] = { type, size };
	bool sent;

	pthread_mutex_lock(&lock);
	sent = write_all(port, header, sizeof(header)) && write_all(port, data, size);
	pthread_mutex_unlock(&lock);
	return sent;
}

bool wire_send_string(int port, enum wire_type type, const char *string)
{
	return wire_send(port, type, string, strlen(string) + 1);
}

bool wire_receive(int port, struct wire_frame *frame)
{
	return read_all(port, frame, offsetof(struct wire_frame, data)) &&
	       frame->size <= sizeof(frame->data) && read_all(port, frame->data, frame->size);
}

bool wire_forward(int port, enum wire_type stream, int fd)
{
	char data[32 * KiB];
	ssize_t size = read_some(fd, data, sizeof(data));

	return wire_send(port, stream, data, size > 0 ? size : 0) && size > 0;
}

bool wire_deliver(const struct wire_frame *frame, int fd)
{
	return write_all(fd, frame->data, frame->size);
}
