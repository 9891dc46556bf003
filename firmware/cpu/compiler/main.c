// SPDX-License-Identifier: MIT
/*
 * heddle-ptx: the PTX compiler as a program, and the only one that loads LLVM. The supervisor
 * starts it on a packet socket, and sends it a stream socket for each module. It answers with the
 * pid of a copy of itself, or a negative errno. The copy confines itself before it reads.
 */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "firmware/cpu/compile.h"
#include "firmware/cpu/compiler/report.h"
#include "firmware/cpu/confine.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/io.h"
#include "libgpu/util/message.h"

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

static int serve(int socket)
{
	struct compile_request request;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || dup2(socket, STDIN_FILENO) < 0 || close(socket) ||
	    confine(CONFINE_COMPILER))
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

int main(void)
{
	struct stat input;
	int socket;
	char byte;

	if (fstat(STDIN_FILENO, &input) || !S_ISSOCK(input.st_mode)) {
		fputs(COMPILER_PROGRAM " is started by the software GPU itself\n", stderr);
		return 2;
	}
	/* This fails only where a lower limit is in force. */
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY });
	while (message_receive(STDIN_FILENO, &byte, 1, &socket, 1) > 0) {
		/* The copy is the supervisor's child, which can then kill it and learn its end. */
		pid_t pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, 0);

		if (!pid)
			_exit(serve(socket));
		pid = pid < 0 ? -errno : pid;
		close(socket);
		if (!write_all(STDIN_FILENO, &pid, sizeof(pid)))
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
