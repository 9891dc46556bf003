/* SPDX-License-Identifier: MIT */
/*
 * How each kind of device is used, from what its kernel driver or /proc tells any user. Programs
 * do nothing to be seen, so being watched costs them nothing.
 */
#ifndef TOOLS_HEDDLE_TOP_H
#define TOOLS_HEDDLE_TOP_H

#include <sys/types.h>

#include "libgpu/backend/backend.h"

#define UNKNOWN UINT64_MAX

struct usage {
	u64 memory, host_memory; /* in bytes */
	/* A source gives one or the other: a share of 1000, or time so far, which rises. */
	u64 busy, busy_ns;
};

struct user {
	pid_t pid;
	struct usage usage;
};

struct sample {
	u64 time;
	struct usage total; /* the shares of users that have a time are added to it */
	struct user *users;
	size_t count;
};

/* The process's usage, which is added as @blank if it is new. */
struct usage *sample_user(struct sample *sample, pid_t pid, struct usage blank);

/* Call @visit for each descriptor of each process that this user may look into. */
struct descriptor {
	pid_t pid;
	const char *path; /* in /proc */
	const char *target;
};

void for_each_descriptor(void (*visit)(const struct descriptor *descriptor, void *data),
			 void *data);
/* Its fdinfo, cut to @size, or "". */
void descriptor_info(const struct descriptor *descriptor, char *text, size_t size);
/* The same for any file of a process. */
void process_read(pid_t pid, const char *name, char *text, size_t size);
/* What follows "@key:" and blanks at the start of a line, or "". */
const char *info_value(const char *text, const char *key);

void top_sample_cpu(struct backend_device *device, struct sample *sample);
void top_sample_drm(struct backend_device *device, struct sample *sample);
void top_sample_nvidia(struct backend_device *device, struct sample *sample);

#endif
