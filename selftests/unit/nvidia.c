// SPDX-License-Identifier: MIT
/* What the nvidia backend decides without a GPU: which drivers and cards it takes. */
#include "libgpu/backend/nvidia/nvidia.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "libgpu/util/diag.h"
#include "selftests/harness.h"

TEST(known_branches_are_accepted)
{
	static const char *const versions[] = { "570.86.15", "570.144",	  "575.64.05",
						"580.65.06", "590.48.01", "595.45.04" };

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		const struct nv_branch *branch = nv_branch_find(versions[i]);

		CHECK(branch);
		CHECK_EQ(branch->number, strtol(versions[i], NULL, 10));
	}
}

TEST(other_versions_are_refused_by_name)
{
	static const char *const versions[] = { "565.77", "585.1",  "600.10.01",  "5800.1",
						"580",	  "580x.1", "rel/gpu_drv" };

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		CHECK(!nv_branch_find(versions[i]));
		CHECK(strstr(diag_get(), versions[i]));
		CHECK(strstr(diag_get(), "570 to 595"));
	}
	CHECK(!nv_branch_find(""));
}

TEST(only_hopper_is_accepted)
{
	const struct nv_generation *hopper = nv_generation_find(0x180, "NVIDIA H200");

	CHECK(hopper);
	CHECK_EQ(hopper->sm_version, 90);
	CHECK_EQ(nv_generation_clock_khz(hopper, 0x2335), 1980000);
	CHECK_EQ(nv_generation_clock_khz(hopper, 0x2331), 1755000);
	CHECK(!nv_generation_find(0x170, "NVIDIA A100"));
	CHECK(strstr(diag_get(), "NVIDIA A100 is Ampere"));
	CHECK(!nv_generation_find(0x1a0, "NVIDIA B200"));
	CHECK(strstr(diag_get(), "NVIDIA B200 is Blackwell"));
	CHECK(!nv_generation_find(0x7f0, "NVIDIA X"));
	CHECK(strstr(diag_get(), "unknown (0x7f0)"));
}

TEST(a_gpu_that_cannot_be_opened_names_the_cure)
{
	struct backend_device *device;

	CHECK(nvidia_backend.open(RM_MAX_CARDS, &device) < 0);
	CHECK(strstr(diag_get(), "HEDDLE_DEVICE=cpu"));
}

static void write_attribute(const char *bus, const char *device, const char *name, u32 value)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", bus, device);
	mkdir(path, 0700);
	snprintf(path, sizeof(path), "%s/%s/%s", bus, device, name);
	file = fopen(path, "w");
	CHECK(file);
	fprintf(file, "%#06x\n", value);
	CHECK(!fclose(file));
}

static int remove_entry(const char *path, __unused const struct stat *status, __unused int type,
			__unused struct FTW *walk)
{
	return remove(path);
}

TEST(gpus_without_a_driver_are_seen_on_the_bus)
{
	static const struct {
		const char *address;
		u32 vendor, class;
	} devices[] = {
		{ "0000:01:00.0", 0x10de, 0x030000 }, /* a graphics card */
		{ "0000:01:00.1", 0x10de, 0x040300 }, /* its audio function */
		{ "0000:02:00.0", 0x10de, 0x030200 }, /* a compute card */
		{ "0000:03:00.0", 0x10de, 0x068000 }, /* an NVSwitch */
		{ "0000:04:00.0", 0x1002, 0x030000 }, /* another maker's card */
	};
	char bus[] = "/tmp/heddle-bus-XXXXXX";
	unsigned int count;

	CHECK(mkdtemp(bus));
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		write_attribute(bus, devices[i].address, "vendor", devices[i].vendor);
		write_attribute(bus, devices[i].address, "class", devices[i].class);
	}
	count = nv_card_count_pci(bus);
	CHECK(!nftw(bus, remove_entry, 4, FTW_DEPTH | FTW_PHYS));
	CHECK_EQ(count, 2);
	CHECK_EQ(nv_card_count_pci(bus), 0);
}
