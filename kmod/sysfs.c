// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/device.h>
#include <linux/sysfs.h>

#include "debug.h"
#include "gem.h"

static struct heddle_device *heddle_of(struct device *dev)
{
	return dev_get_drvdata(dev);
}

/* A read-only file that prints @value, an expression of dev. */
#define HEDDLE_ATTR(name, format, value)                                                          \
	static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *text) \
	{                                                                                         \
		return sysfs_emit(text, format "\n", value);                                      \
	}                                                                                         \
	static DEVICE_ATTR_RO(name)

HEDDLE_ATTR(vram_total, "%llu", heddle_of(dev)->info.vram_size);
HEDDLE_ATTR(vram_used, "%llu", heddle_vram_used(heddle_of(dev)));
HEDDLE_ATTR(channels, "%lld", atomic64_read(&heddle_of(dev)->counters.channels));
HEDDLE_ATTR(submissions, "%lld", atomic64_read(&heddle_of(dev)->counters.submissions));
HEDDLE_ATTR(faults, "%lld", atomic64_read(&heddle_of(dev)->counters.faults));
HEDDLE_ATTR(firmware_version, "%s", heddle_of(dev)->info.firmware);

static struct attribute *heddle_sysfs_attrs[] = {
	&dev_attr_vram_total.attr,
	&dev_attr_vram_used.attr,
	&dev_attr_channels.attr,
	&dev_attr_submissions.attr,
	&dev_attr_faults.attr,
	&dev_attr_firmware_version.attr,
	NULL,
};

static const struct attribute_group heddle_sysfs_group = {
	.attrs = heddle_sysfs_attrs,
};

const struct attribute_group *heddle_sysfs_groups[] = {
	&heddle_sysfs_group,
	NULL,
};
