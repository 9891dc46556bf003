/* SPDX-License-Identifier: MIT */
/* What the parts of the checker share. */
#ifndef FIRMWARE_CPU_CHECK_CHECKER_H
#define FIRMWARE_CPU_CHECK_CHECKER_H

#include "firmware/cpu/check/check.h"
#include "firmware/cpu/check/race.h"
#include "uapi/heddle_code.h"

#define CACHED_REGIONS 64

/* An object in any space. In shared, local and parameter memory, @start is an offset. */
struct region {
	u64 start, size;
	enum {
		REGION_NONE,
		REGION_ALLOCATION,
		REGION_MALLOC,
		REGION_VARIABLE,
		REGION_STACK,
	} kind;
	bool freed;
	const char *name; /* a variable's. It may lie in the arena, and so have no end. */
};

/* What one thread does. */
struct access {
	enum ptx_action action; /* a load, a store or an atomic */
	enum ptx_space space; /* not generic, once it has been resolved */
	u32 thread;
	u64 address, size;
};

/* Each worker has one. */
struct checker {
	struct kernel_launch *launch;
	const struct ptx_context *context;
	const struct ptx_event *event;
	const struct ptx_watched *kernel;
	const struct ptx_site *site;
	bool started; /* the block below */
	u32 block[3];
	u64 version; /* of the table, when @cache was emptied */
	struct cached_region {
		enum ptx_space space;
		struct region region;
	} cache[CACHED_REGIONS]; /* by site */
	struct order order;
	struct shadow shadow;
};

static inline u64 region_distance(const struct region *region, u64 address)
{
	s64 before = region->start - address;

	if (!region->kind)
		return UINT64_MAX;
	return before > 0			    ? (u64)before :
	       range_fits(-before, 1, region->size) ? 0 :
						      -before - region->size + 1;
}

static inline bool region_allows(const struct region *region, const struct access *access)
{
	return !region->freed &&
	       range_fits(access->address - region->start, access->size, region->size);
}

/* region.c: the region that holds the access's first byte, or else the nearest. */
struct region region_find(const struct checker *checker, const struct access *access);

/* malloc.c: the block whose red zones enclose @address, if there is one. */
struct region malloc_find(u64 address);
/* Returns false for an address that is not that of a live block. */
bool malloc_release(u64 address);

/* report.c. These say nothing of a place in the source that they have reported already. */
enum problem {
	PROBLEM_BOUNDS,
	PROBLEM_ALIGNMENT,
	PROBLEM_FREED,
	PROBLEM_RACE,
	PROBLEM_BAD_FREE,
};

/* @alignment is what the access needs. */
void report_access(const struct checker *checker, enum problem problem, const struct access *access,
		   u64 alignment);
void report_race(const struct checker *checker, const struct access *access,
		 const struct conflict *conflict);
void report_free(const struct checker *checker, u64 address, const struct ptx_thread *thread);

#endif
