/* SPDX-License-Identifier: MIT */
/*
 * Others' text, which may hold any bytes. What UTF-8 shows as a character of its own is kept.
 * Anything else is spelt out, so that it can neither drive a terminal nor end a JSON string.
 */
#ifndef LIBGPU_UTIL_TEXT_H
#define LIBGPU_UTIL_TEXT_H

#include <stdio.h>

/* Each other byte becomes \xNN. */
void text_print(FILE *to, const char *text, size_t size);

/* As a JSON string, with its quotes. Bytes that are not UTF-8 become the four characters \xNN. */
void text_print_json(FILE *to, const char *text, size_t size);

#endif
