// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * DMA mappings.
 *
 * A mapping must end before the driver is unbound, but the memory has to stay for as long as its
 * users like. So even rings are ordinary pages, not coherent allocations, and the device keeps a
 * list of mappings to end on unbind. The device is a host process, so it is coherent with the CPU.
 */
#include <linux/dma-mapping.h>
#include <linux/gfp.h>

#include <drm/drm_managed.h>

#include "gem.h"

#define DMA_ATTRS (DMA_ATTR_SKIP_CPU_SYNC | DMA_ATTR_NO_WARN)

static int heddle_dma_map_table(struct heddle_device *hdev, struct heddle_dma *dma)
{
	int err = -ENODEV;

	mutex_lock(&hdev->dma_lock);
	if (!hdev->dma_closed)
		err = dma_map_sgtable(hdev->drm.dev, &dma->table, DMA_BIDIRECTIONAL, DMA_ATTRS);
	if (!err)
		list_add(&dma->link, &hdev->dma_mappings);
	mutex_unlock(&hdev->dma_lock);
	if (err)
		sg_free_table(&dma->table);
	return err;
}

static void heddle_dma_unmap_locked(struct heddle_device *hdev, struct heddle_dma *dma)
{
	dma_unmap_sgtable(hdev->drm.dev, &dma->table, DMA_BIDIRECTIONAL, DMA_ATTRS);
	list_del(&dma->link);
}

void heddle_dma_unmap(struct heddle_device *hdev, struct heddle_dma *dma)
{
	mutex_lock(&hdev->dma_lock);
	if (!hdev->dma_closed)
		heddle_dma_unmap_locked(hdev, dma);
	mutex_unlock(&hdev->dma_lock);
	sg_free_table(&dma->table);
}

/* Gives the pages' DMA addresses as extents, which the caller frees with kvfree(). */
struct heddle_pci_extent *heddle_dma_map(struct heddle_device *hdev, struct heddle_dma *dma,
					 struct page **pages, u64 size)
{
	struct heddle_pci_extent *extents;
	unsigned int i, count = 0;
	struct scatterlist *entry;
	int err;

	err = sg_alloc_table_from_pages_segment(&dma->table, pages, size >> PAGE_SHIFT, 0, size,
						SZ_1G, HEDDLE_GFP);
	if (err)
		return ERR_PTR(err);
	err = heddle_dma_map_table(hdev, dma);
	if (err)
		return ERR_PTR(err);

	extents = kvmalloc_array(dma->table.nents, sizeof(*extents), HEDDLE_GFP);
	if (!extents) {
		heddle_dma_unmap(hdev, dma);
		return ERR_PTR(-ENOMEM);
	}
	for_each_sgtable_dma_sg(&dma->table, entry, i)
		heddle_extent_add(extents, &count, sg_dma_address(entry), sg_dma_len(entry));
	return extents;
}

/* A zeroed, contiguous block that the CPU and the device share. */
void *heddle_dma_alloc(struct heddle_device *hdev, struct heddle_dma *dma, size_t size)
{
	void *block = alloc_pages_exact(size, HEDDLE_GFP | __GFP_ZERO);
	int err;

	if (!block)
		return ERR_PTR(-ENOMEM);
	err = sg_alloc_table(&dma->table, 1, HEDDLE_GFP);
	if (err)
		goto free_block;
	sg_set_buf(dma->table.sgl, block, PAGE_ALIGN(size));
	err = heddle_dma_map_table(hdev, dma);
	if (err)
		goto free_block;
	return block;

free_block:
	free_pages_exact(block, size);
	return ERR_PTR(err);
}

void heddle_dma_free(struct heddle_device *hdev, struct heddle_dma *dma, void *block, size_t size)
{
	heddle_dma_unmap(hdev, dma);
	free_pages_exact(block, size);
}

static void heddle_dma_close(void *data)
{
	struct heddle_device *hdev = data;
	struct heddle_dma *dma, *next;

	mutex_lock(&hdev->dma_lock);
	list_for_each_entry_safe(dma, next, &hdev->dma_mappings, link)
		heddle_dma_unmap_locked(hdev, dma);
	hdev->dma_closed = true;
	mutex_unlock(&hdev->dma_lock);
}

int heddle_dma_init(struct heddle_device *hdev)
{
	struct device *dev = hdev->drm.dev;
	int err;

	INIT_LIST_HEAD(&hdev->dma_mappings);
	err = drmm_mutex_init(&hdev->drm, &hdev->dma_lock);
	if (err)
		return err;
	err = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
	if (err)
		return err;
	dma_set_max_seg_size(dev, UINT_MAX);
	dma_set_seg_boundary(dev, ULONG_MAX);
	return devm_add_action_or_reset(dev, heddle_dma_close, hdev);
}
