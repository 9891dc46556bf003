// SPDX-License-Identifier: MIT
/* Describing a GPU. Every process pays for this at its start, so questions are few and batched. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "libgpu/backend/nvidia/nvidia.h"
#include "libgpu/util/diag.h"

/* Waking from an interrupt takes some 70 us, which is lost in a wait as long as this. */
#define SPIN_NS 5000000

static int ask(struct rm *rm, u32 command, void *params, u32 size)
{
	return rm_control(rm, rm->subdevice, command, params, size);
}

static int ask_fb(struct rm *rm, struct rm_fb_info *fb)
{
	return ask(rm, RM_GET_FB_INFO, fb,
		   offsetof(struct rm_fb_info, facts) +
			   rm->branch->fb_facts * sizeof(fb->facts[0]));
}

static int read_identity(struct nv_device *device)
{
	struct backend_info *info = &device->base.info;
	struct rm_uuid uuid = { .flags = RM_UUID_BINARY };
	struct rm_architecture chip = {};
	struct rm *rm = &device->rm;
	struct rm_name name = {};
	int err;

	err = ask(rm, RM_GET_NAME, &name, offsetof(struct rm_name, text) + rm->branch->name_size);
	err = err ?: ask(rm, RM_GET_ARCHITECTURE, &chip, sizeof(chip));
	err = err ?: ask(rm, RM_GET_UUID, &uuid, sizeof(uuid));
	if (err)
		return err;
	memcpy(info->name, name.text, sizeof(info->name) - 1);
	memcpy(info->uuid, uuid.bytes, sizeof(info->uuid));
	device->generation = nv_generation_find(chip.architecture, info->name);
	return device->generation ? 0 : -EOPNOTSUPP;
}

static int read_processors(struct nv_device *device)
{
	struct backend_info *info = &device->base.info;
	struct rm_fact tpcs = { .index = RM_GR_TPCS };
	struct rm_gr_info gr = { .count = 1, .facts = &tpcs };
	int err = ask(&device->rm, RM_GET_GR_INFO, &gr, sizeof(gr));

	if (err)
		return diag(err, "%s; a GPU that is divided by MIG is not supported", diag_get());
	info->sm_version = device->generation->sm_version;
	info->sm_count = tpcs.value * device->generation->sms_per_tpc;
	info->local_tpcs = tpcs.value;
	return 0;
}

static int read_memory(struct nv_device *device)
{
	struct backend_info *info = &device->base.info;
	struct rm_fb_info fb = {
		.count = 4,
		.facts = { { .index = RM_FB_HEAP_KIB },
			   { .index = RM_FB_BUS_BITS },
			   { .index = RM_FB_L2_SIZE },
			   { .index = RM_FB_ECC } },
	};
	int err = ask_fb(&device->rm, &fb);

	info->vram_size = fb.facts[0].value * KiB;
	info->memory_bus_bits = fb.facts[1].value;
	info->l2_size = fb.facts[2].value;
	info->ecc = fb.facts[3].value;
	return err;
}

/* The last performance level is the fastest. A sandbox may refuse to tell, which leaves 0. */
static u32 read_memory_clock(struct rm *rm)
{
	struct rm_clocks level = { .count = 1, .clocks = { { .domain = RM_CLOCK_MEMORY } } };
	u32 khz = 0;

	for (; level.level < RM_MAX_LEVELS && !ask(rm, RM_GET_CLOCKS, &level, sizeof(level));
	     level.level++)
		khz = level.clocks[0].default_khz;
	return khz;
}

/* The first two asynchronous engines are the ones that sit next to PCIe. */
static int read_engines(struct nv_device *device)
{
	u32 first = RM_ENGINE_COPY0 + device->generation->first_async_copy, count = 0;
	struct rm_engines list = {};
	int err = ask(&device->rm, RM_GET_ENGINES, &list, sizeof(list));

	if (err)
		return err;
	device->engines[BACKEND_COMPUTE] = RM_ENGINE_GR;
	for (u32 i = 0; i < list.count; i++) {
		if (list.engines[i] < first || list.engines[i] > RM_ENGINE_COPY9)
			continue;
		if (count < 1)
			device->engines[BACKEND_COPY_IN] = list.engines[i];
		if (count < 2)
			device->engines[BACKEND_COPY_OUT] = list.engines[i];
		count++;
	}
	device->base.info.copy_engines = count;
	return count ? 0 : diag(-EOPNOTSUPP, "the GPU has no asynchronous copy engine");
}

int nv_info_read(struct nv_device *device, const struct rm_card *card)
{
	struct backend_info *info = &device->base.info;
	int err;

	*info = (struct backend_info){
		.pci = { card->domain, card->bus, card->slot, card->function, card->vendor_id,
			 card->device_id },
		.capabilities = BACKEND_MAPS_VRAM | BACKEND_PINS | BACKEND_PAGES,
		.code_format = BACKEND_CODE_CUBIN,
		.spin_ns = SPIN_NS,
	};
	snprintf(info->driver, sizeof(info->driver), "nvidia.ko %.20s", device->rm.version);
	err = read_identity(device);
	err = err ?: read_processors(device);
	err = err ?: read_memory(device);
	err = err ?: read_engines(device);
	if (err)
		return err;
	info->clock_khz = nv_generation_clock_khz(device->generation, card->device_id);
	info->memory_clock_khz = read_memory_clock(&device->rm);
	return 0;
}

int nv_info_vram_free(struct backend_device *base, u64 *bytes)
{
	struct rm_fb_info fb = { .count = 1, .facts = { { .index = RM_FB_FREE_KIB } } };
	int err = ask_fb(&NV(device, base)->rm, &fb);

	*bytes = fb.facts[0].value * KiB;
	return err;
}
