// SPDX-License-Identifier: MIT
/*
 * Prefetching and advice for managed memory. CUDA lets programs ask what they last said of each
 * page, so an allocation that has had either gets a list of runs of pages with the same answers.
 */
#include <pthread.h>
#include <sched.h>
#include <search.h>
#include <stdlib.h>

#include "libgpu/cuda/driver/memory.h"

#define PAGE (4 * KiB)

enum field {
	READ_MOSTLY,
	PREFERRED, /* a CUmemLocation; 0 for none */
	PREFETCHED,
	ACCESSED_BY_DEVICES, /* a bit for each */
	ACCESSED_BY_HOST,
	FIELDS,
};

struct run {
	u64 end; /* it starts where the one before ends; the last ends at UINT64_MAX */
	u64 fields[FIELDS];
};

struct notes {
	u64 base, id; /* a context may end, and its addresses be used again, without a word here */
	size_t count;
	struct run *runs;
};

/* Pages of one allocation. */
struct pages {
	u64 base, id, start, end;
	CUdevice device;
};

static const struct run untouched = { .end = UINT64_MAX };
static void *all_notes;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void forget_notes(void)
{
	pthread_mutex_init(&lock, NULL);
	all_notes = NULL;
}

__attribute__((constructor)) static void handle_forks(void)
{
	pthread_atfork(NULL, NULL, forget_notes);
}

static int compare_notes(const void *left, const void *right)
{
	return range_compare(*(const u64 *)left, 1, *(const u64 *)right, 1);
}

static struct notes *find_locked(u64 base)
{
	struct notes **found = tfind(&base, &all_notes, compare_notes);

	return found ? *found : NULL;
}

void advice_forget(const gpu_memory_info *info)
{
	struct notes *notes;

	pthread_mutex_lock(&lock);
	notes = find_locked((u64)info->base);
	if (notes) {
		tdelete(notes, &all_notes, compare_notes);
		free(notes->runs);
		free(notes);
	}
	pthread_mutex_unlock(&lock);
}

static size_t runs_locked(const struct pages *pages, const struct run **runs)
{
	const struct notes *notes = find_locked(pages->base);
	bool valid = notes && notes->id == pages->id;

	*runs = valid ? notes->runs : &untouched;
	return valid ? notes->count : 1;
}

static void append(struct notes *notes, struct run run, u64 end)
{
	struct run *last = notes->count ? &notes->runs[notes->count - 1] : NULL;

	if (last && end <= last->end)
		return;
	if (!last || memcmp(last->fields, run.fields, sizeof(run.fields)) != 0)
		notes->count++;
	run.end = end;
	notes->runs[notes->count - 1] = run;
}

static CUresult note_locked(const struct pages *pages, enum field field, u64 mask, u64 value)
{
	struct notes *notes = find_locked(pages->base), fresh = { pages->base, pages->id, 0, NULL };
	const struct run *old;
	size_t count = runs_locked(pages, &old);

	fresh.runs = reallocarray(NULL, count + 2, sizeof(*fresh.runs));
	if (!fresh.runs)
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (size_t i = 0; i < count; i++) {
		struct run changed = old[i];

		changed.fields[field] = (changed.fields[field] & ~mask) | (value & mask);
		append(&fresh, old[i], min_u64(old[i].end, pages->start));
		append(&fresh, changed, min_u64(old[i].end, pages->end));
		append(&fresh, old[i], old[i].end);
	}
	if (notes) {
		free(notes->runs);
		*notes = fresh;
		return CUDA_SUCCESS;
	}
	notes = malloc(sizeof(*notes));
	if (notes) {
		*notes = fresh;
		if (tsearch(notes, &all_notes, compare_notes))
			return CUDA_SUCCESS;
	}
	free(notes);
	free(fresh.runs);
	return CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult note(const struct pages *pages, enum field field, u64 mask, u64 value)
{
	CUresult result;

	pthread_mutex_lock(&lock);
	result = note_locked(pages, field, mask, value);
	pthread_mutex_unlock(&lock);
	return result;
}

/* What holds for every page: the bits that all have, or a location if all have the same. */
static struct run summarize(const struct pages *pages)
{
	const struct run *run;
	struct run all;

	pthread_mutex_lock(&lock);
	runs_locked(pages, &run);
	while (run->end <= pages->start)
		run++;
	for (all = *run; run->end < pages->end;) {
		run++;
		for (int i = 0; i < FIELDS; i++) {
			if (i != PREFERRED && i != PREFETCHED)
				all.fields[i] &= run->fields[i];
			else if (all.fields[i] != run->fields[i])
				all.fields[i] = 0;
		}
	}
	pthread_mutex_unlock(&lock);
	return all;
}

static CUresult find_pages(CUdeviceptr pointer, size_t size, struct pages *pages)
{
	gpu_memory_details details;
	gpu_memory_info info;

	TRY(check_initialized());
	if (!size || gpu_memory_describe((void *)pointer, &info) ||
	    info.kind != GPU_MEMORY_MANAGED ||
	    !range_fits(pointer - (u64)info.base, size, info.size) ||
	    gpu_memory_inspect((void *)pointer, NULL, &details))
		return CUDA_ERROR_INVALID_VALUE;
	*pages = (struct pages){ (u64)info.base, details.id, align_down(pointer, PAGE),
				 align_up(pointer + size, PAGE), device_of_index(details.device) };
	return CUDA_SUCCESS;
}

bool location_is_host(CUmemLocation location)
{
	return location.type >= CU_MEM_LOCATION_TYPE_HOST &&
	       location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;
}

static CUresult pack_location(CUmemLocation location, u64 *packed)
{
	unsigned int node = 0;

	if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
		TRY(device_check(location.id));
	else if (!location_is_host(location) ||
		 (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA && location.id < 0))
		return CUDA_ERROR_INVALID_VALUE;
	if (location.type == CU_MEM_LOCATION_TYPE_HOST)
		location.id = CU_DEVICE_CPU;
	if (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT) {
		getcpu(NULL, &node);
		location = (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_HOST_NUMA, .id = node };
	}
	*packed = (u64)location.type << 32 | (u32)location.id;
	return CUDA_SUCCESS;
}

static CUmemLocation location_of(CUdevice device)
{
	if (device == CU_DEVICE_CPU)
		return (CUmemLocation){ .type = CU_MEM_LOCATION_TYPE_HOST, .id = device };
	return DEVICE_LOCATION(device);
}

static CUresult prefetch(CUstream handle, CUdeviceptr pointer, size_t size, CUmemLocation to,
			 unsigned long long flags)
{
	struct pages pages;
	gpu_stream *stream;
	u64 packed;

	TRY(stream_get(handle, &stream) ?: pack_location(to, &packed));
	TRY(flags ? CUDA_ERROR_INVALID_VALUE : find_pages(pointer, size, &pages));
	TRY(result_of(gpu_prefetch(stream, (void *)pointer, size,
				   location_is_host(to) ? GPU_MEMORY_HOST : GPU_MEMORY_DEVICE)));
	return note(&pages, PREFETCHED, UINT64_MAX, packed);
}

DRIVER_TWINS(cuMemPrefetchAsync_v2, _ptsz,
	     (CUdeviceptr pointer, size_t size, CUmemLocation to, unsigned int flags,
	      CUstream stream),
	     prefetch(or_default(stream), pointer, size, to, flags))
DRIVER_TWINS(cuMemPrefetchAsync, _ptsz,
	     (CUdeviceptr pointer, size_t size, CUdevice to, CUstream stream),
	     prefetch(or_default(stream), pointer, size, location_of(to), 0))

/* Discarding makes the contents undefined, and keeping them is one way to do that. */
static CUresult discard(CUstream handle, const CUdeviceptr *pointers, const size_t *sizes,
			size_t count, unsigned long long flags)
{
	struct pages pages;

	if (!pointers || !sizes || !count || flags || handle == CU_STREAM_LEGACY)
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < count; i++)
		TRY(find_pages(pointers[i], sizes[i], &pages));
	return CUDA_SUCCESS;
}

/* Each place holds from the range that @firsts names until the next one's. */
static CUresult prefetch_all(CUstream handle, const CUdeviceptr *pointers, const size_t *sizes,
			     size_t count, const CUmemLocation *places, const size_t *firsts,
			     size_t place_count, unsigned long long flags)
{
	TRY(discard(handle, pointers, sizes, count, flags));
	if (!places || !batch_runs_are_valid(firsts, place_count, count))
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0, place = 0; i < count; i++) {
		place += place + 1 < place_count && i == firsts[place + 1];
		TRY(prefetch(handle, pointers[i], sizes[i], places[place], 0));
	}
	return CUDA_SUCCESS;
}

#define PREFETCH_BATCH(name)                                                                      \
	DRIVER_TWINS(name, _ptsz,                                                                 \
		     (CUdeviceptr * pointers, size_t *sizes, size_t count, CUmemLocation *places, \
		      size_t *firsts, size_t place_count, unsigned long long flags,               \
		      CUstream stream),                                                           \
		     prefetch_all(or_default(stream), pointers, sizes, count, places, firsts,     \
				  place_count, flags))

PREFETCH_BATCH(cuMemPrefetchBatchAsync)
PREFETCH_BATCH(cuMemDiscardAndPrefetchBatchAsync)
DRIVER_TWINS(cuMemDiscardBatchAsync, _ptsz,
	     (CUdeviceptr * pointers, size_t *sizes, size_t count, unsigned long long flags,
	      CUstream stream),
	     discard(or_default(stream), pointers, sizes, count, flags))

CUresult cuMemAdvise_v2(CUdeviceptr pointer, size_t size, CUmem_advise advice, CUmemLocation where)
{
	bool on = advice % 2, host = location_is_host(where);
	u64 mask = UINT64_MAX, value = 1;
	struct pages pages;
	gpu_advice native;
	enum field field;

	TRY(find_pages(pointer, size, &pages));
	switch (advice) {
	case CU_MEM_ADVISE_SET_READ_MOSTLY:
	case CU_MEM_ADVISE_UNSET_READ_MOSTLY:
		field = READ_MOSTLY;
		native = GPU_ADVICE_READ_MOSTLY;
		break;
	case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
	case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
		TRY(on ? pack_location(where, &value) : CUDA_SUCCESS);
		field = PREFERRED;
		native = !host && where.id == pages.device ? GPU_ADVICE_PREFER_DEVICE :
							     GPU_ADVICE_PREFER_HOST;
		break;
	case CU_MEM_ADVISE_SET_ACCESSED_BY:
	case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
		TRY(where.type > CU_MEM_LOCATION_TYPE_HOST ? CUDA_ERROR_INVALID_VALUE :
							     pack_location(where, &value));
		field = host ? ACCESSED_BY_HOST : ACCESSED_BY_DEVICES;
		mask = value = host ? 1 : UINT64_C(1) << where.id;
		if (host || where.id != pages.device)
			return note(&pages, field, mask, on ? value : 0);
		native = GPU_ADVICE_KEEP_MAPPED;
		break;
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
	return result_of(gpu_advise((void *)pointer, size, native, on)) ?:
		       note(&pages, field, mask, on ? value : 0);
}

CUresult cuMemAdvise(CUdeviceptr pointer, size_t size, CUmem_advise advice, CUdevice where)
{
	return cuMemAdvise_v2(pointer, size, advice, location_of(where));
}

static void list_accessors(int *list, size_t room, const struct run *all)
{
	u64 devices = all->fields[ACCESSED_BY_DEVICES];
	size_t count = 0;

	if (all->fields[ACCESSED_BY_HOST])
		list[count++] = CU_DEVICE_CPU;
	for (; count < room; count++, devices &= devices - 1)
		list[count] = devices ? __builtin_ctzll(devices) : CU_DEVICE_INVALID;
}

static CUresult get_attribute(int *data, size_t size, CUmem_range_attribute attribute,
			      const struct run *all)
{
	bool preferred = attribute == CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION ||
			 attribute == CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE ||
			 attribute == CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID;
	u64 packed = all->fields[preferred ? PREFERRED : PREFETCHED];
	int id = packed ? (int)packed : CU_DEVICE_INVALID;
	CUmemLocation place = { .type = packed >> 32, .id = id };

	if (!data || !size || size % sizeof(int) ||
	    (size > sizeof(int) && attribute != CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY))
		return CUDA_ERROR_INVALID_VALUE;
	switch (attribute) {
	case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY:
		return answer(data, all->fields[READ_MOSTLY]);
	case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY:
		list_accessors(data, size / sizeof(int), all);
		return CUDA_SUCCESS;
	case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
	case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
		return answer(data, location_is_host(place) ? CU_DEVICE_CPU : id);
	case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE:
	case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE:
		return answer(data, place.type);
	case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID:
	case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID:
		return answer(data, id);
	default:
		return CUDA_ERROR_INVALID_VALUE;
	}
}

CUresult cuMemRangeGetAttributes(void **data, size_t *sizes, CUmem_range_attribute *attributes,
				 size_t count, CUdeviceptr pointer, size_t size)
{
	struct pages pages;
	struct run all;

	TRY(find_pages(pointer, size, &pages));
	if (!data || !sizes || !attributes || !count)
		return CUDA_ERROR_INVALID_VALUE;
	all = summarize(&pages);
	for (size_t i = 0; i < count; i++)
		TRY(get_attribute(data[i], sizes[i], attributes[i], &all));
	return CUDA_SUCCESS;
}

CUresult cuMemRangeGetAttribute(void *data, size_t data_size, CUmem_range_attribute attribute,
				CUdeviceptr pointer, size_t size)
{
	return cuMemRangeGetAttributes(&data, &data_size, &attribute, 1, pointer, size);
}
