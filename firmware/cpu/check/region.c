// SPDX-License-Identifier: MIT
/* Finding the object at an address. Kernels can write to the table, so it is not trusted. */
#include "firmware/cpu/arena.h"
#include "firmware/cpu/check/checker.h"

static struct region nearer(struct region a, struct region b, u64 address)
{
	return region_distance(&b, address) < region_distance(&a, address) ? b : a;
}

static struct region table_entry(const struct heddle_check *table, u64 index)
{
	struct heddle_region entry = table->regions[index];
	bool named = entry.kind == HEDDLE_REGION_VARIABLE;

	return (struct region){ entry.start, entry.size,
				named ? REGION_VARIABLE : REGION_ALLOCATION,
				entry.kind == HEDDLE_REGION_FREED,
				named ? arena_pointer(entry.name_address) : NULL };
}

/* Constant memory holds nothing but variables. */
static bool is_in(const struct heddle_region *entry, enum ptx_space space)
{
	return space != PTX_IN_CONST || entry->kind == HEDDLE_REGION_VARIABLE;
}

static struct region search_table(const struct heddle_check *table, const struct access *access)
{
	u64 count = min_u64(*(const volatile __u64 *)&table->count, HEDDLE_CHECK_MAX_REGIONS),
	    low = 0, high = count;
	struct region found = {};

	while (low < high) {
		u64 middle = (low + high) / 2;

		if (table->regions[middle].start <= access->address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low && !is_in(&table->regions[low - 1], access->space))
		low--;
	while (high < count && !is_in(&table->regions[high], access->space))
		high++;
	if (low)
		found = table_entry(table, low - 1);
	return high < count ? nearer(found, table_entry(table, high), access->address) : found;
}

static struct region find_global(const struct checker *checker, const struct access *access)
{
	const struct heddle_check *table = arena_pointer(checker->launch->check);
	const _Atomic u64 *version = (const _Atomic u64 *)&table->version;
	struct region found =
		access->space == PTX_IN_CONST ? (struct region){} : malloc_find(access->address);

	if (found.kind)
		return found;
	for (;; cpu_relax()) {
		u64 before = *version;

		found = search_table(table, access);
		atomic_thread_fence(memory_order_acquire);
		if (before % 2 == 0 && before == *version)
			return found;
	}
}

static struct region variable_at(const struct checker *checker, enum ptx_space space,
				 const struct ptx_extent *extent)
{
	bool dynamic = space == PTX_IN_SHARED && !extent->size;

	return (struct region){ extent->start,
				dynamic ? checker->context->launch.dynamic_shared : extent->size,
				REGION_VARIABLE, false, watched_at(checker->kernel, extent->name) };
}

static struct region find_variable(const struct checker *checker, const struct access *access)
{
	const struct ptx_watched *kernel = checker->kernel;
	struct ptx_span span = kernel->extents[access->space];
	const struct ptx_extent *extents = watched_at(kernel, span.offset);
	struct region found = {};

	if (access->space == PTX_IN_LOCAL && access->address < kernel->frame_start)
		return (struct region){ .size = kernel->frame_start, .kind = REGION_STACK };
	if (access->space == PTX_IN_PARAM && checker->site->param)
		return variable_at(checker, access->space, &extents[checker->site->param - 1]);
	for (u32 i = 0; i < span.count && region_distance(&found, access->address); i++)
		found = nearer(found, variable_at(checker, access->space, &extents[i]),
			       access->address);
	return found;
}

struct region region_find(const struct checker *checker, const struct access *access)
{
	return access->space < PTX_IN_SHARED ? find_global(checker, access) :
					       find_variable(checker, access);
}
