/* SPDX-License-Identifier: MIT */
#ifndef FIRMWARE_CPU_CONFINE_H
#define FIRMWARE_CPU_CONFINE_H

enum confine_role {
	CONFINE_COMPILER, /* memory, and the descriptors that it has */
	CONFINE_SANDBOX, /* threads and messages besides */
};

/*
 * Keep the calling process, which has one thread, from opening any file, starting any program or
 * reaching any other process. Returns 0 or a negative errno, with the cause in diag_set().
 */
int confine(enum confine_role role);

#endif
