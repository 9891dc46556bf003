// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libgpu/backend/backend.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/install.h"
#include "libgpu/util/io.h"
#include "tools/heddle/heddle.h"

/* One with no function is the program lib/heddle/heddle-NAME. */
static const struct command {
	const char *name, *summary;
	int (*main)(int argc, char **argv);
} commands[] = {
	{ "list", "show the devices and their properties", list_main },
	{ "run", "run a CUDA or OpenCL program on Heddle's libraries", run_main },
	{ "trace", "run a program and write a timeline of its calls, kernels and copies",
	  trace_main },
	{ "decode", "show captured commands or a device coredump by name", decode_main },
	{ "top", "show the use of the devices, by process", top_main },
	{ "vm", "run a program in a virtual machine that has heddle.ko loaded", NULL },
	{ "bench", "measure Heddle beside NVIDIA's driver", NULL },
};

void choose_device(const char *name)
{
	if (!backend_choose(name))
		errx(EXIT_USAGE, "%s", diag_get());
	if (setenv("HEDDLE_DEVICE", name, 1))
		err(EXIT_CANNOT_PREPARE, "HEDDLE_DEVICE");
}

void execute(const char *program, char **argv)
{
	execvp(program, argv);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s", program);
}

static int start(const struct command *command, int argc, char **argv)
{
	char name[32], path[PATH_MAX];

	if (command->main)
		return command->main(argc, argv);
	snprintf(name, sizeof(name), "heddle-%s", command->name);
	if (install_path(name, path))
		errx(EXIT_CANNOT_PREPARE, "%s", diag_get());
	argv[0] = path;
	execute(path, argv);
}

static void print_usage(FILE *to)
{
	fputs("Usage: heddle COMMAND [ARGUMENT...]\n\n", to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(to, "  %-8s%s\n", commands[i].name, commands[i].summary);
	fputs("\n`heddle COMMAND --help` shows a command's options.\n", to);
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	hold_standard_descriptors();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return start(&commands[i], argc - 1, argv + 1);
	if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
		print_usage(stdout);
		return 0;
	}
	if (*name)
		warnx("there is no command called \"%s\"", name);
	print_usage(stderr);
	return EXIT_USAGE;
}
