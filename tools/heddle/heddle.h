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

int list_main(int argc, char **argv);
int run_main(int argc, char **argv);

/* For --device: pass the choice on to libgpu, in this process and its children, or exit. */
void choose_device(const char *name);
/* Replace this process, or exit with the reason. */
__attribute__((noreturn)) void execute(const char *program, char **argv);

/* Whether the file is a program that cannot work on Heddle. If so, says why and what to do. */
bool inspect_finds_problem(const char *path, const char *name);

#endif
