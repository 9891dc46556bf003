// SPDX-License-Identifier: MIT
#include "firmware/cpu/confine.h"

#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libgpu/util/diag.h"

/* clang-format off */
static const int common_calls[] = {
	SCMP_SYS(read), SCMP_SYS(write), SCMP_SYS(close), SCMP_SYS(futex),
	SCMP_SYS(mmap), SCMP_SYS(munmap), SCMP_SYS(mprotect), SCMP_SYS(madvise), SCMP_SYS(brk),
	SCMP_SYS(clock_gettime), SCMP_SYS(getpid), SCMP_SYS(gettid),
	SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn),
	SCMP_SYS(sigaltstack), SCMP_SYS(restart_syscall), SCMP_SYS(exit), SCMP_SYS(exit_group),
};

static const int sandbox_calls[] = {
	SCMP_SYS(poll), SCMP_SYS(sendmsg), SCMP_SYS(recvmsg), SCMP_SYS(timerfd_settime),
	SCMP_SYS(sched_yield), SCMP_SYS(set_robust_list), SCMP_SYS(rseq),
};
/* clang-format on */

static int allow(scmp_filter_ctx filter, const int *calls, size_t count)
{
	int error = 0;

	for (size_t i = 0; i < count && !error; i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
	return error;
}

static int allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
	return seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call, 1, &condition);
}

static int allow_sandbox(scmp_filter_ctx filter)
{
	/* Only a stream socket, since a datagram socket could send to any address. */
	return allow(filter, sandbox_calls, ARRAY_SIZE(sandbox_calls)) ?:
		       allow_if(filter, SCMP_SYS(clone), SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)) ?:
		       seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socketpair), 2,
					SCMP_A0(SCMP_CMP_EQ, AF_UNIX),
					SCMP_A1(SCMP_CMP_EQ, SOCK_STREAM));
}

int confine(enum confine_role role)
{
	/* The C library falls back from a call that is missing, as from clone3() and mremap(). */
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int error;

	if (!filter)
		return diag(-ENOMEM, "cannot create a seccomp filter");
	error = allow(filter, common_calls, ARRAY_SIZE(common_calls));
	error = error ?: allow_if(filter, SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_EQ, getpid()));
	if (!error && role == CONFINE_SANDBOX)
		error = allow_sandbox(filter);
	error = error ?: seccomp_load(filter);
	seccomp_release(filter);
	return error ? diag(error, "cannot load a seccomp filter: %s", strerror(-error)) : 0;
}
