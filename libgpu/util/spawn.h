/* SPDX-License-Identifier: MIT */
#ifndef LIBGPU_UTIL_SPAWN_H
#define LIBGPU_UTIL_SPAWN_H

/*
 * Start the program @name of lib/heddle, with @socket as its standard input and no other file. It
 * is no child of this process. Returns its pidfd, or a negative errno with the cause in diag_set().
 */
int spawn_helper(const char *name, int socket);

#endif
