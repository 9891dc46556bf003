// SPDX-License-Identifier: MIT
#include "libgpu/backend/nvidia/support.h"

#include <stdlib.h>

#include "libgpu/util/diag.h"
#include "uapi/hopper_launch.h"

/* Add a branch only after comparing every layout in abi.h and uvm.c with its headers. */
static const struct nv_branch branches[] = {
	{ 570, .bind_tail = 0, .fb_facts = 57, .name_size = 128, .schedule_size = 2 },
	{ 575, .bind_tail = 0, .fb_facts = 57, .name_size = 128, .schedule_size = 3 },
	{ 580, .bind_tail = 1, .fb_facts = 128, .name_size = 128, .schedule_size = 3 },
	{ 590, .brief_uvm = true, .bind_tail = 1, .fb_facts = 128, .name_size = 128,
	  .schedule_size = 3 },
	{ 595, .brief_uvm = true, .bind_tail = 1, .fb_facts = 128, .name_size = 64,
	  .schedule_size = 3 },
};

static const struct nv_generation generations[] = {
	{ 0x110, .name = "Maxwell" },
	{ 0x120, .name = "Maxwell" },
	{ 0x130, .name = "Pascal" },
	{ 0x140, .name = "Volta" },
	{ 0x160, .name = "Turing" },
	{ 0x170, .name = "Ampere" },
	{
		0x180,
		.name = "Hopper",
		.sm_version = 90,
		.sms_per_tpc = HOPPER_SMS_PER_TPC,
		.channel_class = HOPPER_CHANNEL_CLASS,
		.compute_class = HOPPER_COMPUTE_CLASS,
		.copy_class = HOPPER_COPY_CLASS,
		.doorbell_class = 0xc661,
		.first_async_copy = 2,
		.doorbell_size = 0x10000,
		.doorbell_offset = 0x90,
		.userd_put_offset = 0x8c,
		.clocks = {
			{ 0x2321, 1785 }, /* H100 NVL */
			{ 0x2322, 1755 }, /* H800 PCIe */
			{ 0x2331, 1755 }, /* H100 PCIe */
			{ 0x233b, 1785 }, /* H200 NVL */
			{ 0, 1980 },
		},
	},
	{ 0x190, .name = "Ada" },
	{ 0x1a0, .name = "Blackwell" },
	{ 0x1b0, .name = "Blackwell" },
};

const struct nv_branch *nv_branch_find(const char *version)
{
	char *end;
	unsigned long number = strtoul(version, &end, 10);

	for (size_t i = 0; i < ARRAY_SIZE(branches); i++)
		if (branches[i].number == number && *end == '.')
			return &branches[i];
	return diag(
		NULL,
		"NVIDIA's kernel driver is version %s, and Heddle knows only the branches from %u to %u",
		version, branches[0].number, branches[ARRAY_SIZE(branches) - 1].number);
}

const struct nv_generation *nv_generation_find(u32 architecture, const char *gpu_name)
{
	const char *name = "unknown";

	for (size_t i = 0; i < ARRAY_SIZE(generations); i++) {
		if (generations[i].architecture != architecture)
			continue;
		if (generations[i].sm_version)
			return &generations[i];
		name = generations[i].name;
	}
	return diag(NULL, "the generation of the %s is %s (%#x), and Heddle drives only Hopper",
		    gpu_name, name, architecture);
}

u32 nv_generation_clock_khz(const struct nv_generation *generation, u16 device_id)
{
	size_t i = 0;

	while (generation->clocks[i].device_id && generation->clocks[i].device_id != device_id)
		i++;
	return generation->clocks[i].mhz * 1000;
}
