/* SPDX-License-Identifier: MIT */
/* The PCI function: its configuration space and its one BAR. It belongs to the link thread. */
#ifndef FIRMWARE_SERVER_PCI_H
#define FIRMWARE_SERVER_PCI_H

#include <linux/pci_regs.h>

#include "firmware/server/device.h"

struct pci {
	struct device *device;
	u8 config[PCI_CFG_SPACE_SIZE];
	u32 control_low, control_high;
};

/* Also stops the device. */
void pci_reset(struct pci *pci);
/* Regions have VFIO's numbers. One that does not exist is empty. */
u64 pci_region_size(u32 region);
/* These give 0 or -EINVAL. */
int pci_read(struct pci *pci, u32 region, u64 offset, void *data, u32 size);
int pci_write(struct pci *pci, u32 region, u64 offset, const void *data, u32 size);

/* Serve a hypervisor until it hangs up (0) or the link fails (a negative errno, and diag). */
int link_serve(struct pci *pci, int socket);

#endif
