// SPDX-License-Identifier: MIT
/*
 * A reservation is PROT_NONE pages of the process, apart from those in address.c: programs reserve
 * many times the size of the GPU, and ask for the addresses next to ones that they have. A mapping
 * is a loan of pages with no lender, so LOCK_LOANS guards everything here.
 */
#include "libgpu/core/virtual.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "libgpu/core/context.h"
#include "libgpu/core/pages.h"
#include "libgpu/core/process.h"
#include "uapi/hopper_methods.h"

#define MAX_RESERVATION (UINT64_C(1) << 47)

/* What reservations and mappings begin with. */
struct span {
	u64 address, size;
};

struct reservation {
	struct span span;
	size_t mappings;
};

struct mapping {
	struct loan loan;
	struct reservation *reservation;
	gpu_pages *pages;
	u64 id;
};

/* Trees for tsearch(). */
static void *reservations, *mappings;
/* Until then, copies from pageable memory need not look here. */
static atomic_bool in_use;

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return range_compare(a->address, a->size, b->address, b->size);
}

static void *find(void **tree, u64 address, u64 size)
{
	void **found = tfind(&(struct span){ address, size }, tree, compare_spans);

	return found ? *found : NULL;
}

/* Declares @item for each member of @tree from @from to @end, and stops at a gap. */
#define for_each_span(type, item, tree, from, end)                                    \
	for (type *item = find(tree, from, 1), *item##_next;                          \
	     item && (item##_next = next_span(tree, (struct span *)item, end), true); \
	     item = item##_next)

static void *next_span(void **tree, const struct span *span, u64 end)
{
	return span->address + span->size < end ? find(tree, span->address + span->size, 1) : NULL;
}

static bool is_filled(void **tree, u64 address, u64 size)
{
	u64 reached = address;

	if (!size || !range_fits(address, size, MAX_RESERVATION))
		return false;
	for_each_span(struct span, span, tree, address, address + size) {
		if (span->address != reached)
			return false;
		reached += span->size;
	}
	return reached == address + size;
}

static char *map_nothing(void *hint, u64 size)
{
	return mmap(hint, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static char *reserve(u64 size, u64 alignment, char *hint)
{
	char *base, *start;

	if ((u64)hint >= HOPPER_LOW_LIMIT && !((u64)hint % (alignment ?: 1))) {
		base = map_nothing(hint, size);
		if (base == hint)
			return base;
		if (base != MAP_FAILED)
			munmap(base, size);
	}
	alignment = max_u64(alignment, GPU_PAGE_SIZE);
	base = map_nothing(NULL, size + alignment);
	if (base == MAP_FAILED)
		return NULL;
	/* The highest place touches the one before, and a process has only 65,530 separate areas.
	 */
	start = (char *)align_down((u64)base + alignment, alignment);
	munmap(base, start - base);
	munmap(start + size, base + alignment - start);
	if ((u64)start >= HOPPER_LOW_LIMIT)
		return start;
	munmap(start, size);
	return NULL;
}

gpu_status gpu_address_reserve(size_t size, size_t alignment, void *hint, void **pointer)
{
	struct reservation *reservation;
	char *start = NULL;
	bool entered;

	if (!pointer || !size || (size | (u64)hint) % BACKEND_HOST_PAGE ||
	    alignment & (alignment - 1))
		return diag(GPU_ERROR_INVALID_VALUE,
			    "cannot reserve %zu bytes aligned to %zu at %p", size, alignment, hint);
	if ((size | alignment) < MAX_RESERVATION)
		start = reserve(size, alignment, hint);
	if (!start)
		return diag(GPU_ERROR_OUT_OF_MEMORY, "the process has no %zu free addresses", size);
	reservation = malloc(sizeof(*reservation));
	if (reservation)
		*reservation = (struct reservation){ { (u64)start, size }, 0 };
	process_lock(LOCK_LOANS);
	entered = reservation && tsearch(reservation, &reservations, compare_spans);
	process_unlock(LOCK_LOANS);
	if (!entered) {
		free(reservation);
		munmap(start, size);
		return status_no_memory();
	}
	in_use = true;
	*pointer = start;
	return GPU_OK;
}

static gpu_status free_locked(u64 address, u64 size)
{
	if (!is_filled(&reservations, address, size))
		return diag(GPU_ERROR_INVALID_VALUE, "%zu bytes at %#zx are not whole reservations",
			    size, address);
	for_each_span(struct reservation, reservation, &reservations, address, address + size)
		if (reservation->mappings)
			return diag(GPU_ERROR_INVALID_VALUE,
				    "the reservation at %#zx still has mappings",
				    reservation->span.address);
	for_each_span(struct reservation, reservation, &reservations, address, address + size) {
		tdelete(reservation, &reservations, compare_spans);
		free(reservation);
	}
	munmap((void *)address, size);
	return GPU_OK;
}

#define with_lock(call)                      \
	({                                   \
		process_lock(LOCK_LOANS);    \
		gpu_status status_ = (call); \
		process_unlock(LOCK_LOANS);  \
		status_;                     \
	})

gpu_status gpu_address_free(void *pointer, size_t size)
{
	return with_lock(free_locked((u64)pointer, size));
}

static gpu_status map_locked(u64 address, u64 size, gpu_pages *pages, u64 offset)
{
	struct reservation *reservation = find(&reservations, address, 1);
	struct mapping *mapping;

	if (!size || (address | size | offset) % GPU_PAGE_SIZE ||
	    !range_fits(offset, size, pages->memory->size))
		return diag(
			GPU_ERROR_INVALID_VALUE,
			"cannot map %zu bytes from offset %zu of %zu at %#zx: all are whole pages",
			size, offset, pages->memory->size, address);
	if (!reservation ||
	    !range_fits(address - reservation->span.address, size, reservation->span.size) ||
	    find(&mappings, address, size))
		return diag(GPU_ERROR_INVALID_VALUE,
			    "%zu bytes at %#zx are not a free part of a reservation", size,
			    address);
	mapping = malloc(sizeof(*mapping));
	if (!mapping)
		return status_no_memory();
	*mapping = (struct mapping){
		{ .address = address, .size = size }, reservation, pages, memory_new_id()
	};
	if (!tsearch(mapping, &mappings, compare_spans)) {
		free(mapping);
		return status_no_memory();
	}
	reservation->mappings++;
	pages->mappings++;
	/* With no borrower, this cannot fail. */
	return loan_open_locked(&mapping->loan, &(struct loan){ .address = address,
								.size = size,
								.memory = pages->memory,
								.offset = offset });
}

gpu_status gpu_map(void *pointer, size_t size, gpu_pages *pages, size_t offset)
{
	return with_lock(handle_check(&pages_pool, pages) ?:
				 map_locked((u64)pointer, size, pages, offset));
}

static gpu_status check_mappings_locked(u64 address, u64 size)
{
	if (is_filled(&mappings, address, size))
		return GPU_OK;
	return diag(GPU_ERROR_INVALID_VALUE, "%zu bytes at %#zx are not whole mappings", size,
		    address);
}

static struct terms with_access(struct terms terms, u64 devices, gpu_access access)
{
	terms.readers = (terms.readers & ~devices) | (access ? devices : 0);
	terms.writers =
		(terms.writers & ~devices) | (access == GPU_ACCESS_READ_WRITE ? devices : 0);
	return terms;
}

/* Wait for those among @devices whose bindings in the range would have to go for @access. */
static gpu_status wait_for_change(u64 address, u64 size, u64 devices, gpu_access access)
{
	struct terms losers = { 0 };
	gpu_status status;

	process_lock(LOCK_LOANS);
	status = check_mappings_locked(address, size);
	for_each_span(struct mapping, mapping, &mappings, address, address + size) {
		struct terms now = mapping->loan.terms, then = with_access(now, devices, access);

		losers.readers |= now.readers & (~then.readers | (now.writers ^ then.writers));
	}
	process_unlock(LOCK_LOANS);
	return status || !losers.readers ? status : terms_wait(&losers);
}

static gpu_status unmap_locked(u64 address, u64 size)
{
	for_each_span(struct mapping, mapping, &mappings, address, address + size) {
		tdelete(mapping, &mappings, compare_spans);
		loan_close_locked(&mapping->loan);
		mapping->reservation->mappings--;
		mapping->pages->mappings--;
		pages_settle_locked(mapping->pages);
		free(mapping);
	}
	return GPU_OK;
}

gpu_status gpu_unmap(void *pointer, size_t size)
{
	u64 address = (u64)pointer;

	return wait_for_change(address, size, UINT64_MAX, GPU_ACCESS_NONE) ?:
		       with_lock(check_mappings_locked(address, size) ?:
									unmap_locked(address, size));
}

static gpu_status set_access_locked(u64 address, u64 size, struct device *device, gpu_access access)
{
	gpu_status status = GPU_OK;

	for_each_span(struct mapping, mapping, &mappings, address, address + size)
		if (access && !device_reaches(device->backend, mapping->pages->device->backend))
			return diag(GPU_ERROR_INVALID_DEVICE,
				    "device %u cannot reach the VRAM of device %u", device->index,
				    mapping->pages->device->index);
	for_each_span(struct mapping, mapping, &mappings, address, address + size)
		status = status ?:
				  loan_change_locked(&mapping->loan,
						     with_access(mapping->loan.terms,
								 UINT64_C(1) << device->index,
								 access));
	return status;
}

gpu_status gpu_set_access(void *pointer, size_t size, unsigned int index, gpu_access access)
{
	u64 address = (u64)pointer;
	struct device *device;
	gpu_status status = device_get(index, &device);

	if (access && access != GPU_ACCESS_READ && access != GPU_ACCESS_READ_WRITE)
		return diag(GPU_ERROR_INVALID_VALUE, "%d is not a kind of access", access);
	status = status ?: wait_for_change(address, size, UINT64_C(1) << index, access);
	return status ?:
			with_lock(check_mappings_locked(address, size) ?:
					  set_access_locked(address, size, device, access));
}

static gpu_status mapping_at_locked(const void *pointer, struct mapping **mapping)
{
	*mapping = find(&mappings, (u64)pointer, 1);
	return *mapping ? GPU_OK : diag(GPU_ERROR_INVALID_VALUE, "%p is not mapped", pointer);
}

gpu_status gpu_get_access(const void *pointer, unsigned int index, gpu_access *access)
{
	struct mapping *mapping;
	struct device *device;
	gpu_status status = access ? device_get(index, &device) : status_null("access");

	process_lock(LOCK_LOANS);
	status = status ?: mapping_at_locked(pointer, &mapping);
	if (!status)
		*access = terms_for_device(&mapping->loan.terms, index);
	process_unlock(LOCK_LOANS);
	return status;
}

gpu_status gpu_pages_at(const void *pointer, gpu_pages **pages)
{
	struct mapping *mapping;
	gpu_status status;

	process_lock(LOCK_LOANS);
	status = pages ? mapping_at_locked(pointer, &mapping) : status_null("pages");
	if (!status) {
		*pages = mapping->pages;
		mapping->pages->references++;
		pages_settle_locked(mapping->pages);
	}
	process_unlock(LOCK_LOANS);
	return status;
}

static gpu_status locate_locked(u64 address, u64 size, gpu_context *context, gpu_access access,
				struct place *place)
{
	static struct buffer mapped = { .kind = BUFFER_MAPPED };
	struct terms all = { .readers = UINT64_MAX, .writers = UINT64_MAX };
	u64 reached = address;

	if (!find(&reservations, address, 1))
		return GPU_OK;
	for_each_span(struct mapping, mapping, &mappings, address, address + size) {
		all.readers &= mapping->loan.terms.readers;
		all.writers &= mapping->loan.terms.writers;
		reached = mapping->loan.address + mapping->loan.size;
	}
	if (reached - address < size)
		return diag(GPU_ERROR_INVALID_VALUE,
			    "%zu bytes at %#zx are not all mapped: nothing is at %#zx", size,
			    address, reached);
	context = terms_find_locked(&all, access, context);
	if (!context)
		return diag(GPU_ERROR_INVALID_VALUE,
			    "no context has access to %s all %zu bytes mapped at %#zx",
			    access == GPU_ACCESS_READ ? "read" : "write", size, address);
	*place = (struct place){ context, &mapped, address, NULL };
	return GPU_OK;
}

gpu_status virtual_locate(const void *pointer, size_t size, gpu_context *context, gpu_access access,
			  struct place *place)
{
	return in_use ? with_lock(locate_locked((u64)pointer, size, context, access, place)) :
			GPU_OK;
}

bool virtual_describe(const void *pointer, gpu_context *context, gpu_memory_info *info,
		      gpu_memory_details *details)
{
	const struct mapping *mapping;
	void *base;

	if (!in_use)
		return false;
	process_lock(LOCK_LOANS);
	mapping = find(&mappings, (u64)pointer, 1);
	base = mapping ? (void *)mapping->loan.address : NULL;
	if (mapping && info)
		*info = (gpu_memory_info){ NULL, GPU_MEMORY_DEVICE, base, mapping->loan.size, base,
					   0 };
	if (mapping && details)
		*details = (gpu_memory_details){
			.id = mapping->id,
			.pages_id = mapping->pages->id,
			.pages_base = base,
			.pages_size = mapping->loan.size,
			.range_base = (void *)mapping->reservation->span.address,
			.range_size = mapping->reservation->span.size,
			.device = mapping->pages->device->index,
			.access = context ? terms_allow_locked(&mapping->loan.terms, context) :
					    GPU_ACCESS_NONE,
			.imported = mapping->pages->imported,
			.exportable = mapping->pages->exportable,
		};
	process_unlock(LOCK_LOANS);
	return mapping;
}

bool virtual_is_reserved(const void *pointer)
{
	bool reserved;

	if (!in_use)
		return false;
	process_lock(LOCK_LOANS);
	reserved = find(&reservations, (u64)pointer, 1);
	process_unlock(LOCK_LOANS);
	return reserved;
}

const char *virtual_explain(gpu_context *context, u64 address)
{
	gpu_memory_details details;

	if (!virtual_describe((void *)address, context, NULL, &details))
		return virtual_is_reserved((void *)address) ? "is reserved, but not mapped" : NULL;
	if (!details.access)
		return "is mapped, but this device was given no access";
	return details.access == GPU_ACCESS_READ ? "is mapped read-only" : "is in a mapping";
}

/* The parent's reservations stay, so that their addresses are not taken for pageable memory. */
void virtual_disown(void)
{
	mappings = NULL;
	handle_pool_disown(&pages_pool);
}
