// SPDX-License-Identifier: MIT
/*
 * heddle-ptx: the PTX compiler as a program, and the only one that loads LLVM. The supervisor
 * starts one for each module, on a socket as its standard input. It confines itself before it
 * reads.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "firmware/cpu/compile.h"
#include "firmware/cpu/compiler/report.h"
#include "firmware/cpu/confine.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/io.h"

#define MAX_MEMORY (8 * GiB)

static int parse(const char *source, size_t size, struct ptx_module **module)
{
	struct ptx_unit *units;
	u32 count = 0;
	int error;

	for (const char *at = source; at < source + size; at += strlen(at) + 1)
		count++;
	if (!count)
		return diag(-EINVAL, "the code object holds no PTX");
	units = calloc(count, sizeof(*units));
	if (!units)
		return diag(-ENOMEM, "out of memory");
	for (u32 i = 0; i < count; source += units[i++].size + 1)
		units[i] = (struct ptx_unit){ source, strlen(source) };
	error = ptx_module_create(units, count, module);
	free(units);
	return error;
}

static int make(const struct compile_request *request, void **data, size_t *size)
{
	static struct ptx_module *module;

	if (!module) {
		char *source = compile_fetch_source(STDIN_FILENO, request);
		int error = source ? parse(source, request->source_size, &module) :
				     diag(-ENOMEM, "out of memory");

		free(source);
		if (error) {
			module = NULL;
			return error;
		}
	}
	if (request->variant.kernel == COMPILE_REPORT)
		return report_create(module, data, size);
	if (request->variant.kernel >= module->kernel_count)
		return diag(-EINVAL, "the module has no kernel %u", request->variant.kernel);
	return ptx_compile(module, &request->variant, data, size);
}

int main(void)
{
	struct compile_request request;
	struct stat input;

	if (fstat(STDIN_FILENO, &input) || !S_ISSOCK(input.st_mode)) {
		fputs(COMPILER_PROGRAM " is started by the software GPU itself\n", stderr);
		return 2;
	}
	/* This fails only where a lower limit is in force. */
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY });
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || confine(CONFINE_COMPILER))
		return EXIT_FAILURE;
	while (read_all(STDIN_FILENO, &request, sizeof(request))) {
		void *data = NULL;
		size_t size = 0;
		int error = make(&request, &data, &size);

		if (error)
			size = strlen(diag_get());
		if (!compile_answer(STDIN_FILENO, error, error ? diag_get() : data, size))
			return EXIT_FAILURE;
		free(data);
	}
	return EXIT_SUCCESS;
}
