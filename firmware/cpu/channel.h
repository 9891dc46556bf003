/* SPDX-License-Identifier: MIT */
/*
 * The command processor: groups, their channels, and the units that execute methods. All of it runs
 * under the scheduler's lock, and whatever touches GPU memory runs under guard_run().
 *
 * It orders no more than the card does, so that a missing wait shows here too. A launch or a large
 * copy becomes a job, and the channel goes on to its next method while that runs.
 */
#ifndef FIRMWARE_CPU_CHANNEL_H
#define FIRMWARE_CPU_CHANNEL_H

#include "libgpu/backend/cpu/protocol.h"
#include "libgpu/util/list.h"
#include "uapi/hopper_launch.h"

#define DEFINE_REGISTER(unit, name, offset) REG_##name,
#define DEFINE_NOTHING(...)

/* Each method leaves its data in a register of the channel. */
enum channel_register {
	REG_NONE,
	HOPPER_METHODS(DEFINE_REGISTER, DEFINE_NOTHING, DEFINE_NOTHING) REG_COUNT
};

struct channel {
	struct group *group;
	const struct cpu_ring *ring;
	enum backend_engine engine;

	u32 get; /* entries fetched */
	const u32 *words; /* what is left of the last one */
	u32 words_left;
	/* The method that the next word is data for, which may be in a later entry. */
	u32 method, mode, data_left;

	u32 regs[REG_COUNT];
	u64 upload_address, upload_left;
	struct hopper_qmd inline_qmd;

	u32 grids, copies, compiles; /* jobs that have not finished */
};

struct group {
	struct list node;
	u64 name;
	struct cpu_group_page *page;
	int eventfd;
	_Atomic bool stopped;
	u32 jobs; /* of all its channels */
	u32 channel_count;
	bool acquiring; /* a channel waits for a semaphore */
	struct channel channels[CPU_MAX_CHANNELS];
};

/* The value of two registers whose names end in _HIGH and _LOW. */
#define CHANNEL_PAIR(channel, name) \
	((u64)(channel)->regs[REG_##name##_HIGH] << 32 | (channel)->regs[REG_##name##_LOW])

/* group.c. These two take the lock themselves. */

int group_open(u64 name, int memfd, int eventfd);
int group_close(u64 name);

/* Give each channel a turn. Returns whether any of them moved. */
bool groups_poll_locked(void);
/* Whether a channel waits for a value in memory, which can change with no kick. */
bool groups_acquiring_locked(void);
void group_fail_locked(struct group *group, const struct backend_fault *fault);
void group_interrupt(struct group *group);

/* channel.c */

/* Execute methods, for a bounded time. Returns whether there were any that could be. */
bool channel_run(struct channel *channel);
/* Raise a fault unless the commands are well formed. */
void command_require(bool condition);

/* The units. Each returns false if the method has to wait, and is then given it again. */

bool host_execute(struct channel *channel, enum channel_register method);
bool compute_execute(struct channel *channel, enum channel_register method);
bool copy_execute(struct channel *channel, enum channel_register method);

/* host.c */

struct release {
	u64 address, payload;
	bool wide, timestamp;
};

void semaphore_release(const struct release *release);

/* compute.c: methods whose data comes in runs. Both return how many words they took. */

u32 compute_upload(struct channel *channel, const u32 *words, u32 count);
u32 compute_inline_qmd(struct channel *channel, u32 first, const u32 *words, u32 count);

#endif
