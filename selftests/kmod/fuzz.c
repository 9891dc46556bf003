// SPDX-License-Identifier: MIT
/*
 * Seeded random ioctls and pushbuffers crash nothing. HEDDLE_SEED picks another sequence.
 *
 * Each call starts out valid and then has a few words changed, so that many get past the checks.
 * Several threads share one file, so that calls race with the destruction of what they use.
 */
#include <pthread.h>
#include <sys/ioctl.h>

#include "selftests/kmod/lib/fixture.h"
#include "uapi/hopper_methods.h"

#define WORKERS 3
#define CALLS 5000
#define PUSHBUFFERS 100
#define FEW_IDS 4

CLIENT_FIXTURE(fuzz)

struct worker {
	pthread_t thread;
	unsigned int index;
	struct client *client;
	u64 entry;
};

static thread_local unsigned int state;
static u32 successes[DRM_HEDDLE_WAIT + 1];

static void seed(unsigned int stream)
{
	state = strtoul(getenv("HEDDLE_SEED") ?: "1", NULL, 0) * (WORKERS + 1) + stream;
}

static u32 below(u32 limit)
{
	return rand_r(&state) % limit;
}

static u32 odd_word(void)
{
	switch (below(4)) {
	case 0:
		return below(8);
	case 1:
		return 1u << below(32);
	case 2:
		return -(1u << below(32));
	default:
		return below(1 << 16) << 16 | below(1 << 16);
	}
}

struct request {
	unsigned long number;
	u64 argument[8];
};

#define REQUEST(ioctl, ...)                                                \
	({                                                                 \
		struct request request_ = { .number = (ioctl) };           \
                                                                           \
		memcpy(request_.argument, &__VA_ARGS__, _IOC_SIZE(ioctl)); \
		request_;                                                  \
	})
#define HEDDLE(id, type, ...) \
	case DRM_HEDDLE_##id: \
		return REQUEST(DRM_IOCTL_HEDDLE_##id, (struct drm_heddle_##type){ __VA_ARGS__ })

static struct request valid_request(struct client *client, unsigned int id, void *pages,
				    struct drm_heddle_push *push)
{
	u32 vm = 1 + below(FEW_IDS), group = 1 + below(FEW_IDS), handle = 2 + below(FEW_IDS);
	u64 address = client->info.va_start + (1 + below(FEW_IDS)) * HEDDLE_VRAM_PAGE;
	u64 size = below(2) ? HEDDLE_VRAM_PAGE : HEDDLE_SYSTEM_PAGE;

	switch (id) {
		HEDDLE(QUERY, query, below(2), below(512), (uintptr_t)pages);
		HEDDLE(GEM_CREATE, gem_create, .size = size, .place = size == HEDDLE_SYSTEM_PAGE);
		HEDDLE(GEM_PIN, gem_pin, .pointer = (uintptr_t)pages, .size = HEDDLE_SYSTEM_PAGE);
		HEDDLE(GEM_INFO, gem_info, .handle = handle);
		HEDDLE(VM_CREATE, vm_create, 0);
		HEDDLE(VM_DESTROY, vm_destroy, .vm = vm);
		HEDDLE(VM_BIND, vm_bind, .vm = vm, .handle = handle, .address = address,
		       .size = size);
		HEDDLE(VM_UNBIND, vm_unbind, .vm = vm, .address = address, .size = size);
		HEDDLE(GROUP_CREATE, group_create, .vm = vm, .flags = DRM_HEDDLE_GROUP_EVENTFD,
		       .eventfd = client->eventfd, .fault_handle = below(2) * handle);
		HEDDLE(GROUP_DESTROY, group_destroy, .group = group);
		HEDDLE(GROUP_STATE, group_state, .group = group);
		HEDDLE(GROUP_ARM, group_arm, .group = group);
		HEDDLE(CHANNEL_CREATE, channel_create, .group = group,
		       .engine = below(HEDDLE_ENGINES));
		HEDDLE(SUBMIT, submit, .group = group, .push_count = 1, .push_size = sizeof(*push),
		       .pushes = (uintptr_t)push);
		HEDDLE(WAIT, wait, .group = group, .handle = handle, .value = below(2),
		       .deadline_ns = now_ns() + MILLISECOND);
	default:
		return REQUEST(DRM_IOCTL_GEM_CLOSE, (struct drm_gem_close){ .handle = handle });
	}
}

/* Changing these would only stall the test, or have it write over itself. */
static bool is_spared(unsigned int id, u32 word)
{
	return (id == DRM_HEDDLE_WAIT &&
		word / 2 == offsetof(struct drm_heddle_wait, deadline_ns) / 8) ||
	       (id == DRM_HEDDLE_QUERY &&
		word / 2 == offsetof(struct drm_heddle_query, pointer) / 8);
}

static void *call_at_random(void *argument)
{
	struct worker *worker = argument;
	struct drm_heddle_push push = { 1, 1, (uintptr_t)&worker->entry };
	void *pages = pages_alloc(HEDDLE_SYSTEM_PAGE);
	struct client *client = worker->client;

	seed(worker->index);
	/* One thread's allocations fail at random, on a kernel that is set up for it. */
	if (worker->index == 0)
		file_write("/proc/thread-self/make-it-fail", "1");
	for (int i = 0; i < CALLS; i++) {
		unsigned int id = below(DRM_HEDDLE_WAIT + 3);
		struct request request = valid_request(client, id, pages, &push);
		int error;

		while (!below(3)) {
			u32 word = below(_IOC_SIZE(request.number) / sizeof(u32));

			if (!is_spared(id, word))
				((u32 *)request.argument)[word] = odd_word();
		}
		/* Zeroing much of the guest's memory takes long, and shows nothing. */
		if (id == DRM_HEDDLE_GEM_CREATE && request.argument[0] < 2 * GiB)
			request.argument[0] %= 16 * MiB;
		error = call(client->fd, request.number, request.argument);
		MUST(error != ENODEV);
		/* The kernel's DMA checker can count only seven mappings of one page. */
		if (id == DRM_HEDDLE_GEM_PIN)
			madvise(pages, HEDDLE_SYSTEM_PAGE, MADV_DONTNEED);
		if (!error && id <= DRM_HEDDLE_WAIT)
			__atomic_add_fetch(&successes[id], 1, __ATOMIC_RELAXED);
		if (worker->index == 1 && !below(100))
			debugfs_read(0, below(2) ? "rings" : "vms");
	}
	return NULL;
}

TEST_F_TIMEOUT(fuzz, ioctls, LONG_TEST)
{
	struct client *client = &self->client;
	struct worker workers[WORKERS];

	for (unsigned int i = 0; i < WORKERS; i++) {
		push_release(client, client->board->semaphores, 1);
		workers[i] =
			(struct worker){ .index = i, .client = client, .entry = push_end(client) };
		ASSERT_EQ(0, pthread_create(&workers[i].thread, NULL, call_at_random, &workers[i]));
	}
	for (unsigned int i = 0; i < WORKERS; i++)
		pthread_join(workers[i].thread, NULL);
	for (unsigned int id = 0; id <= DRM_HEDDLE_WAIT; id++) {
		EXPECT_LT(0, successes[id]) TH_LOG("ioctl %u never got past its checks", id);
	}

	client_close(client);
	client_open(client, 0, 0);
	EXPECT_TRUE(client_works(client));
}

TEST_F_TIMEOUT(fuzz, pushbuffers, LONG_TEST)
{
	struct client *bystander = &self->client, victim;
	unsigned int faults = 0;

	seed(WORKERS);
	client_open(&victim, 0, 100);
	for (int i = 0; i < PUSHBUFFERS; i++) {
		u64 *semaphores = victim.board->semaphores, entry;
		u32 *words = &victim.board->words[victim.first_word];
		int error;

		push_copy(&victim, client_address(&victim, &semaphores[2]),
			  client_address(&victim, semaphores), 8);
		push_release(&victim, semaphores, i);
		push_acquire(&victim, semaphores, i);
		entry = push_end(&victim);
		words[below(HOPPER_GET(ENTRY_WORDS, entry))] ^= odd_word();
		if (!below(8))
			entry ^= UINT64_C(1) << below(64);

		error = client_submit(&victim, &entry, 1) ?: client_finish(&victim);
		if (!error)
			continue;
		/* Garbage may also swallow the release, as the data of its last method. */
		ASSERT_TRUE(error == ECANCELED || error == ETIME) TH_LOG("errno %d", error);
		faults++;
		client_close(&victim);
		client_open(&victim, 0, 100);
	}
	client_close(&victim);
	EXPECT_LT(PUSHBUFFERS / 10, faults);
	EXPECT_TRUE(client_works(bystander));
}

TEST_HARNESS_MAIN
