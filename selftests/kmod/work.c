// SPDX-License-Identifier: MIT
/* Submitting and waiting, and what faults, time limits and signals do to them. */
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/time.h>

#include "selftests/kmod/lib/fixture.h"

CLIENT_FIXTURE(work)

static bool is_signalled(struct client *client, int timeout_ms)
{
	return poll(&(struct pollfd){ client->eventfd, POLLIN, 0 }, 1, timeout_ms) == 1;
}

/* A process asleep until client_stall()'s work ends. Its status is the result of its wait. */
static pid_t start_waiter(struct client *client)
{
	pid_t child = fork();

	if (!child)
		_exit(client_wait(client, &client->board->semaphores[1], 1, INT64_MAX));
	child_await_sleep(child);
	return child;
}

TEST_F(work, completion_wakes_every_waiter)
{
	struct client *client = &self->client;
	pid_t first, second;

	client_stall(client);
	first = start_waiter(client);
	second = start_waiter(client);
	client->board->semaphores[0] = 1;
	EXPECT_EQ(0, child_status(first));
	EXPECT_EQ(0, child_status(second));
}

/* The watchdog would cover for a lost interrupt, but 200 of those would outlast the test. */
TEST_F(work, no_wakeup_is_lost)
{
	for (int i = 0; i < 200; i++) {
		ASSERT_EQ(0, client_finish(&self->client));
	}
}

TEST_F(work, the_eventfd_is_signalled_only_when_armed)
{
	struct client *client = &self->client;

	ASSERT_EQ(0, client_finish(client));
	EXPECT_FALSE(is_signalled(client, 0));
	client_stall(client);
	ASSERT_EQ(0, CALL(client->fd, GROUP_ARM, group_arm, .group = client->group));
	client->board->semaphores[0] = 1;
	EXPECT_TRUE(is_signalled(client, 20000));
}

TEST_F(work, one_submission_feeds_several_channels)
{
	struct client *client = &self->client;
	u64 entries[HEDDLE_ENGINES], *turn = client->board->semaphores;
	struct drm_heddle_push pushes[HEDDLE_ENGINES];

	/* Each waits for the one after it, so they must run independently. */
	for (u32 i = 0; i < HEDDLE_ENGINES; i++) {
		struct drm_heddle_channel_create create = { .group = client->group, .engine = i };

		ASSERT_EQ(0, call(client->fd, DRM_IOCTL_HEDDLE_CHANNEL_CREATE, &create));
		push_acquire(client, turn, HEDDLE_ENGINES - 1 - i);
		push_release(client, turn, HEDDLE_ENGINES - i);
		entries[i] = push_end(client);
		pushes[i] = (struct drm_heddle_push){ create.channel, 1, (uintptr_t)&entries[i] };
	}
	ASSERT_EQ(0, CALL(client->fd, SUBMIT, submit, .group = client->group,
			  .push_count = HEDDLE_ENGINES, .push_size = sizeof(*pushes),
			  .pushes = (uintptr_t)pushes));
	EXPECT_EQ(0, client_wait(client, turn, HEDDLE_ENGINES, patience()));
}

TEST_F(work, a_ring_fills_drains_and_wraps)
{
	struct client *client = &self->client;
	u64 entries[700], *turn = &client->board->semaphores[2];
	int error = 0;

	push_acquire(client, turn, 0);
	entries[0] = push_end(client);
	for (size_t i = 1; i < ARRAY_SIZE(entries); i++)
		entries[i] = entries[0];
	client_stall(client);
	for (int i = 0; i < 10 && !error; i++)
		error = client_submit(client, entries, ARRAY_SIZE(entries));
	EXPECT_EQ(EBUSY, error);
	client->board->semaphores[0] = 1;
	ASSERT_TRUE(EVENTUALLY(!client_finish(client)));

	/* Each entry waits for the one before, so one that is lost or out of place stops the rest.
	 */
	for (u64 round = 0; round < 3; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
			push_acquire(client, turn, round * ARRAY_SIZE(entries) + i);
			push_release(client, turn, round * ARRAY_SIZE(entries) + i + 1);
			entries[i] = push_end(client);
		}
		ASSERT_EQ(0, client_submit(client, entries, ARRAY_SIZE(entries)));
		ASSERT_EQ(0,
			  client_wait(client, turn, (round + 1) * ARRAY_SIZE(entries), patience()));
	}
}

static void on_alarm(int signal_number __unused)
{
}

TEST_F(work, an_interrupted_wait_can_be_repeated)
{
	struct itimerval often = { { .tv_usec = 20000 }, { .tv_usec = 20000 } };
	struct client *client = &self->client;
	u64 *result = &client->board->semaphores[1];
	s64 deadline;
	int error;

	client_stall(client);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	EXPECT_EQ(EINTR, client_wait(client, result, 1, INT64_MAX));

	/* Repeating does not put the deadline off. */
	deadline = now_ns() + 200 * MILLISECOND;
	while ((error = client_wait(client, result, 1, deadline)) == EINTR)
		;
	EXPECT_EQ(ETIME, error);
	EXPECT_LE(deadline, (s64)now_ns());

	client->board->semaphores[0] = 1;
	while ((error = client_wait(client, result, 1, INT64_MAX)) == EINTR)
		;
	EXPECT_EQ(0, error);

	/* Calls that wait for the device are not cut short. */
	often.it_interval.tv_usec = often.it_value.tv_usec = 3000;
	setitimer(ITIMER_REAL, &often, NULL);
	for (int i = 0; i < 20; i++) {
		struct buffer buffer = client_alloc(client, DRM_HEDDLE_PLACE_VRAM, 2 * MiB);

		client_free(client, &buffer);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

TEST_F(work, a_fault_stops_its_own_group_and_wakes_its_waiters)
{
	struct client *client = &self->client, sibling = *client, stranger;
	u64 wild = client->info.va_start + GiB, *semaphores = client->board->semaphores;
	struct heddle_fault fault;
	pid_t waiter;

	client_open(&stranger, 0, 0);
	client_stall(&stranger);
	client_new_group(&sibling, 0);

	push_release(client, &semaphores[2], 1);
	push_acquire(client, &semaphores[0], 1);
	push_copy(client, wild, client_address(client, semaphores), 8);
	push_release(client, &semaphores[1], 1);
	ASSERT_EQ(0, client_kick(client));
	waiter = start_waiter(client);
	semaphores[0] = 1;
	EXPECT_EQ(ECANCELED, child_status(waiter));
	EXPECT_TRUE(is_signalled(client, 20000));

	fault = client_fault(client);
	EXPECT_EQ(HEDDLE_FAULT_ADDRESS, fault.kind);
	EXPECT_EQ(wild, fault.address);
	EXPECT_EQ(0, memcmp(&fault, &client->board->fault, sizeof(fault)));
	EXPECT_EQ(0, client_wait(client, &semaphores[2], 1, 0));
	EXPECT_EQ(ECANCELED, client_finish(client));
	EXPECT_EQ(ECANCELED, CALL(client->fd, GROUP_ARM, group_arm, .group = client->group));
	EXPECT_EQ(ECANCELED,
		  CALL(client->fd, CHANNEL_CREATE, channel_create, .group = client->group));

	EXPECT_TRUE(client_works(&sibling));
	stranger.board->semaphores[0] = 1;
	EXPECT_TRUE(client_works(&stranger));
	client_close(&stranger);
}

TEST_F(work, a_time_limit_stops_its_own_group_and_wakes_its_waiters)
{
	struct client *client = &self->client, limited;

	client_stall(client);
	client_open(&limited, 0, 300);
	usleep(400 * 1000);
	EXPECT_EQ(HEDDLE_FAULT_NONE, client_fault(&limited).kind);

	client_stall(&limited);
	EXPECT_EQ(ECANCELED, client_wait(&limited, &limited.board->semaphores[1], 1, patience()));
	EXPECT_EQ(HEDDLE_FAULT_TIMEOUT, client_fault(&limited).kind);
	client_close(&limited);

	client->board->semaphores[0] = 1;
	EXPECT_TRUE(client_works(client));
}

TEST_F(work, destroying_a_group_abandons_its_work_and_wakes_its_waiters)
{
	struct client *client = &self->client;
	pid_t waiter;

	client_stall(client);
	waiter = start_waiter(client);
	ASSERT_EQ(0, CALL(client->fd, GROUP_DESTROY, group_destroy, .group = client->group));
	EXPECT_EQ(ECANCELED, child_status(waiter));

	client->board->semaphores[0] = 1;
	client_new_group(client, 0);
	EXPECT_TRUE(client_works(client));
	EXPECT_EQ(0, client->board->semaphores[1]);
}

static u64 pinned_pages(void)
{
	const char *statistics = file_read("/proc/vmstat");

	return number_after(statistics, "nr_foll_pin_acquired") -
	       number_after(statistics, "nr_foll_pin_released");
}

/* Each round takes all the VRAM and most of the firmware's cap on pinned memory. */
TEST(killing_a_process_in_mid_work_frees_all_it_held)
{
	for (int round = 0; round < 3; round++) {
		int ready = eventfd(0, 0);
		pid_t child = fork();

		if (!child) {
			struct buffer vram, system;
			struct client client;

			client_open(&client, 0, 0);
			vram = client_alloc(&client, DRM_HEDDLE_PLACE_VRAM, client.info.vram_size);
			system = client_alloc(&client, DRM_HEDDLE_PLACE_SYSTEM, 40 * MiB);
			client_pin(&client, pages_alloc(64 * KiB), 64 * KiB);
			for (int i = 0; i < 50; i++)
				push_copy(&client, system.address, vram.address, system.size);
			client_stall(&client);
			eventfd_write(ready, 1);
			_exit(client_finish(&client));
		}
		ASSERT_EQ(1, poll(&(struct pollfd){ ready, POLLIN, 0 }, 1, 20000));
		EXPECT_FALSE(device_is_idle(0));
		kill(child, SIGKILL);
		EXPECT_EQ(128 + SIGKILL, child_status(child));
		EXPECT_TRUE(device_is_idle(0));
		EXPECT_TRUE(EVENTUALLY(!pinned_pages()));
	}
}

TEST_HARNESS_MAIN
