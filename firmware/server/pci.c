// SPDX-License-Identifier: MIT
#include "firmware/server/pci.h"

#include <errno.h>
#include <linux/vfio.h>
#include <string.h>

/* The registers, the MSI-X table and its pending bits each have a page of the BAR. */
#define BAR_SIZE 0x4000
#define MSIX_TABLE 0x1000
#define MSIX_PENDING 0x2000
#define MSIX_CAPABILITY PCI_STD_HEADER_SIZEOF

/* All else in configuration space is zero and read-only. */
static const struct config_field {
	u8 offset, size;
	u32 value, writable;
} config_fields[] = {
	{ PCI_VENDOR_ID, 2, HEDDLE_PCI_VENDOR, 0 },
	{ PCI_DEVICE_ID, 2, HEDDLE_PCI_DEVICE, 0 },
	{ PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE },
	{ PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0 },
	{ PCI_CLASS_REVISION, 4, HEDDLE_PCI_CLASS << 8 | HEDDLE_PCI_MAJOR, 0 },
	{ PCI_CACHE_LINE_SIZE, 1, 0, 0xff },
	{ PCI_BASE_ADDRESS_0 + 4 * HEDDLE_PCI_BAR, 4, 0, -BAR_SIZE },
	{ PCI_SUBSYSTEM_VENDOR_ID, 2, HEDDLE_PCI_VENDOR, 0 },
	{ PCI_SUBSYSTEM_ID, 2, HEDDLE_PCI_DEVICE, 0 },
	{ PCI_CAPABILITY_LIST, 1, MSIX_CAPABILITY, 0 },
	{ PCI_INTERRUPT_LINE, 1, 0, 0xff },
	{ MSIX_CAPABILITY + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_MSIX, 0 },
	{ MSIX_CAPABILITY + PCI_MSIX_FLAGS, 2, HEDDLE_VECTORS - 1,
	  PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL },
	{ MSIX_CAPABILITY + PCI_MSIX_TABLE, 4, MSIX_TABLE | HEDDLE_PCI_BAR, 0 },
	{ MSIX_CAPABILITY + PCI_MSIX_PBA, 4, MSIX_PENDING | HEDDLE_PCI_BAR, 0 },
};

void pci_reset(struct pci *pci)
{
	*pci = (struct pci){ .device = pci->device };
	for (size_t i = 0; i < ARRAY_SIZE(config_fields); i++)
		memcpy(pci->config + config_fields[i].offset, &config_fields[i].value,
		       config_fields[i].size);
	/* After a reset, the guest's memory belongs to whatever boots next. */
	device_request(pci->device, DEVICE_STOP, 0);
	device_settle(pci->device);
}

u64 pci_region_size(u32 region)
{
	if (region == VFIO_PCI_CONFIG_REGION_INDEX)
		return PCI_CFG_SPACE_SIZE;
	return region == VFIO_PCI_BAR0_REGION_INDEX + HEDDLE_PCI_BAR ? BAR_SIZE : 0;
}

static bool is_bus_master(const struct pci *pci)
{
	return pci->config[PCI_COMMAND] & PCI_COMMAND_MASTER;
}

static u8 writable_bits(u64 offset)
{
	for (size_t i = 0; i < ARRAY_SIZE(config_fields); i++)
		if (offset - config_fields[i].offset < config_fields[i].size)
			return config_fields[i].writable >> 8 * (offset - config_fields[i].offset);
	return 0;
}

static void write_config(struct pci *pci, u64 offset, const u8 *data, u32 size)
{
	bool was_bus_master = is_bus_master(pci);

	for (u32 i = 0; i < size; i++)
		pci->config[offset + i] ^=
			(pci->config[offset + i] ^ data[i]) & writable_bits(offset + i);
	/* This is how a kernel that knows nothing of the device keeps it out of memory. */
	if (was_bus_master && !is_bus_master(pci)) {
		device_request(pci->device, DEVICE_FAIL, 0);
		device_settle(pci->device);
	}
}

static u32 read_register(struct pci *pci, u64 offset)
{
	switch (offset) {
	case HEDDLE_REG_MAGIC:
		return HEDDLE_PCI_MAGIC;
	case HEDDLE_REG_VERSION:
		return HEDDLE_PCI_MAJOR << 16 | HEDDLE_PCI_MINOR;
	case HEDDLE_REG_STATE:
		return device_state(pci->device);
	default:
		return 0;
	}
}

static void write_state(struct pci *pci, u32 state)
{
	u64 control = (u64)pci->control_high << 32 | pci->control_low;

	if (state == HEDDLE_STATE_STOPPED)
		device_request(pci->device, DEVICE_STOP, 0);
	/* With no DMA there is no control block, so the start fails. */
	else if (state == HEDDLE_STATE_RUNNING)
		device_request(pci->device, DEVICE_START,
			       is_bus_master(pci) ? control : UINT64_MAX);
}

static void write_register(struct pci *pci, u64 offset, u32 value)
{
	switch (offset) {
	case HEDDLE_REG_STATE:
		write_state(pci, value);
		break;
	case HEDDLE_REG_DOORBELL:
		pci->device->counts.doorbells++;
		device_wake(pci->device);
		break;
	case HEDDLE_REG_CONTROL_LOW:
		pci->control_low = value;
		break;
	case HEDDLE_REG_CONTROL_HIGH:
		pci->control_high = value;
		break;
	}
}

/* Other accesses to the BAR read zeros and write nothing. The hypervisor keeps the MSI-X table. */
int pci_read(struct pci *pci, u32 region, u64 offset, void *data, u32 size)
{
	if (!size || !range_fits(offset, size, pci_region_size(region)))
		return -EINVAL;
	pci->device->counts.accesses++;
	if (region == VFIO_PCI_CONFIG_REGION_INDEX)
		memcpy(data, pci->config + offset, size);
	else if (size == sizeof(u32))
		*(u32 *)data = read_register(pci, offset);
	else
		memset(data, 0, size);
	return 0;
}

int pci_write(struct pci *pci, u32 region, u64 offset, const void *data, u32 size)
{
	if (!size || !range_fits(offset, size, pci_region_size(region)))
		return -EINVAL;
	pci->device->counts.accesses++;
	if (region == VFIO_PCI_CONFIG_REGION_INDEX)
		write_config(pci, offset, data, size);
	else if (size == sizeof(u32))
		write_register(pci, offset, *(const u32 *)data);
	return 0;
}
