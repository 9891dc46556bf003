// SPDX-License-Identifier: MIT
/*
 * The supervisor's thread that serves the sandbox compiled code. Only it writes the cache.
 *
 * It checks that a source has the hash that the sandbox claimed, and a compiler only ever sees one
 * source. So even PTX that takes over the compiler can spoil no entry but its own. Compilers stay
 * for a while, since a module's kernels are compiled one by one as they are launched.
 *
 * Loading LLVM takes several times as long as compiling a small kernel. So each compiler is a copy
 * of one process, the mould, which has loaded it and never sees any PTX.
 */
#include <cpuid.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "firmware/cpu/compile.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/install.h"
#include "libgpu/util/io.h"
#include "libgpu/util/message.h"

#define MAX_COMPILERS 4
#define IDLE_MS 5000
#define EXIT_NO_LIBRARY 127 /* from the dynamic linker */

struct compiler {
	pid_t pid; /* 0 for a free slot */
	int socket;
	struct cache_key source_hash;
	u64 used_ns;
};

struct conversation {
	struct compile_client compiler;
	int sandbox;
	struct compile_request request;
	char *source;
};

static struct compiler mould, compilers[MAX_COMPILERS];
static char compiler_path[PATH_MAX];
/* What every result depends on: the compiler and the CPU. */
static struct cache_key base_key;

static void find_compiler_program(void)
{
	unsigned int basic[4] = {}, extended[4] = {};
	struct stat status = {};

	if (!install_path(COMPILER_PROGRAM, compiler_path))
		stat(compiler_path, &status);
	__get_cpuid(1, &basic[0], &basic[1], &basic[2], &basic[3]);
	basic[1] = 0; /* it differs from core to core */
	__get_cpuid_count(7, 0, &extended[0], &extended[1], &extended[2], &extended[3]);
	cache_key_add(&base_key, COMPILER_PROGRAM, sizeof(COMPILER_PROGRAM));
	cache_key_add(&base_key, &status.st_mtim, sizeof(status.st_mtim));
	cache_key_add(&base_key, &status.st_size, sizeof(status.st_size));
	cache_key_add(&base_key, basic, sizeof(basic));
	cache_key_add(&base_key, extended, sizeof(extended));
}

/* Returns its wait status. */
static int end_compiler(struct compiler *compiler)
{
	int status = 0;

	if (compiler->pid) {
		kill(compiler->pid, SIGKILL);
		waitpid(compiler->pid, &status, 0);
		close(compiler->socket);
	}
	*compiler = (struct compiler){};
	return status;
}

static bool lose_compiler(struct compiler *compiler)
{
	int status = end_compiler(compiler);

	if (WIFSIGNALED(status))
		return diag(false, "the PTX compiler ended: %s", strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status) == EXIT_NO_LIBRARY)
		return diag(false, "%s cannot load its libraries: is LLVM 19 installed?",
			    compiler_path);
	return diag(false, "the PTX compiler ended with status %d", WEXITSTATUS(status));
}

static bool cannot_start(int error)
{
	return diag(false, "cannot start %s: %s", compiler_path, strerror(error));
}

static bool start_mould(void)
{
	char *arguments[] = { compiler_path, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], error;
	pid_t pid = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return cannot_start(errno);
	posix_spawn_file_actions_init(&actions);
	error = posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	error = error ?: posix_spawn(&pid, compiler_path, &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (error) {
		close(ends[0]);
		return cannot_start(error);
	}
	mould = (struct compiler){ .pid = pid, .socket = ends[0] };
	return true;
}

static bool start_compiler(struct compiler *compiler)
{
	bool answered;
	int ends[2];
	pid_t pid;

	if (!mould.pid && !start_mould())
		return false;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return cannot_start(errno);
	answered = !message_send(mould.socket, "", 1, &ends[1], 1) &&
		   read_all(mould.socket, &pid, sizeof(pid));
	close(ends[1]);
	if (!answered || pid < 0) {
		close(ends[0]);
		return answered ? cannot_start(-pid) : lose_compiler(&mould);
	}
	*compiler = (struct compiler){ .pid = pid, .socket = ends[0] };
	return true;
}

/* The one that has this source, or else a new one in place of the one used longest ago. */
static struct compiler *get_compiler(const struct cache_key *hash)
{
	struct compiler *oldest = compilers;

	for (struct compiler *at = compilers; at < compilers + MAX_COMPILERS; at++) {
		if (at->pid && !memcmp(&at->source_hash, hash, sizeof(*hash)))
			return at;
		if (at->used_ns < oldest->used_ns)
			oldest = at;
	}
	end_compiler(oldest);
	if (!start_compiler(oldest))
		return NULL;
	oldest->source_hash = *hash;
	return oldest;
}

static const char *pass_source(struct compile_client *client)
{
	struct conversation *talk = container_of(client, struct conversation, compiler);
	struct cache_key hash = {};

	talk->source = compile_fetch_source(talk->sandbox, &talk->request);
	if (!talk->source)
		return NULL;
	cache_key_add(&hash, talk->source, talk->request.source_size);
	return memcmp(&hash, &talk->request.source_hash, sizeof(hash)) ? NULL : talk->source;
}

static bool wait_unless_abandoned(struct compile_client *client)
{
	struct conversation *talk = container_of(client, struct conversation, compiler);
	struct pollfd events[] = { { client->socket, POLLIN, 0 }, { talk->sandbox, POLLRDHUP, 0 } };

	TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), -1));
	return !events[1].revents;
}

static bool ask_compiler(struct conversation *talk, struct compile_result *result)
{
	struct compiler *compiler = get_compiler(&talk->request.source_hash);

	if (!compiler)
		return false;
	compiler->used_ns = now_ns();
	talk->compiler =
		(struct compile_client){ compiler->socket, pass_source, wait_unless_abandoned };
	return compile_ask(&talk->compiler, &talk->request, result) || lose_compiler(compiler);
}

static void converse(int socket)
{
	struct conversation talk = { .sandbox = socket };
	struct compile_result result = {};
	struct cache_key key = base_key;
	size_t size;

	if (!read_all(socket, &talk.request, sizeof(talk.request)))
		return;
	cache_key_add(&key, &talk.request, sizeof(talk.request));
	result.data = cache_get(&key, &size);
	if (result.data) {
		compile_answer(socket, 0, result.data, size);
	} else if (ask_compiler(&talk, &result)) {
		/* Before the answer, since the program may end as soon as it has that. */
		if (!result.error)
			cache_put(&key, result.data, result.size);
		compile_answer(socket, result.error, result.data, result.size);
	} else {
		compile_answer(socket, -EIO, diag_get(), strlen(diag_get()));
	}
	free(result.data);
	free(talk.source);
}

static void *serve(void *argument)
{
	struct pollfd event = { .fd = (intptr_t)argument, .events = POLLIN };
	int socket, limit_ms = -1;
	char byte;

	find_compiler_program();
	for (;;) {
		if (!poll(&event, 1, limit_ms)) {
			for (int i = 0; i < MAX_COMPILERS; i++)
				end_compiler(&compilers[i]);
			end_compiler(&mould);
			limit_ms = -1;
			continue;
		}
		if (message_receive(event.fd, &byte, sizeof(byte), &socket, 1) <= 0)
			return NULL;
		if (socket >= 0) {
			converse(socket);
			close(socket);
		}
		limit_ms = IDLE_MS;
	}
}

int compile_server_start(int socket)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, serve, (void *)(intptr_t)socket);
}
