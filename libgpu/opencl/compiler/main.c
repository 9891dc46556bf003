// SPDX-License-Identifier: MIT
/*
 * The driver starts heddle-clc on a socket as its standard input. Loading LLVM takes longer than
 * compiling a small program, so it stays for further requests until it has been idle for a while.
 */
#include <err.h>
#include <llvm-c/ErrorHandling.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libgpu/opencl/compiler/compiler.h"

#define MAX_MEMORY (8 * GiB)
#define IDLE_MS 10000

static struct job job;
static struct parts reply, log_text;

static bool send_reply(void)
{
	if (fclose(job.log))
		return false;
	part_add(job.reply, PART_LOG, log_text.bytes, log_text.size);
	return !fclose(job.reply) && parts_send(STDIN_FILENO, reply, -1);
}

static void give_up(const char *reason)
{
	job_error(&job, "%s", reason);
	send_reply();
	_exit(EXIT_FAILURE);
}

static bool serve(void)
{
	struct parts request;
	int folder;
	bool sent;

	if (!parts_receive(STDIN_FILENO, &request, &folder) || (folder >= 0 && fchdir(folder)))
		return false;
	close(folder);
	job_start(&job, open_memstream(&log_text.bytes, &log_text.size));
	job.request = request;
	job.reply = open_memstream(&reply.bytes, &reply.size);
	if (!job.log || !job.reply)
		return false;
	job_run(&job);
	sent = send_reply();
	job_end(&job);
	free(request.bytes);
	free(reply.bytes);
	free(log_text.bytes);
	return sent && !chdir("/");
}

int main(int argc, char **argv)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	struct stat status;

	if (argc == 3 && !strcmp(argv[1], "--library")) {
		job_start(&job, stderr);
		return !library_write(&job, argv[2], stdout) || fclose(stdout);
	}
	if (fstat(STDIN_FILENO, &status) || !S_ISSOCK(status.st_mode))
		errx(2, "the OpenCL driver starts this program itself");
	/* This fails only where a lower limit is in force. */
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY });
	/* It works in the user's folder. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	LLVMInstallFatalErrorHandler(give_up);
	if (chdir("/"))
		return EXIT_FAILURE;
	while (serve() && poll(&input, 1, IDLE_MS) > 0)
		;
	_exit(EXIT_SUCCESS);
}
