// SPDX-License-Identifier: MIT
/*
 * Requests to heddle-clc, and their cache. A key is the compiler's digest and the whole request.
 * The reply lists every file that the compiler read or looked for, and counts only while they are
 * unchanged. Each thread that is building has a compiler to itself, which then waits in a pool.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libgpu/opencl/build.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/install.h"
#include "libgpu/util/spawn.h"

#define DIGEST_NAME "opencl-compiler.id"
#define POOL_SIZE 16

struct compiler {
	int socket;
	ino_t inode; /* in case the program closes descriptors that it does not know */
	pid_t owner; /* a forked child must not talk on its parent's socket */
};

static struct compiler *_Atomic pool[POOL_SIZE];

static bool is_open(const struct compiler *compiler)
{
	struct stat status;

	return !fstat(compiler->socket, &status) && S_ISSOCK(status.st_mode) &&
	       status.st_ino == compiler->inode;
}

static void dismiss(struct compiler *compiler)
{
	if (compiler && is_open(compiler))
		close(compiler->socket);
	free(compiler);
}

static struct compiler *take_idle(void)
{
	for (size_t i = 0; i < POOL_SIZE; i++) {
		struct compiler *compiler = atomic_exchange(&pool[i], NULL);

		if (compiler && compiler->owner == getpid() && is_open(compiler))
			return compiler;
		dismiss(compiler);
	}
	return NULL;
}

static void make_idle(struct compiler *compiler)
{
	for (size_t i = 0; i < POOL_SIZE && compiler; i++)
		compiler = atomic_exchange(&pool[i], compiler);
	dismiss(compiler);
}

static struct compiler *start(void)
{
	struct compiler *compiler = malloc(sizeof(*compiler));
	struct stat status = {};
	int ends[2], pidfd;

	if (!compiler || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		diag_set("cannot start the compiler: %m");
		free(compiler);
		return NULL;
	}
	fstat(ends[0], &status);
	*compiler = (struct compiler){ ends[0], status.st_ino, getpid() };
	pidfd = spawn_helper(COMPILER_PROGRAM, ends[1]);
	close(ends[1]);
	if (pidfd < 0) {
		dismiss(compiler);
		return NULL;
	}
	close(pidfd);
	return compiler;
}

static bool ask(struct compiler *compiler, struct parts request, struct parts *reply)
{
	int folder = open(".", O_PATH | O_CLOEXEC);
	bool answered = parts_send(compiler->socket, request, folder) &&
			parts_receive(compiler->socket, reply, NULL);

	close(folder);
	if (answered)
		make_idle(compiler);
	else
		dismiss(compiler);
	return answered;
}

static bool ask_any(struct parts request, struct parts *reply)
{
	struct compiler *compiler = take_idle();

	/* One that was idle may have left. */
	if (compiler && ask(compiler, request, reply))
		return true;
	compiler = start();
	if (!compiler)
		return false;
	return ask(compiler, request, reply) ||
	       diag(false, COMPILER_PROGRAM
		    " ended without an answer: either it crashed, or libclang-cpp19 is not installed");
}

bool compile(struct parts request, struct parts *reply)
{
	struct cache_key key;
	char path[PATH_MAX];

	if (install_path(DIGEST_NAME, path))
		return false;
	if (access(path, R_OK))
		return diag(false, "cannot read %s: %m", path);
	key = file_contents(path);
	cache_key_add(&key, request.bytes, request.size);
	reply->bytes = cache_get(&key, &reply->size);
	if (reply->bytes && files_are_unchanged(*reply))
		return true;
	free(reply->bytes);
	reply->bytes = NULL;
	if (!ask_any(request, reply))
		return false;
	if (part_find(*reply, PART_BINARY, NULL) && !part_find(*reply, PART_FLEETING, NULL) &&
	    files_are_unchanged(*reply))
		cache_put(&key, reply->bytes, reply->size);
	return true;
}

cl_int clUnloadCompiler(void)
{
	for (size_t i = 0; i < POOL_SIZE; i++)
		dismiss(atomic_exchange(&pool[i], NULL));
	return CL_SUCCESS;
}

cl_int clUnloadPlatformCompiler(cl_platform_id platform)
{
	return object_is(platform, OBJECT_PLATFORM) ? clUnloadCompiler() : CL_INVALID_PLATFORM;
}
