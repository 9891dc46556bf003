// SPDX-License-Identifier: MIT
/*
 * Processes share one page for an event, and no GPU memory. Each record takes a higher number, and
 * a host call in its stream marks that number as finished. Records on different streams finish in
 * any order, so each has a slot of its own. A wait in a stream is a host call too.
 *
 * Other processes can write anything to the page, so nothing read from it is used unchecked.
 */
#include "libgpu/core/beacon.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libgpu/core/fault.h"
#include "libgpu/core/interrupt.h"
#include "libgpu/core/pass.h"
#include "libgpu/core/process.h"
#include "libgpu/core/stream.h"
#include "libgpu/util/io.h"

enum {
	RECORDS = 126,
	SLICE_NS = 50000000,
};

struct record {
	_Atomic u64 began, finished, failed; /* the numbers of the last records that did */
	_Atomic u32 pid, pid_namespace;
};

struct board {
	_Atomic u64 records;
	_Atomic u32 futex, sleepers;
	struct record slots[RECORDS];
};

struct beacon {
	struct offer offer; /* of another process's, only the pass */
	bool has_pass;
	struct board *board;
	_Atomic u64 own_record;
	atomic_uint references;
	struct list link; /* under LOCK_PASSES, while it has a descriptor */
};

/* One record, as a host call sees it. */
struct flash {
	struct beacon *beacon;
	gpu_context *context;
	u64 number;
};

static struct list beacons = LIST_INIT(beacons);
static _Atomic u32 own_namespace;

static gpu_status map_board(int fd, struct board **board)
{
	struct stat file;

	*board = mmap(NULL, sizeof(**board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (*board == MAP_FAILED)
		return diag(GPU_ERROR_SYSTEM, "cannot map a shared event: %m");
	madvise(*board, sizeof(**board), MADV_DONTFORK);
	if (!own_namespace && !stat("/proc/self/ns/pid", &file))
		own_namespace = file.st_ino;
	return GPU_OK;
}

gpu_status beacon_open(const gpu_pass *pass, struct beacon **result)
{
	struct beacon *beacon = calloc(1, sizeof(*beacon));
	gpu_status status;
	struct goods goods;
	int fd;

	if (!beacon)
		return status_no_memory();
	if (pass) {
		status = pass_redeem(pass, GOODS_EVENT, &goods, &fd);
	} else {
		fd = memfd_create_fixed("heddle-event", sizeof(struct board));
		status = fd < 0 ? diag(GPU_ERROR_SYSTEM, "cannot make a shared event: %m") : GPU_OK;
	}
	if (!status) {
		status = map_board(fd, &beacon->board);
		if (status || pass)
			close(fd);
	}
	if (status) {
		free(beacon);
		return status;
	}
	beacon->references = 1;
	beacon->has_pass = pass;
	beacon->offer = (struct offer){ .goods.kind = GOODS_EVENT, .fd = pass ? -1 : fd };
	if (pass) {
		beacon->offer.pass = *pass;
	} else {
		process_lock(LOCK_PASSES);
		list_append(&beacons, &beacon->link);
		process_unlock(LOCK_PASSES);
	}
	*result = beacon;
	return GPU_OK;
}

static void put(struct beacon *beacon)
{
	if (--beacon->references)
		return;
	munmap(beacon->board, sizeof(*beacon->board));
	free(beacon);
}

void beacon_close(struct beacon *beacon)
{
	if (beacon->offer.fd >= 0) {
		offer_withdraw(&beacon->offer);
		process_lock(LOCK_PASSES);
		list_remove(&beacon->link);
		close(beacon->offer.fd);
		process_unlock(LOCK_PASSES);
	}
	put(beacon);
}

gpu_status beacon_export(struct beacon *beacon, gpu_pass *pass)
{
	gpu_status status = beacon->has_pass ? GPU_OK : offer_make(&beacon->offer);

	beacon->has_pass = !status;
	if (!status)
		*pass = beacon->offer.pass;
	return status;
}

static struct record *slot_of(const struct flash *flash)
{
	return &flash->beacon->board->slots[flash->number % RECORDS];
}

static void drop(struct flash *flash)
{
	put(flash->beacon);
	free(flash);
}

static void signal_in_call(gpu_status status, void *data)
{
	struct flash *flash = data;
	struct board *board = flash->beacon->board;
	struct record *slot = slot_of(flash);
	u64 finished = slot->finished;

	if (status)
		slot->failed = flash->number;
	while (finished < flash->number &&
	       !atomic_compare_exchange_weak(&slot->finished, &finished, flash->number))
		;
	board->futex++;
	if (board->sleepers)
		syscall(SYS_futex, &board->futex, FUTEX_WAKE, INT_MAX);
	drop(flash);
}

static struct flash *new_flash(struct beacon *beacon, gpu_stream *stream)
{
	struct flash *flash = malloc(sizeof(*flash));

	if (flash) {
		*flash = (struct flash){ beacon, stream->context, beacon->board->records };
		beacon->references++;
	}
	return flash;
}

static bool has_nothing_to_do(gpu_stream *stream)
{
	bool idle;

	if (context_lock_healthy(stream->context))
		return false;
	idle = !stream_join(stream) && stream_is_idle(stream);
	context_unlock(stream->context);
	return idle;
}

/* A record in a slot that is still in use would end the waits for both. That is the last resort. */
static u64 number_after(const struct board *board, u64 last)
{
	for (u64 step = 1; step <= RECORDS; step++) {
		const struct record *slot = &board->slots[(last + step) % RECORDS];

		if (slot->finished >= slot->began)
			return last + step;
	}
	return last + 1;
}

gpu_status beacon_record(struct beacon *beacon, gpu_stream *stream)
{
	struct flash *flash = new_flash(beacon, stream);

	if (!flash)
		return status_no_memory();
	/* The slot is filled first, so that a waiter never judges by an earlier process's life. */
	for (u64 last = flash->number; true;) {
		flash->number = number_after(beacon->board, last);
		slot_of(flash)->pid = getpid();
		slot_of(flash)->pid_namespace = own_namespace;
		if (atomic_compare_exchange_strong(&beacon->board->records, &last, flash->number))
			break;
	}
	slot_of(flash)->pid = getpid();
	slot_of(flash)->began = flash->number;
	beacon->own_record = flash->number;
	if (!has_nothing_to_do(stream))
		return stream_call_owning(stream, signal_in_call, flash);
	signal_in_call(GPU_OK, flash);
	return GPU_OK;
}

bool beacon_is_foreign(const struct beacon *beacon)
{
	return beacon->board->records != beacon->own_record;
}

/* A pid means nothing in another namespace, so a process there counts as alive. */
static bool has_died(const struct record *slot)
{
	struct pollfd process = { .events = POLLIN };
	bool died;

	if (!own_namespace || slot->pid_namespace != own_namespace)
		return false;
	process.fd = syscall(SYS_pidfd_open, (pid_t)slot->pid, 0);
	if (process.fd < 0)
		return errno == ESRCH;
	died = poll(&process, 1, 0) > 0;
	close(process.fd);
	return died;
}

static gpu_status judge(const struct flash *flash, bool suspicious)
{
	const struct record *slot = slot_of(flash);
	bool died = suspicious && slot->finished < flash->number && has_died(slot);

	if (slot->finished < flash->number)
		return died ? diag(GPU_ERROR_SYSTEM,
				   "the process that recorded the event has died") :
			      diag(GPU_NOT_READY, "the work has not finished");
	if (flash->number && slot->failed == flash->number)
		return diag(GPU_ERROR_SYSTEM, "the work before the event's record had a fault");
	return GPU_OK;
}

static gpu_status await(const struct flash *flash, bool interruptible)
{
	struct board *board = flash->beacon->board;
	gpu_status status = judge(flash, false);
	u64 start = now_ns();
	bool watching = false;

	while (status == GPU_NOT_READY) {
		u32 seen = board->futex;

		board->sleepers++;
		if (slot_of(flash)->finished < flash->number)
			syscall(SYS_futex, &board->futex, FUTEX_WAIT, seen,
				&(struct timespec){ .tv_nsec = SLICE_NS });
		board->sleepers--;
		status = context_status(flash->context) ?: judge(flash, true);
		if (status != GPU_NOT_READY || !interruptible)
			continue;
		if (!watching)
			interrupt_watch();
		watching = true;
		if (interrupt_is_due(start))
			status = diag(GPU_ERROR_INTERRUPTED,
				      "Ctrl-C ended the wait, and the work goes on");
	}
	if (watching)
		interrupt_unwatch();
	return status;
}

gpu_status beacon_wait(struct beacon *beacon, gpu_context *context, bool query)
{
	struct flash flash = { beacon, context, beacon->board->records };

	return context_status(context) ?:
		       query	       ? judge(&flash, true) :
	       context_may_wait()      ?:
					 await(&flash, true);
}

/* What follows would read what the other process never wrote, so its failure is a fault here. */
static void wait_in_call(gpu_status status, void *data)
{
	struct flash *flash = data;

	workers_note_blocking(true);
	if (!status && await(flash, false) == GPU_ERROR_SYSTEM)
		fault_raise(flash->context);
	workers_note_blocking(false);
	drop(flash);
}

gpu_status beacon_after(struct beacon *beacon, gpu_stream *stream)
{
	struct flash *flash = new_flash(beacon, stream);

	if (!flash)
		return status_no_memory();
	if (judge(flash, false))
		return stream_call_owning(stream, wait_in_call, flash);
	drop(flash);
	return context_status(stream->context);
}

void beacons_disown(void)
{
	list_for_each(struct beacon, beacon, &beacons, link)
		close(beacon->offer.fd);
	list_init(&beacons);
	own_namespace = 0;
}
