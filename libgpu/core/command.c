// SPDX-License-Identifier: MIT
#include "libgpu/core/command.h"

#include <stdlib.h>
#include <string.h>

/* Leaves the queue at most half full, so that moving it costs little per command. */
bool queue_make_room(struct queue *queue, size_t size)
{
	size_t used = queue->tail - queue->head, wanted = 2 * (used + size);

	if (wanted > queue->capacity) {
		char *bytes = realloc(queue->bytes, wanted);

		if (!bytes)
			return false;
		queue->bytes = bytes;
		queue->capacity = wanted;
	}
	memmove(queue->bytes, queue->bytes + queue->head, used);
	queue->newest -= queue->head;
	queue->head = 0;
	queue->tail = used;
	return true;
}

void queue_free(struct queue *queue)
{
	free(queue->bytes);
	*queue = (struct queue){ 0 };
}
