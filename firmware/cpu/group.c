// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "firmware/cpu/channel.h"
#include "firmware/cpu/guard.h"
#include "firmware/cpu/scheduler.h"
#include "libgpu/util/diag.h"

/* Only the control thread changes these, under the scheduler's lock. */
static struct list groups = LIST_INIT(groups);
static unsigned int group_count;

/* Takes over @eventfd if it succeeds. */
int group_open(u64 name, int memfd, int eventfd)
{
	struct group *group;

	if (group_count == CPU_MAX_GROUPS)
		return diag(-ENOMEM, "an address space has at most %d groups", CPU_MAX_GROUPS);
	group = calloc(1, sizeof(*group));
	if (!group)
		return diag(-ENOMEM, "out of memory");
	group->page =
		mmap(NULL, sizeof(*group->page), PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
	if (group->page == MAP_FAILED) {
		free(group);
		return diag(-ENOMEM, "cannot map a group's rings: %m");
	}
	group->name = name;
	group->eventfd = eventfd;
	scheduler_lock();
	list_append(&groups, &group->node);
	group_count++;
	scheduler_unlock();
	return 0;
}

int group_close(u64 name)
{
	list_for_each(struct group, group, &groups, node) {
		if (group->name != name)
			continue;
		scheduler_lock();
		list_remove(&group->node);
		group_count--;
		scheduler_stop_locked(group);
		scheduler_drain_locked(group);
		scheduler_unlock();
		munmap(group->page, sizeof(*group->page));
		close(group->eventfd);
		free(group);
		return 0;
	}
	return diag(-EINVAL, "there is no such group");
}

void group_interrupt(struct group *group)
{
	/* The exchange also orders the releases before it against the waiter's arming. */
	if (atomic_exchange(&group->page->armed, false))
		eventfd_write(group->eventfd, 1);
}

void group_fail_locked(struct group *group, const struct backend_fault *fault)
{
	if (group->stopped)
		return;
	scheduler_stop_locked(group);
	group->page->fault = *fault;
	group->page->faulted = true;
	group_interrupt(group);
}

struct turn {
	struct group *group;
	bool moved;
};

static void run_channels(void *argument)
{
	struct turn *turn = argument;
	struct group *group = turn->group;
	u32 count = group->page->channel_count;

	command_require(count <= CPU_MAX_CHANNELS);
	for (; group->channel_count < count; group->channel_count++) {
		struct channel *channel = &group->channels[group->channel_count];

		channel->group = group;
		channel->ring = &group->page->rings[group->channel_count];
		channel->engine = channel->ring->engine;
	}
	group->acquiring = false;
	for (u32 i = 0; i < count; i++)
		turn->moved |= channel_run(&group->channels[i]);
}

bool groups_poll_locked(void)
{
	struct turn turn = {};
	struct backend_fault fault;

	list_for_each(struct group, group, &groups, node) {
		turn.group = group;
		if (!group->stopped && !guard_run(run_channels, &turn, &group->stopped, &fault))
			group_fail_locked(group, &fault);
	}
	return turn.moved;
}

bool groups_acquiring_locked(void)
{
	list_for_each(struct group, group, &groups, node)
		if (group->acquiring && !group->stopped)
			return true;
	return false;
}
