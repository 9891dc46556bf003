// SPDX-License-Identifier: MIT
/*
 * The program replaces this process, so its status and its signals need no passing on. It reaches
 * Heddle's libraries through the dynamic linker's audit interface: see audit/audit.c.
 */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libgpu/backend/backend.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/install.h"
#include "libgpu/util/path.h"
#include "tools/heddle/audit/audit.h"
#include "tools/heddle/heddle.h"

static const char usage[] =
	"Usage: heddle run [--check] [--device D] [--force] [--] PROGRAM [ARGUMENT...]\n"
	"Run a program, and all that it starts, on Heddle's CUDA and OpenCL in place of others.\n\n"
	"  --check      report bad accesses and races in kernels, on the software GPU\n"
	"  --device D   nvidia, drm or cpu; the default is the best one present\n"
	"  --force      run a program even if it seems to need NVIDIA's own driver\n";

static void put_first(const char *variable, const char *item)
{
	const char *others = getenv(variable) ?: "";
	char *list;

	if (strstr(others, item))
		return;
	if (asprintf(&list, "%s%s%s", item, *others ? ":" : "", others) < 0 ||
	    setenv(variable, list, 1))
		err(EXIT_CANNOT_PREPARE, "%s", variable);
	free(list);
}

static void redirect_libraries(const char *folder)
{
	char library[PATH_MAX];

	if (install_path(AUDIT_LIBRARY, library))
		errx(EXIT_CANNOT_PREPARE, "%s", diag_get());
	/* The dynamic linker would only warn of these, and go on with NVIDIA's libraries. */
	if (access(library, R_OK))
		err(EXIT_CANNOT_PREPARE, "%s", library);
	if (strchr(library, ':') || strlen(library) >= NAME_MAX)
		errx(EXIT_CANNOT_PREPARE,
		     "the dynamic linker cannot use %s: move Heddle to a short path with no colon",
		     library);
	if (setenv(AUDIT_FOLDER_VARIABLE, folder, 1))
		err(EXIT_CANNOT_PREPARE, AUDIT_FOLDER_VARIABLE);
	put_first("LD_AUDIT", library);
	/* Some programs, such as tinygrad, look for the file before they ask the dynamic linker. */
	put_first("LD_LIBRARY_PATH", folder);
}

/*
 * A folder with one .icd file is all that every ICD loader understands. That file has the library's
 * bare name, so that the tree can move.
 */
static void select_opencl(const char *folder)
{
	if (setenv("OCL_ICD_VENDORS", folder, 1))
		err(EXIT_CANNOT_PREPARE, "OCL_ICD_VENDORS");
	unsetenv("OCL_ICD_FILENAMES");
}

static void ask_for_ptx(void)
{
	const struct backend *backend = backend_choose(getenv("HEDDLE_DEVICE"));

	if (!backend || strcmp(backend->name, "cpu") != 0)
		unsetenv(AUDIT_PTX_VARIABLE);
	else if (setenv(AUDIT_PTX_VARIABLE, "1", 1))
		err(EXIT_CANNOT_PREPARE, AUDIT_PTX_VARIABLE);
}

void run_program(char **argv, bool force)
{
	char path[PATH_MAX], folder[PATH_MAX];

	if (!force && path_find_program(*argv, path) && inspect_finds_problem(path, *argv)) {
		fputs("To run it as it is, use heddle run --force.\n", stderr);
		exit(EXIT_CANNOT_RUN);
	}
	if (install_path("", folder))
		errx(EXIT_CANNOT_PREPARE, "%s", diag_get());
	redirect_libraries(folder);
	select_opencl(folder);
	ask_for_ptx();
	execute(*argv, argv);
}

int run_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "check", no_argument, NULL, 'c' },
		{ "device", required_argument, NULL, 'd' },
		{ "force", no_argument, NULL, 'f' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool check = false, force = false;
	const char *device = NULL;

	for (int option; (option = getopt_long(argc, argv, "+d:fh", options, NULL)) != -1;) {
		if (option == 'c')
			check = true;
		else if (option == 'd')
			choose_device(device = optarg);
		else if (option == 'f')
			force = true;
		else
			return show_usage(usage, option == 'h');
	}
	if (optind == argc)
		return show_usage(usage, false);
	if (check)
		return check_program(argv + optind, force, device);
	run_program(argv + optind, force);
}
