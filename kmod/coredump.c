// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A device coredump for a group's fault. It holds the driver's state and, of the user's memory,
 * only the pushbuffers that were under way. `heddle decode` reads them.
 */
#include <linux/devcoredump.h>
#include <linux/utsname.h>
#include <linux/vmalloc.h>

#include "debug.h"
#include "gem.h"
#include "group.h"
#include "uapi/hopper_methods.h"
#include "vm.h"

/* Text beyond this is cut off. */
#define DUMP_SIZE SZ_1M
/* For each channel. An entry may count as finished while its grids still run. */
#define FINISHED_ENTRIES 2
#define DUMPED_ENTRIES 6
#define DUMPED_WORDS (SZ_64K / sizeof(u32))
#define WORDS_PER_LINE 8

/* As far as they are in one binding of system memory: the driver cannot read VRAM. */
static void heddle_coredump_words(struct heddle_vm *vm, u64 address, u64 count,
				  struct drm_printer *printer)
{
	struct drm_gpuva *binding;
	u64 offset;

	guard(mutex)(&vm->lock);
	binding = drm_gpuva_find_first(&vm->base, address, 1);
	if (!binding)
		return;
	offset = binding->gem.offset + address - binding->va.addr;
	count = min(count, (binding->va.addr + binding->va.range - address) / sizeof(u32));
	for (u64 i = 0; i < count; i++, offset += sizeof(u32)) {
		u32 *word = heddle_bo_field(to_heddle_bo(binding->gem.obj), offset, sizeof(u32));
		bool ends_line = i + 1 == count || (i + 1) % WORDS_PER_LINE == 0;

		if (!word)
			return;
		drm_printf(printer, "%s %08x%s",
			   i % WORDS_PER_LINE ? "" : "  words:", READ_ONCE(*word),
			   ends_line ? "\n" : "");
	}
}

static void heddle_coredump_commands(struct heddle_group *group, struct heddle_channel *channel,
				     struct drm_printer *printer)
{
	u64 finished = READ_ONCE(channel->ring->finished), put = READ_ONCE(channel->put);
	u64 first = finished - min_t(u64, finished, FINISHED_ENTRIES);

	for (u64 i = first; i < put && i - first < DUMPED_ENTRIES; i++) {
		u64 entry = READ_ONCE(channel->ring->entries[i % HEDDLE_RING_ENTRIES]);

		drm_printf(printer, "commands of channel %u, entry %llu\n", channel->id, i);
		heddle_coredump_words(group->vm, HOPPER_GET(ENTRY_ADDRESS, entry),
				      min_t(u64, HOPPER_GET(ENTRY_WORDS, entry), DUMPED_WORDS),
				      printer);
	}
}

void heddle_coredump_work(struct work_struct *work)
{
	struct heddle_group *group = container_of(work, struct heddle_group, dump);
	struct drm_print_iterator text = { .remain = DUMP_SIZE };
	struct drm_printer printer = drm_coredump_printer(&text);
	struct heddle_device *hdev = group->hdev;

	if (heddle_device_lost(hdev))
		return;
	text.data = __vmalloc(DUMP_SIZE, GFP_KERNEL | __GFP_NOWARN);
	if (!text.data)
		return;
	drm_printf(&printer, "heddle coredump\nkernel: %s\ntime: %ptT UTC\n",
		   init_utsname()->release, &(time64_t){ ktime_get_real_seconds() });
	drm_printf(&printer, "device: %s, %s\nfirmware: %s, on %s\n", dev_name(hdev->drm.dev),
		   hdev->info.name, hdev->info.firmware, hdev->info.host_driver);
	heddle_group_print(group, &printer);
	heddle_vm_print(group->vm, &printer);
	for (u32 i = 0; i < heddle_group_channel_count(group); i++)
		heddle_coredump_commands(group, group->channels[i], &printer);
	dev_coredumpv(hdev->drm.dev, text.data, DUMP_SIZE - text.remain, GFP_KERNEL);
}
