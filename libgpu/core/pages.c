// SPDX-License-Identifier: MIT
#include "libgpu/core/pages.h"

#include <errno.h>

#include "libgpu/core/context.h"
#include "libgpu/core/memory.h"
#include "libgpu/core/process.h"

enum {
	MAX_PAGES = 1 << 22
};

static_assert(GPU_PAGE_SIZE == BACKEND_VRAM_PAGE, "mappings are made of the backends' pages");

struct handle_pool pages_pool = HANDLE_POOL(gpu_pages, "page set", MAX_PAGES);

/* Takes the model's memory, whether it succeeds or not. */
static gpu_status wrap(gpu_pages model, gpu_pages **result)
{
	gpu_pages *pages = handle_new(&pages_pool);

	if (!pages) {
		model.device->backend->ops->memory_free(model.memory);
		return GPU_ERROR_OUT_OF_MEMORY;
	}
	*pages = model;
	pages->references = 1;
	pages->id = memory_new_id();
	handle_set_live(&pages->handle, true);
	*result = pages;
	return GPU_OK;
}

void pages_settle_locked(gpu_pages *pages)
{
	handle_set_live(&pages->handle, pages->references);
	if (pages->references || pages->mappings)
		return;
	pages->device->backend->ops->memory_free(pages->memory);
	handle_delete(&pages_pool, &pages->handle);
}

gpu_status gpu_pages_create(unsigned int index, size_t size, unsigned int flags, gpu_pages **pages)
{
	gpu_pages model = { .exportable = flags };
	gpu_status status = pages ? device_get(index, &model.device) : status_null("pages");
	struct backend_device *backend;
	int err;

	if (status)
		return status;
	if (!size || size % GPU_PAGE_SIZE || flags & ~GPU_ALLOC_EXPORTABLE)
		return diag(GPU_ERROR_INVALID_VALUE,
			    "cannot make pages of %zu bytes with flags %#x", size, flags);
	if (size > model.device->info.memory_size)
		return diag(GPU_ERROR_OUT_OF_MEMORY, "the device does not have %zu bytes", size);
	backend = model.device->backend;
	err = backend->ops->memory_alloc(backend, BACKEND_VRAM, size, NULL, &model.memory);
	if (err == -ENOMEM) {
		contexts_trim();
		err = backend->ops->memory_alloc(backend, BACKEND_VRAM, size, NULL, &model.memory);
	}
	return status_from_errno(err) ?: wrap(model, pages);
}

gpu_status gpu_pages_release(gpu_pages *pages)
{
	gpu_status status;

	process_lock(LOCK_LOANS);
	status = handle_check(&pages_pool, pages);
	if (!status) {
		pages->references--;
		pages_settle_locked(pages);
	}
	process_unlock(LOCK_LOANS);
	return status;
}

gpu_status gpu_pages_describe(gpu_pages *pages, gpu_pages_info *info)
{
	gpu_status status = info ? handle_check(&pages_pool, pages) : status_null("info");

	if (!status)
		*info = (gpu_pages_info){ pages->device->index, pages->memory->size,
					  pages->exportable };
	return status;
}

gpu_status gpu_pages_export(gpu_pages *pages, int *fd)
{
	gpu_status status = fd ? handle_check(&pages_pool, pages) : status_null("fd");

	if (status)
		return status;
	if (!pages->exportable)
		return diag(GPU_ERROR_INVALID_VALUE, "the pages were not made exportable");
	return status_from_errno(pages->device->backend->ops->memory_export(pages->memory, fd));
}

gpu_status gpu_pages_import(unsigned int index, int fd, gpu_pages **pages)
{
	gpu_pages model = { .exportable = true, .imported = true };
	gpu_status status = pages ? device_get(index, &model.device) : status_null("pages");
	int err;

	if (status)
		return status;
	err = model.device->backend->ops->memory_attach(model.device->backend, fd, &model.memory);
	if (err == -EINVAL)
		return GPU_ERROR_INVALID_VALUE;
	return status_from_errno(err) ?: wrap(model, pages);
}
