// SPDX-License-Identifier: MIT
/* From a warp's events to single threads' accesses. */
#include <sys/mman.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/check/checker.h"
#include "firmware/cpu/ptx/runtime/matrix.h"
#include "uapi/hopper_launch.h"

/* A generic address this close to a window is taken to be meant for it. */
#define NEAR_WINDOW (64 * MiB)
#define NEAR_PARAMS (2 * HOPPER_MAX_BANK_SIZE)
#define MATRIX_ALIGNMENT 16

static thread_local struct checker *worker_checker;

void check_begin(struct kernel_launch *launch)
{
	worker_checker = worker_checker ?: sparse_alloc(sizeof(*worker_checker));
	if (!worker_checker)
		kernel_fail(launch, "the software GPU ran out of memory for checking");
	worker_checker->launch = launch;
	worker_checker->started = false;
}

static void begin_block(struct checker *checker, const struct ptx_context *context)
{
	const u32 *shape = context->launch.block;

	/* Start afresh long before the clock wraps. */
	if (checker->order.now > INT32_MAX) {
		struct kernel_launch *launch = checker->launch;

		madvise(checker, sizeof(*checker), MADV_DONTNEED);
		checker->launch = launch;
	}
	if (!checker->started)
		memset(checker->cache, 0, sizeof(checker->cache));
	checker->started = true;
	memcpy(checker->block, context->block_id, sizeof(checker->block));
	order_begin_block(&checker->order, shape[0] * shape[1] * shape[2]);
}

static bool is_near(u64 address, u64 window, u64 reach)
{
	return address - window + reach < 2 * reach;
}

/* Find the space that it is in, and make an address in a window the offset in the thread's view. */
static inline void resolve(const struct checker *checker, struct access *access)
{
	const struct ptx_context *context = checker->context;
	bool generic = access->space == PTX_IN_GENERIC;

	if (generic && is_near(access->address, context->shared, NEAR_WINDOW)) {
		access->space = PTX_IN_SHARED;
		access->address -= context->shared;
	} else if (generic && is_near(access->address, checker->event->local, NEAR_WINDOW)) {
		access->space = PTX_IN_LOCAL;
		access->address -= checker->event->local;
	} else if (access->space <= PTX_IN_GLOBAL &&
		   is_near(access->address, context->launch.params, NEAR_PARAMS)) {
		access->space = PTX_IN_PARAM;
		access->address -= context->launch.params;
	} else if (generic) {
		access->space = PTX_IN_GLOBAL;
	}
	if (access->space >= PTX_IN_SHARED)
		access->address = (s32)access->address;
	if (access->space == PTX_IN_LOCAL)
		access->address -= (u64)(access->thread % PTX_WARP) * checker->kernel->local_stride;
}

static inline bool check_bounds(struct checker *checker, const struct access *access)
{
	struct cached_region *cached = &checker->cache[checker->event->site % CACHED_REGIONS];
	struct region region;

	if (cached->space == access->space && region_allows(&cached->region, access))
		return true;
	region = region_find(checker, access);
	if (!region_allows(&region, access)) {
		report_access(checker,
			      region.freed && !region_distance(&region, access->address) ?
				      PROBLEM_FREED :
				      PROBLEM_BOUNDS,
			      access, 0);
		return false;
	}
	/* A kernel's free() leaves the table's version as it is, and each site has its own
	 * parameter. */
	if (region.kind != REGION_MALLOC && access->space != PTX_IN_PARAM)
		*cached = (struct cached_region){ access->space, region };
	return true;
}

/* @data is what a store will write, or NULL. */
static inline void check_race(struct checker *checker, const struct access *access, const u8 *data)
{
	struct record record = { checker->order.now, access->thread, checker->site->strong,
				 checker->event->site };
	enum touch touch = access->action == PTX_DO_LOAD ? TOUCH_READ : TOUCH_WRITE;
	struct conflict conflict;

	if (access->space != PTX_IN_SHARED ||
	    !range_fits(access->address, access->size, PTX_SHARED_SIZE))
		return;
	if (data) {
		u8 *memory = arena_pointer(checker->context->shared + access->address);

		/* The store is made early, so that the warp's later lanes are compared with it. */
		if (!memcmp(memory, data, access->size))
			touch = TOUCH_REWRITE;
		memcpy(memory, data, access->size);
	}
	if (shadow_touch(&checker->shadow, &checker->order, access->address, access->size, touch,
			 record, &conflict))
		report_race(checker, access, &conflict);
}

static bool can_race(const struct checker *checker)
{
	return checker->kernel->extents[PTX_IN_SHARED].count;
}

/* Of a resolved access. Only the elements that are used count, but for its alignment. */
static bool check_address(struct checker *checker, struct access access)
{
	const struct ptx_site *site = checker->site;
	u32 first = __builtin_ctz(site->used), end = 32 - __builtin_clz(site->used);

	if (access.address & (access.size - 1))
		report_access(checker, PROBLEM_ALIGNMENT, &access, access.size);
	access.address += first * site->element_size;
	access.size = (end - first) * site->element_size;
	return check_bounds(checker, &access);
}

static inline void check_order(struct checker *checker, const struct access *access)
{
	const struct ptx_site *site = checker->site;
	const u8 *data = checker->event->data;
	u32 step = site->element_size, lane = access->thread % PTX_WARP;

	if (site->strong && access->action != PTX_DO_STORE)
		order_acquire(&checker->order, access->thread, access->address);
	for (u32 used = site->used; used && access->space == PTX_IN_SHARED; used &= used - 1) {
		u32 element = __builtin_ctz(used);
		struct access part = { access->action, access->space, access->thread,
				       access->address + element * step, step };

		check_race(checker, &part, data ? data + (element * PTX_WARP + lane) * step : NULL);
	}
	if (site->strong && access->action != PTX_DO_LOAD)
		order_release(&checker->order, access->thread, access->address, site->releases);
}

/* The addresses of a warp's access. */
struct hull {
	s64 lowest, highest;
	u64 bits;
};

/* Kernels need AVX2 anyway, and this is a vector loop with it. */
[[gnu::target("avx2")]] static struct hull hull_of(const struct ptx_event *event)
{
	const u64 mask = event->mask, first = event->values[__builtin_ctz(mask)];
	struct hull hull = { first, first, 0 };

	for (u64 lane = 0; lane < PTX_WARP; lane++) {
		s64 address = first ^ ((first ^ event->values[lane]) & -(mask >> lane & 1));

		hull.bits |= address;
		hull.lowest = address < hull.lowest ? address : hull.lowest;
		hull.highest = address > hull.highest ? address : hull.highest;
	}
	return hull;
}

/* Mostly all lanes are aligned, and in the region that the site last used, with nothing to resolve.
 */
static bool is_plainly_valid(const struct checker *checker, enum ptx_space space, u64 size,
			     const struct hull *hull)
{
	const struct cached_region *cached = &checker->cache[checker->event->site % CACHED_REGIONS];

	return cached->space == space && space != PTX_IN_LOCAL && !(hull->bits & (size - 1)) &&
	       range_fits(hull->lowest - cached->region.start, size, cached->region.size) &&
	       range_fits(hull->highest - cached->region.start, size, cached->region.size);
}

/* For a valid access to shared memory. False if its lanes must be looked at one by one. */
static bool log_read(struct checker *checker, u64 size, const struct hull *hull)
{
	const struct ptx_event *event = checker->event;
	const struct ptx_site *site = checker->site;
	struct warp_read *read;

	if (site->action != PTX_DO_LOAD || site->strong ||
	    !range_fits(hull->highest, size, PTX_SHARED_SIZE))
		return false;
	read = shadow_log_read(&checker->shadow, &checker->order, hull->lowest,
			       hull->highest + size);
	if (!read)
		return false;
	read->record =
		(struct record){ checker->order.now, event->warp * PTX_WARP, false, event->site };
	read->mask = event->mask;
	read->element_size = site->element_size;
	read->used = site->used;
	for (u32 lane = 0; lane < PTX_WARP; lane++)
		read->offsets[lane] = event->values[lane];
	return true;
}

/* A cooperative grid's barrier is in no allocation, and orders nothing within a block. */
static bool is_in_workspace(const struct checker *checker, const struct access *access)
{
	const u32 *envreg = checker->context->launch.envreg;
	u64 workspace = (u64)envreg[1] << 32 | envreg[2];

	return workspace && access->space <= PTX_IN_GLOBAL &&
	       range_fits(access->address - workspace, access->size,
			  sizeof(((struct hopper_bank0 *)NULL)->workspace));
}

static void check_lanes(struct checker *checker)
{
	const struct ptx_event *event = checker->event;
	const struct ptx_site *site = checker->site;
	enum ptx_space space = site->space ?: PTX_IN_GLOBAL;
	u32 size = site->element_size * site->elements;
	struct hull hull = hull_of(event);
	bool valid = is_plainly_valid(checker, space, size, &hull), races = can_race(checker);

	if (valid &&
	    (space == PTX_IN_SHARED ? log_read(checker, size, &hull) : !(site->strong && races)))
		return;
	for (u32 mask = event->mask; mask; mask &= mask - 1) {
		u32 lane = __builtin_ctz(mask);
		struct access access = { site->action, valid ? space : site->space,
					 event->warp * PTX_WARP + lane, event->values[lane], size };

		if (!valid && is_in_workspace(checker, &access))
			continue;
		if (!valid)
			resolve(checker, &access);
		if ((valid || check_address(checker, access)) && races)
			check_order(checker, &access);
	}
}

static void meet_whole_warp(struct checker *checker)
{
	order_meet(&checker->order, checker->event->warp, UINT32_MAX, NULL);
	order_resume(&checker->order, checker->event->warp, UINT32_MAX);
}

/* Each row counts as an access by the lane of that number, which for ldmatrix gave its address. */
static void check_matrix(struct checker *checker)
{
	const struct ptx_event *event = checker->event;
	const struct matrix_move_form *form = (const struct matrix_move_form *)event->data;
	u32 rows = form->transpose ? form->line_elements : MATRIX_LINES;
	u32 size = (form->transpose ? MATRIX_LINES : form->line_elements) * form->element_size;

	meet_whole_warp(checker);
	for (u32 block = 0; block < form->block_count; block++) {
		for (u32 row = form->row[block]; row < form->row[block] + rows; row++) {
			struct access access = { form->store ? PTX_DO_STORE : PTX_DO_LOAD,
						 checker->site->space, event->warp * PTX_WARP + row,
						 event->values[row], size };

			resolve(checker, &access);
			if (access.address % MATRIX_ALIGNMENT)
				report_access(checker, PROBLEM_ALIGNMENT, &access,
					      MATRIX_ALIGNMENT);
			access.address += form->column[block] * form->element_size;
			if (check_bounds(checker, &access))
				check_race(checker, &access, NULL);
		}
	}
	meet_whole_warp(checker);
}

static void follow_table(struct checker *checker)
{
	const struct heddle_check *table = arena_pointer(checker->launch->check);
	u64 version = *(const _Atomic u64 *)&table->version;

	if (version != checker->version)
		memset(checker->cache, 0, sizeof(checker->cache));
	checker->version = version;
}

/* Whether it can order threads, other than as a barrier of the whole block. */
static bool may_order_some(const struct ptx_site *site, const struct ptx_event *event)
{
	if (site->action == PTX_DO_BARRIER)
		return event->values[0] >> 32;
	return site->strong || site->action > PTX_DO_ATOMIC;
}

void check_event(const struct ptx_context *context, const struct ptx_event *event)
{
	const struct ptx_site *site = watched_site(event->kernel, event->site);
	struct checker *checker = worker_checker;

	if (!checker->started ||
	    memcmp(checker->block, context->block_id, sizeof(checker->block)) != 0)
		begin_block(checker, context);
	checker->context = context;
	checker->event = event;
	checker->kernel = event->kernel;
	checker->site = site;
	follow_table(checker);
	order_resume(&checker->order, event->warp, event->mask);
	if (may_order_some(site, event))
		shadow_settle(&checker->shadow, &checker->order);
	switch (site->action) {
	case PTX_DO_LOAD:
	case PTX_DO_STORE:
	case PTX_DO_ATOMIC:
		check_lanes(checker);
		break;
	case PTX_DO_MATRIX:
		check_matrix(checker);
		break;
	case PTX_DO_FENCE:
		order_fence(&checker->order, event->warp, event->mask);
		break;
	case PTX_DO_MEET:
		order_meet(&checker->order, event->warp, event->mask, event->values);
		break;
	case PTX_DO_BARRIER:
	case PTX_DO_ARRIVE:
		order_barrier(&checker->order, event->warp, event->mask, event->values[0],
			      event->values[0] >> 32, site->action == PTX_DO_BARRIER);
		break;
	default:
		break;
	}
}

/* A PTX_DO_FREE has just told the place. */
bool check_free(u64 address, const struct ptx_thread *thread)
{
	if (!address || malloc_release(address))
		return true;
	report_free(worker_checker, address, thread);
	return false;
}
