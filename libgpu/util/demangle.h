/* SPDX-License-Identifier: MIT */
/* C++ names as their authors wrote them. Link with $(DEMANGLER_LIBS). */
#ifndef LIBGPU_UTIL_DEMANGLE_H
#define LIBGPU_UTIL_DEMANGLE_H

/* Takes and returns a string for free(). What is not a mangled name, NULL too, comes back. */
char *demangle(char *name);

#endif
