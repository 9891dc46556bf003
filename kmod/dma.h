/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef HEDDLE_DMA_H
#define HEDDLE_DMA_H

#include <linux/list.h>
#include <linux/scatterlist.h>

struct heddle_device;
struct heddle_pci_extent;

/* Guest pages as the device sees them. */
struct heddle_dma {
	struct sg_table table;
	struct list_head link; /* in the device's dma_mappings, while mapped */
};

/* For what heddle_dma_alloc() made, which is contiguous. */
static inline u64 heddle_dma_address(const struct heddle_dma *dma)
{
	return sg_dma_address(dma->table.sgl);
}

int heddle_dma_init(struct heddle_device *hdev);
struct heddle_pci_extent *heddle_dma_map(struct heddle_device *hdev, struct heddle_dma *dma,
					 struct page **pages, u64 size);
void heddle_dma_unmap(struct heddle_device *hdev, struct heddle_dma *dma);
void *heddle_dma_alloc(struct heddle_device *hdev, struct heddle_dma *dma, size_t size);
void heddle_dma_free(struct heddle_device *hdev, struct heddle_dma *dma, void *block, size_t size);

#endif
