// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Starting, watching and stopping the device.
 *
 * Nothing tells a guest that the firmware's process has died: its registers just stop making sense.
 * Reading one costs a VM exit, so the watchdog does so only while a file is open and no channel has
 * finished anything since its last look.
 */
#include <linux/dma-mapping.h>
#include <linux/interrupt.h>
#include <linux/iopoll.h>
#include <linux/pci.h>

#include <drm/drm_managed.h>

#include "gem.h"
#include "group.h"

#define WATCHDOG_PERIOD (HZ / 2)
#define STATE_POLL_US 2000
#define STATE_TIMEOUT_US (60 * USEC_PER_SEC)

static u32 heddle_device_read_state(struct heddle_device *hdev)
{
	atomic64_inc(&hdev->counters.state_reads);
	return readl(hdev->registers + HEDDLE_REG_STATE);
}

static int heddle_device_set_state(struct heddle_device *hdev, enum heddle_pci_state wanted)
{
	u32 state;
	int err;

	writel(wanted, hdev->registers + HEDDLE_REG_STATE);
	err = read_poll_timeout(heddle_device_read_state, state, state != HEDDLE_STATE_CHANGING,
				STATE_POLL_US, STATE_TIMEOUT_US, false, hdev);
	if (err)
		return err;
	return state == wanted ? 0 : -EIO;
}

/* @reason is NULL when the driver itself lets go of the device. */
void heddle_device_lose_locked(struct heddle_device *hdev, const char *reason)
{
	lockdep_assert_held(&hdev->mailbox_lock);
	if (hdev->lost)
		return;
	if (reason)
		drm_err(&hdev->drm, "device lost: %s\n", reason);

	/* If this fails, the device is dead or beyond control, and no waiting would help. */
	heddle_device_set_state(hdev, HEDDLE_STATE_STOPPED);
	pci_clear_master(to_pci_dev(hdev->drm.dev));
	WRITE_ONCE(hdev->lost, true);
	heddle_event_lose_groups(hdev);
}

/* Whether the device still runs. If not, it is lost. */
bool heddle_device_check_locked(struct heddle_device *hdev)
{
	lockdep_assert_held(&hdev->mailbox_lock);
	if (!hdev->lost && heddle_device_read_state(hdev) != HEDDLE_STATE_RUNNING)
		heddle_device_lose_locked(hdev, "the firmware has stopped");
	return !hdev->lost;
}

void heddle_device_stop(struct heddle_device *hdev)
{
	disable_delayed_work_sync(&hdev->watchdog);
	mutex_lock(&hdev->mailbox_lock);
	heddle_device_lose_locked(hdev, NULL);
	mutex_unlock(&hdev->mailbox_lock);
}

void heddle_device_watch(struct heddle_device *hdev)
{
	schedule_delayed_work(&hdev->watchdog, WATCHDOG_PERIOD);
}

static void heddle_device_watchdog(struct work_struct *work)
{
	struct heddle_device *hdev = container_of(work, struct heddle_device, watchdog.work);
	u64 progress = heddle_event_scan(hdev);

	/* Whoever holds the mailbox keeps watch in the meantime. */
	if (progress == hdev->progress && mutex_trylock(&hdev->mailbox_lock)) {
		heddle_device_check_locked(hdev);
		mutex_unlock(&hdev->mailbox_lock);
	}
	hdev->progress = progress;
	if (atomic_read(&hdev->drm.open_count) && !heddle_device_lost(hdev))
		heddle_device_watch(hdev);
}

static irqreturn_t heddle_device_command_irq(int irq, void *data)
{
	struct heddle_device *hdev = data;

	wake_up(&hdev->answers);
	return IRQ_HANDLED;
}

static irqreturn_t heddle_device_group_irq(int irq, void *data)
{
	struct heddle_device *hdev = data;

	atomic64_inc(&hdev->counters.interrupts);
	heddle_event_scan(hdev);
	return IRQ_HANDLED;
}

static void heddle_device_free_vectors(void *pdev)
{
	pci_free_irq_vectors(pdev);
}

static int heddle_device_init_irqs(struct heddle_device *hdev, struct pci_dev *pdev)
{
	int err;

	err = pci_alloc_irq_vectors(pdev, HEDDLE_VECTORS, HEDDLE_VECTORS, PCI_IRQ_MSIX);
	if (err < 0)
		return dev_err_probe(&pdev->dev, err, "cannot enable MSI-X\n");
	err = devm_add_action_or_reset(&pdev->dev, heddle_device_free_vectors, pdev);
	if (err)
		return err;
	err = devm_request_irq(&pdev->dev, pci_irq_vector(pdev, HEDDLE_VECTOR_COMMAND),
			       heddle_device_command_irq, 0, "heddle-command", hdev);
	if (err)
		return err;
	return devm_request_irq(&pdev->dev, pci_irq_vector(pdev, HEDDLE_VECTOR_GROUP),
				heddle_device_group_irq, 0, "heddle-group", hdev);
}

static int heddle_device_init_registers(struct heddle_device *hdev, struct pci_dev *pdev)
{
	u32 version;
	int err;

	err = pcim_enable_device(pdev);
	if (err)
		return err;
	hdev->registers = pcim_iomap_region(pdev, HEDDLE_PCI_BAR, DRM_HEDDLE_NAME);
	if (IS_ERR(hdev->registers))
		return PTR_ERR(hdev->registers);

	/* Other experimental devices may use the same PCI ID. */
	if (pci_resource_len(pdev, HEDDLE_PCI_BAR) < HEDDLE_REG_END ||
	    readl(hdev->registers + HEDDLE_REG_MAGIC) != HEDDLE_PCI_MAGIC)
		return -ENODEV;
	version = readl(hdev->registers + HEDDLE_REG_VERSION);
	if (upper_16_bits(version) != HEDDLE_PCI_MAJOR)
		return dev_err_probe(&pdev->dev, -ENODEV,
				     "the firmware speaks protocol %u, not %u\n",
				     upper_16_bits(version), HEDDLE_PCI_MAJOR);
	return 0;
}

static int heddle_device_take_info(struct heddle_device *hdev)
{
	struct heddle_gpu_info *info = &hdev->info;

	*info = hdev->control->info;
	info->name[sizeof(info->name) - 1] = '\0';
	info->firmware[sizeof(info->firmware) - 1] = '\0';
	info->host_driver[sizeof(info->host_driver) - 1] = '\0';
	if (!info->vram_size || !IS_ALIGNED(info->vram_size, HEDDLE_VRAM_PAGE) || !info->va_start ||
	    info->va_start >= info->va_end ||
	    !in_range(info->max_spaces, 1, HEDDLE_PCI_MAX_SPACES) ||
	    !in_range(info->max_groups, 1, HEDDLE_PCI_MAX_GROUPS) ||
	    !in_range(info->max_channels, 1, HEDDLE_PCI_MAX_CHANNELS))
		return dev_err_probe(hdev->drm.dev, -EPROTO,
				     "the device's description is not valid\n");
	return 0;
}

static void heddle_device_stop_action(void *hdev)
{
	heddle_device_stop(hdev);
}

static int heddle_device_start(struct heddle_device *hdev, struct pci_dev *pdev)
{
	u64 control = heddle_dma_address(&hdev->control_dma);
	int err;

	/* The kernel before this one may have left it running. */
	err = heddle_device_set_state(hdev, HEDDLE_STATE_STOPPED);
	if (err)
		return dev_err_probe(&pdev->dev, err, "the firmware does not stop\n");
	err = devm_add_action_or_reset(&pdev->dev, heddle_device_stop_action, hdev);
	if (err)
		return err;

	pci_set_master(pdev);
	writel(lower_32_bits(control), hdev->registers + HEDDLE_REG_CONTROL_LOW);
	writel(upper_32_bits(control), hdev->registers + HEDDLE_REG_CONTROL_HIGH);
	err = heddle_device_set_state(hdev, HEDDLE_STATE_RUNNING);
	if (err)
		return dev_err_probe(&pdev->dev, err, "cannot start: is guest memory shared?\n");
	return heddle_device_take_info(hdev);
}

static void heddle_device_release(struct drm_device *drm, void *unused)
{
	struct heddle_device *hdev = to_heddle(drm);

	heddle_dma_free(hdev, &hdev->control_dma, hdev->control, sizeof(*hdev->control));
	xa_destroy(&hdev->groups);
	xa_destroy(&hdev->vms);
}

/* All that this sets up is managed: undone on unbind, or when the last file has closed. */
int heddle_device_init(struct heddle_device *hdev)
{
	struct pci_dev *pdev = to_pci_dev(hdev->drm.dev);
	static struct lock_class_key groups_key;
	int err;

	init_waitqueue_head(&hdev->answers);
	INIT_DELAYED_WORK(&hdev->watchdog, heddle_device_watchdog);
	xa_init_flags(&hdev->vms, XA_FLAGS_ALLOC1);
	xa_init_flags(&hdev->groups, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
	/* Both xarrays would share a class, though only this one is locked in interrupts. */
	lockdep_set_class(&hdev->groups.xa_lock, &groups_key);
	err = drmm_mutex_init(&hdev->drm, &hdev->mailbox_lock);
	if (err)
		return err;
	err = heddle_device_init_registers(hdev, pdev);
	if (err)
		return err;
	err = heddle_dma_init(hdev);
	if (err)
		return err;

	hdev->control = heddle_dma_alloc(hdev, &hdev->control_dma, sizeof(*hdev->control));
	if (IS_ERR(hdev->control))
		return PTR_ERR(hdev->control);
	err = drmm_add_action_or_reset(&hdev->drm, heddle_device_release, NULL);
	if (err)
		return err;

	err = heddle_device_init_irqs(hdev, pdev);
	if (err)
		return err;
	err = heddle_device_start(hdev, pdev);
	if (err)
		return err;
	return heddle_vram_init(hdev);
}
