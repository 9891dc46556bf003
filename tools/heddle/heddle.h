/* SPDX-License-Identifier: MIT */
/* The heddle command. A subcommand gets its own name as argv[0], and returns the exit status. */
#ifndef TOOLS_HEDDLE_HEDDLE_H
#define TOOLS_HEDDLE_HEDDLE_H

#include "libgpu/util/util.h"

/* Those above 124 are as for env(1), so that they stand apart from the program's own. */
enum {
	EXIT_USAGE = 2,
	EXIT_CANNOT_PREPARE = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

int decode_main(int argc, char **argv);
int list_main(int argc, char **argv);
int run_main(int argc, char **argv);
int top_main(int argc, char **argv);
int trace_main(int argc, char **argv);

/* Print a subcommand's usage, @asked for or not, and return the exit status. */
int show_usage(const char *usage, bool asked);

/* These exit with the reason if they fail. need() passes on a pointer to memory that must exist. */
double parse_number(const char *option, const char *text, double least, double most);
void flush_output(const char *what);
__attribute__((returns_nonnull)) void *need(void *pointer);

/* A new last element, to assign to, of an array that starts as NULL. */
#define APPEND(array, count) \
	(*((array) = grow(array, count, sizeof(*(array))), &(array)[(count)++]))
__attribute__((returns_nonnull)) void *grow(void *array, size_t count, size_t size);

/* For qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For --device: pass the choice on to libgpu, in this process and its children, or exit. */
void choose_device(const char *name);
/* Replace this process, or exit with the reason. */
__attribute__((noreturn)) void execute(const char *program, char **argv);
/* The same, on Heddle's libraries. */
__attribute__((noreturn)) void run_program(char **argv, bool force);
/* The same in a child. Returns its exit status, or as a shell does, 128 plus its signal. */
int run_and_wait(char **argv, bool force, bool output_to_stderr);
/* Put a path for @fd in the environment of programs, or exit. */
void publish_descriptor(const char *variable, int fd);
/* For heddle run --check. @device is from --device, or NULL. Returns the exit status. */
int check_program(char **argv, bool force, const char *device);

/* Whether the file is a program that cannot work on Heddle. If so, says why and what to do. */
bool inspect_finds_problem(const char *path, const char *name);

#endif
