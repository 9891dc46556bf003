/* SPDX-License-Identifier: MIT */
/* The text of a console's records. Each of these needs a NUL after the record's @size bytes. */
#ifndef LIBGPU_CORE_PRINT_H
#define LIBGPU_CORE_PRINT_H

#include <stdio.h>

void print_formatted(FILE *to, const char *record, size_t size);

/* Also puts a short form in @summary, unless that already holds something. */
void print_assertion(FILE *to, const char *record, size_t size, char *summary, size_t summary_size);

#endif
