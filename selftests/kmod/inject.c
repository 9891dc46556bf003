// SPDX-License-Identifier: MIT
/*
 * Each allocation and each copy in a call fails in turn. The call must give a clean error, or get
 * by without. This needs a kernel with fault injection: see debug.config.
 */
#include <fcntl.h>
#include <inttypes.h>

#include "selftests/kmod/lib/fixture.h"

#define DRIVER "/sys/bus/pci/drivers/heddle/"

CLIENT_FIXTURE(inject)

static int fail_nth;

static void fail_at(int nth)
{
	char number[16];

	if (!fail_nth)
		fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	/* This write may itself be the one that fails. */
	while (write(fail_nth, number, sprintf(number, "%d", nth)) < 0)
		MUST(errno == EFAULT);
}

/* Stop injecting, and say whether the failure that was asked for has happened. */
static bool has_failed(void)
{
	char left[16] = "";

	if (pread(fail_nth, left, sizeof(left) - 1, 0) <= 0)
		*left = '1';
	fail_at(0);
	return *left == '0';
}

/*
 * Gives how many failures the call reported. Each try has a new client, since a copy that fails on
 * the way out leaves an object whose name is lost.
 */
static int sweep(struct client *client, int (*attempt)(struct client *client, int nth))
{
	int errors = 0;

	for (int nth = 1;; nth++) {
		int error = attempt(client, nth);

		if (!has_failed()) {
			MUST(!error);
			return errors;
		}
		MUST(!error || error == ENOMEM || error == EFAULT);
		errors += !!error;
		MUST(client_works(client));
		client_close(client);
		MUST(EVENTUALLY(device_is_idle(0)));
		client_open(client, 0, 0);
	}
}

/* A test that sweeps a call, whose arguments are all worked out before failures begin. */
#define SWEEP(name, least_errors, id, type, ...)                               \
	static int name##_attempt(struct client *client, int nth)              \
	{                                                                      \
		struct drm_heddle_##type argument = { __VA_ARGS__ };           \
                                                                               \
		fail_at(nth);                                                  \
		return call(client->fd, DRM_IOCTL_HEDDLE_##id, &argument);     \
	}                                                                      \
	TEST_F_TIMEOUT(inject, name, LONG_TEST)                                \
	{                                                                      \
		EXPECT_LE(least_errors, sweep(&self->client, name##_attempt)); \
	}

static uintptr_t a_push(struct client *client)
{
	static struct drm_heddle_push push;
	static u64 entry;

	push_release(client, client->board->semaphores, 1);
	entry = push_end(client);
	push = (struct drm_heddle_push){ client->channel, 1, (uintptr_t)&entry };
	return (uintptr_t)&push;
}

SWEEP(vram, 3, GEM_CREATE, gem_create, .size = 3 * HEDDLE_VRAM_PAGE)
SWEEP(system, 5, GEM_CREATE, gem_create, .size = 12 * KiB, .place = DRM_HEDDLE_PLACE_SYSTEM)
SWEEP(pin, 5, GEM_PIN, gem_pin, .pointer = (uintptr_t)pages_alloc(12 * KiB), .size = 12 * KiB)
SWEEP(vm, 3, VM_CREATE, vm_create, 0)
SWEEP(bind, 2, VM_BIND, vm_bind, .vm = client->vm, .handle = client->board_buffer.handle,
      .address = client->info.va_start + GiB, .size = HEDDLE_SYSTEM_PAGE)
SWEEP(group, 4, GROUP_CREATE, group_create, .vm = client->vm, .flags = DRM_HEDDLE_GROUP_EVENTFD,
      .eventfd = client->eventfd, .fault_handle = client->board_buffer.handle)
SWEEP(channel, 4, CHANNEL_CREATE, channel_create, .group = client->group)
SWEEP(submit, 3, SUBMIT, submit, .group = client->group, .push_count = 1,
      .push_size = sizeof(struct drm_heddle_push), .pushes = a_push(client))

/* @rule is "require" or "reject": fail only, or never, what is called from between two addresses.
 */
static void filter_range(const char *rule, u64 start, u64 end)
{
	static const char *const kinds[] = { "failslab", "fail_page_alloc", "fail_usercopy" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const char *folder = text("/sys/kernel/debug/%s", kinds[i]);

		MUST(!file_write(text("%s/%s-start", folder, rule), text("%#" PRIx64, start)));
		MUST(!file_write(text("%s/%s-end", folder, rule), text("%#" PRIx64, end)));
	}
}

static void filter_function(const char *rule, const char *symbol)
{
	char *symbols = file_read("/proc/kallsyms");
	char *line = strstr(symbols, symbol);
	u64 start, end = UINT64_MAX;

	MUST(line);
	while (line[-1] != '\n')
		line--;
	start = strtoull(line, NULL, 16);
	for (line = strtok(symbols, "\n"); line; line = strtok(NULL, "\n")) {
		u64 address = strtoull(line, NULL, 16);

		if (address > start)
			end = min_u64(end, address);
	}
	filter_range(rule, start, end);
}

FIXTURE(probe)
{
	char *name;
};

FIXTURE_SETUP(probe)
{
	self->name = pci_name(1);
	/* In Linux 6.12, DRM's part of probing crashes on some failures, and /proc/irq warns. */
	filter_function("require", " heddle_device_init\t");
	filter_function("reject", " register_irq_proc\n");
}

FIXTURE_TEARDOWN(probe)
{
	struct client client;

	filter_range("require", 0, UINT64_MAX);
	client_open(&client, 1, 0);
	EXPECT_TRUE(client_works(&client));
}

TEST_F_TIMEOUT(probe, unwinds, LONG_TEST)
{
	int errors = 0, bind = open(DRIVER "bind", O_WRONLY);
	bool failed = true;

	for (int nth = 1; failed; nth++) {
		file_write(DRIVER "unbind", self->name);
		fail_at(nth);
		errors += write(bind, self->name, strlen(self->name)) < 0;
		failed = has_failed();
	}
	EXPECT_LE(10, errors);
}

TEST_HARNESS_MAIN
