/* SPDX-License-Identifier: MIT */
/*
 * What heddle-vm and its guest's init say to each other, over one virtio serial port. The guest
 * sends READY. The host answers with the job, then RUN, then its standard input. The guest sends
 * the program's output and, last, EXIT.
 */
#ifndef TOOLS_VM_WIRE_H
#define TOOLS_VM_WIRE_H

#include "libgpu/util/util.h"

/* The exit status when the machine fails, rather than the program in it, as for env(1). */
#define VM_FAILED 125

/* Linux's limit for one argument or variable. */
#define WIRE_MAX (128 * KiB)

enum wire_type {
	WIRE_STDIN, /* for these three, no data ends the stream */
	WIRE_STDOUT,
	WIRE_STDERR,
	WIRE_READY,
	WIRE_MODULE, /* strings, with their NUL */
	WIRE_FOLDER,
	WIRE_VARIABLE,
	WIRE_ARGUMENT,
	WIRE_RUN,
	WIRE_KILL_FIRMWARE, /* one byte: which device's */
	WIRE_EXIT, /* one byte: the status */
};

struct wire_frame {
	u32 type;
	u32 size;
	char data[WIRE_MAX];
};

/* These fail once the other end is gone. Any thread may send. */
bool wire_send(int port, enum wire_type type, const void *data, size_t size);
bool wire_send_string(int port, enum wire_type type, const char *string);
bool wire_receive(int port, struct wire_frame *frame);

/* Send what one read of @fd gives. False at its end. */
bool wire_forward(int port, enum wire_type stream, int fd);
/* Write a frame's data to @fd. */
bool wire_deliver(const struct wire_frame *frame, int fd);

#endif
