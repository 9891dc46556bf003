// SPDX-License-Identifier: MIT
#include "firmware/server/dma.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Behind a virtual IOMMU each page can be a region, so regions share their file's descriptor. */
#define MAX_REGIONS (1 << 20)
#define MAX_FILES 256

struct dma_file {
	struct list link;
	dev_t device;
	ino_t inode;
	int fd;
	size_t users;
};

struct dma_region {
	struct range range;
	struct dma_file *file;
	u64 offset;
	size_t users; /* its pieces, and the set while it is in it */
};

void dma_init(struct dma *dma)
{
	*dma = (struct dma){ .lock = PTHREAD_MUTEX_INITIALIZER, .files = LIST_INIT(dma->files) };
}

static struct dma_file *file_get_locked(struct dma *dma, int fd, const struct stat *status)
{
	struct dma_file *file;
	size_t count = 0;

	list_for_each(struct dma_file, known, &dma->files, link) {
		if (known->device == status->st_dev && known->inode == status->st_ino) {
			known->users++;
			return known;
		}
		count++;
	}
	file = count < MAX_FILES ? malloc(sizeof(*file)) : NULL;
	if (!file)
		return NULL;
	*file = (struct dma_file){ .device = status->st_dev, .inode = status->st_ino, .users = 1 };
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0) {
		free(file);
		return NULL;
	}
	list_append(&dma->files, &file->link);
	return file;
}

static void region_put_locked(struct dma_region *region)
{
	struct dma_file *file = region->file;

	if (--region->users)
		return;
	free(region);
	if (!file || --file->users)
		return;
	list_remove(&file->link);
	close(file->fd);
	free(file);
}

int dma_add(struct dma *dma, u64 address, u64 size, int fd, u64 offset)
{
	struct dma_region *region;
	struct stat status;
	int error = -ENOMEM;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    !range_is_pages(address, size, HEDDLE_SYSTEM_PAGE, UINT64_MAX) ||
	    !range_is_pages(offset, size, HEDDLE_SYSTEM_PAGE, status.st_size))
		return -EINVAL;
	region = malloc(sizeof(*region));
	if (!region)
		return -ENOMEM;
	*region = (struct dma_region){ .range = { address, size }, .offset = offset, .users = 1 };

	pthread_mutex_lock(&dma->lock);
	region->file = file_get_locked(dma, fd, &status);
	if (region->file && dma->regions.count < MAX_REGIONS)
		error = range_insert(&dma->regions, &region->range);
	if (error)
		region_put_locked(region);
	pthread_mutex_unlock(&dma->lock);
	return error;
}

bool dma_remove(struct dma *dma, u64 address, u64 size)
{
	struct range *range;
	bool held = false;

	pthread_mutex_lock(&dma->lock);
	while ((range = range_find(&dma->regions, address, size))) {
		struct dma_region *region = container_of(range, struct dma_region, range);

		range_remove(&dma->regions, range);
		held |= region->users > 1;
		region_put_locked(region);
	}
	pthread_mutex_unlock(&dma->lock);
	return held;
}

int dma_hold(struct dma *dma, u64 address, u64 size, struct dma_piece *piece)
{
	struct range *range;

	if (!range_is_pages(address, size, HEDDLE_SYSTEM_PAGE, UINT64_MAX))
		return -EINVAL;
	pthread_mutex_lock(&dma->lock);
	range = range_find(&dma->regions, address, 1);
	if (range) {
		struct dma_region *region = container_of(range, struct dma_region, range);
		u64 skipped = address - range->start;

		region->users++;
		*piece = (struct dma_piece){ .region = region,
					     .fd = region->file->fd,
					     .offset = region->offset + skipped,
					     .size = min_u64(size, range->size - skipped) };
	}
	pthread_mutex_unlock(&dma->lock);
	return range ? 0 : -EINVAL;
}

void dma_release(struct dma *dma, const struct dma_piece *piece)
{
	pthread_mutex_lock(&dma->lock);
	region_put_locked(piece->region);
	pthread_mutex_unlock(&dma->lock);
}

int dma_window_open(struct dma *dma, u64 address, size_t size, struct dma_window *window)
{
	u64 whole = align_up(size, HEDDLE_SYSTEM_PAGE);
	char *cpu = mmap(NULL, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int error = 0;

	if (cpu == MAP_FAILED)
		return -ENOMEM;
	*window = (struct dma_window){ .cpu = cpu, .size = whole };
	for (u64 done = 0; done < whole && !error;) {
		struct dma_piece *piece = &window->pieces[window->count];

		error = dma_hold(dma, address + done, whole - done, piece);
		if (error)
			break;
		window->count++;
		if (mmap(cpu + done, piece->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			 piece->fd, piece->offset) == MAP_FAILED)
			error = -errno;
		done += piece->size;
	}
	if (error)
		dma_window_close(dma, window);
	return error;
}

void dma_window_close(struct dma *dma, struct dma_window *window)
{
	if (window->cpu)
		munmap(window->cpu, window->size);
	while (window->count)
		dma_release(dma, &window->pieces[--window->count]);
	window->cpu = NULL;
}

void guest_copy(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size / sizeof(u64); i++)
		((u64 *)to)[i] = guest_read(((const u64 *)from)[i]);
}
