// SPDX-License-Identifier: MIT
/*
 * CUDA_VISIBLE_DEVICES: a list of indexes, or of UUIDs that may be cut short. It ends at the first
 * item that names no device, and one that names a device twice makes it empty.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/cuda/driver/driver.h"

static bool has_uuid(unsigned int device, const char *item, size_t length)
{
	const gpu_device_info *info;
	char text[64] = "GPU", *at = text + strlen(text);

	if (gpu_device_describe(device, &info))
		return false;
	for (int i = 0; i < 16; i++)
		at += sprintf(at, "%s%02x",
			      i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
			      info->uuid[i]);
	return !strncasecmp(text, item, length);
}

/* @count if it names no device, or several. */
static unsigned int find_item(const char *item, size_t length, unsigned int count)
{
	unsigned int found = count, matches = 0;
	unsigned long index;
	char *end;

	if (!has_prefix(item, "GPU-")) {
		index = strtoul(item, &end, 10);
		return end > item ? min_u64(index, count) : count;
	}
	for (unsigned int device = 0; device < count; device++) {
		if (has_uuid(device, item, length)) {
			found = device;
			matches++;
		}
	}
	return matches == 1 ? found : count;
}

unsigned int devices_choose(unsigned int count, u8 *indexes)
{
	const char *list = getenv("CUDA_VISIBLE_DEVICES");
	unsigned int chosen = 0;

	for (; !list && chosen < count; chosen++)
		indexes[chosen] = chosen;
	while (list && *list) {
		size_t length = strcspn(list, ",");
		unsigned int index = find_item(list, length, count);

		if (index == count)
			break;
		if (memchr(indexes, index, chosen))
			return 0;
		indexes[chosen++] = index;
		list += length + (list[length] == ',');
	}
	return chosen;
}
