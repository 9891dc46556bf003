// SPDX-License-Identifier: MIT
/* What is left to a sandbox that a kernel has taken over: its system calls and its supervisor. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "firmware/cpu/compile.h"
#include "firmware/cpu/confine.h"
#include "libgpu/util/message.h"
#include "selftests/harness.h"

#define DENIED(call) CHECK((call) < 0 && errno == ENOSYS)

static void check_confinement(enum confine_role role)
{
	pid_t parent = getpid();
	int status, ends[2];

	if (fork()) {
		CHECK(wait(&status) > 0 && !status);
		return;
	}
	CHECK(!confine(role));
	DENIED(open("/dev/null", O_RDONLY));
	DENIED(execl("/bin/false", "false", NULL));
	DENIED(fork());
	DENIED(kill(parent, 0));
	DENIED(syscall(SYS_tgkill, parent, parent, 0));
	DENIED(process_vm_readv(parent, NULL, 0, NULL, 0, 0));
	DENIED(socket(AF_UNIX, SOCK_STREAM, 0));
	DENIED(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	DENIED(syscall(SYS_mremap, NULL, 0, 0, 0));
	CHECK_EQ(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends), role == CONFINE_SANDBOX);
	_exit(0);
}

TEST(no_file_program_or_process_is_within_reach)
{
	check_confinement(CONFINE_SANDBOX);
	check_confinement(CONFINE_COMPILER);
}

#define MODULE(name) \
	".version 8.0\n.target sm_90\n.address_size 64\n.entry " name "()\n{\nret;\n}\n"

static int supervisor;
static const char *offered;

static const char *offer(struct compile_client *client __unused)
{
	return offered;
}

static bool keep_waiting(struct compile_client *client __unused)
{
	return true;
}

/* Ask for the report of @claimed, and send @sent as its source. */
static struct compile_result ask(const char *claimed, const char *sent)
{
	struct compile_request request = { .source_size = strlen(claimed) + 1,
					   .variant.kernel = COMPILE_REPORT };
	struct compile_client client = { .source = offer, .wait = keep_waiting };
	struct compile_result result;
	int ends[2];

	cache_key_add(&request.source_hash, claimed, request.source_size);
	offered = sent;
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
	CHECK(!message_send(supervisor, "", 1, &ends[1], 1));
	close(ends[1]);
	client.socket = ends[0];
	CHECK(compile_ask(&client, &request, &result));
	close(ends[0]);
	return result;
}

static void start_server(void)
{
	int ends[2];

	setenv("XDG_CACHE_HOME", "/dev/null", 1);
	CHECK(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
	CHECK(!compile_server_start(ends[0]));
	supervisor = ends[1];
}

TEST(one_source_cannot_be_compiled_under_the_hash_of_another)
{
	struct compile_result result;

	start_server();
	result = ask(MODULE("good"), MODULE("evil"));
	CHECK_EQ(result.error, -EIO);
	free(result.data);
	result = ask(MODULE("good"), MODULE("good"));
	CHECK(!result.error && memmem(result.data, result.size, "good", 4));
	free(result.data);
}

TEST(more_modules_than_compilers_each_get_their_own_answer)
{
	start_server();
	for (int i = 0; i < 12; i++) {
		char source[128], name[8];
		struct compile_result result;

		snprintf(name, sizeof(name), "k%d_", i % 6);
		snprintf(source, sizeof(source), MODULE("%s"), name);
		result = ask(source, source);
		CHECK(!result.error && memmem(result.data, result.size, name, strlen(name)));
		free(result.data);
	}
}
