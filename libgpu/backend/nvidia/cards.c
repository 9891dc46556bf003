// SPDX-License-Identifier: MIT
/*
 * Finding GPUs. The driver lists all of the machine's, even in a container or a batch job that
 * was given only some, so those whose node this process may open are the ones that count. When
 * there is none, any GPU on the bus counts, so that the user learns why it cannot be used.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libgpu/backend/nvidia/nvidia.h"
#include "libgpu/util/diag.h"

#define PCI_DEVICES "/sys/bus/pci/devices"
#define PCI_VENDOR_NVIDIA 0x10de
#define PCI_BASE_CLASS_DISPLAY 0x03

static unsigned long read_attribute(const char *folder, const char *device, const char *name)
{
	char path[PATH_MAX], text[16] = "";
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "%s/%s/%s", folder, device, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	return size > 0 ? strtoul(text, NULL, 16) : 0;
}

unsigned int nv_card_count_pci(const char *folder)
{
	DIR *devices = opendir(folder);
	unsigned int count = 0;

	if (!devices)
		return 0;
	for (struct dirent *entry; (entry = readdir(devices));)
		count += read_attribute(folder, entry->d_name, "vendor") == PCI_VENDOR_NVIDIA &&
			 read_attribute(folder, entry->d_name, "class") >> 16 ==
				 PCI_BASE_CLASS_DISPLAY;
	closedir(devices);
	return count;
}

/* This sees what a device cgroup forbids too, and does not wake the GPU as open() would. */
static bool may_open(const struct rm_card *card)
{
	char path[32];

	snprintf(path, sizeof(path), RM_GPU_NODE, card->minor);
	return !access(path, R_OK | W_OK) || diag(false, "cannot open %s: %m", path);
}

/* Returns a descriptor of the control node, or an error if there is no card to list. */
static int list_cards(struct rm_card *cards, unsigned int *count)
{
	int fd = open(RM_CONTROL_NODE, O_RDWR | O_CLOEXEC), err;

	*count = 0;
	if (fd < 0 && (errno == ENOENT || errno == ENXIO || errno == ENODEV))
		return diag(
			-ENODEV,
			"there is no %s: NVIDIA's kernel driver is not loaded, or this container was given no GPU",
			RM_CONTROL_NODE);
	if (fd < 0)
		return diag(-errno, "cannot open %s: %m", RM_CONTROL_NODE);
	err = rm_escape(fd, RM_ESCAPE_CARDS, cards, RM_MAX_CARDS * sizeof(*cards));
	if (!err && !cards[0].valid)
		err = diag(-ENODEV, "NVIDIA's kernel driver has no GPU");
	for (unsigned int i = 0; !err && i < RM_MAX_CARDS; i++)
		if (cards[i].valid && may_open(&cards[i]))
			cards[(*count)++] = cards[i];
	if (*count)
		return fd;
	close(fd);
	return err ?: -EACCES;
}

unsigned int nv_card_count(void)
{
	struct rm_card cards[RM_MAX_CARDS] = {};
	unsigned int count;
	int fd = list_cards(cards, &count);

	if (fd >= 0) {
		close(fd);
		return count;
	}
	/* A sandbox may show a node that is off limits, and no bus. */
	return nv_card_count_pci(PCI_DEVICES) ?: fd == -EACCES || fd == -EPERM;
}

int nv_card_find(unsigned int index, struct rm_card *card)
{
	struct rm_card cards[RM_MAX_CARDS] = {};
	unsigned int count;
	int fd = list_cards(cards, &count);

	if (fd < 0)
		return fd;
	if (index >= count) {
		close(fd);
		return diag(-ENODEV, "there is no GPU %u: this process may open %u", index, count);
	}
	*card = cards[index];
	return fd;
}
