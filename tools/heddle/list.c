// SPDX-License-Identifier: MIT
#include <err.h>
#include <getopt.h>
#include <gpu/gpu.h>
#include <inttypes.h>
#include <pciaccess.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/heddle/heddle.h"
#include "tools/heddle/json.h"

static const char usage[] =
	"Usage: heddle list [--device D] [--json]\n"
	"Show the devices that programs would use.\n\n"
	"  --device D   nvidia, drm or cpu; the default is the best one present\n"
	"  --json       write one line of JSON\n";

#define ROW(label, format, ...) printf("  %-20s" format "\n", label, __VA_ARGS__)

static const char *uuid_text(const u8 uuid[16])
{
	static char text[sizeof("GPU-00000000-0000-0000-0000-000000000000")];
	char *at = stpcpy(text, "GPU");

	for (int i = 0; i < 16; i++)
		at += sprintf(at, "%s%02x", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
			      uuid[i]);
	return text;
}

static const char *slot_text(const gpu_device_info *info)
{
	static char text[48];

	snprintf(text, sizeof(text), "%04x:%02x:%02x.%x", info->pci_domain, info->pci_bus,
		 info->pci_device, info->pci_function);
	return text;
}

static void print_pci_details(struct pci_device *device)
{
	const char *vendor = pci_device_get_vendor_name(device);
	const char *name = pci_device_get_device_name(device);

	if (vendor)
		ROW("PCI name", "%s %s", vendor, name ?: "device");
	ROW("PCI class", "%06x, revision %02x, subsystem %04x:%04x", device->device_class,
	    device->revision, device->subvendor_id, device->subdevice_id);
	if (pci_device_probe(device))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(device->regions); i++) {
		const struct pci_mem_region *bar = &device->regions[i];
		u64 unit = bar->size % MiB ? KiB : MiB;

		if (bar->size && !bar->is_IO)
			ROW("PCI memory", "BAR %zu, %" PRIu64 " %s%s", i, bar->size / unit,
			    unit == KiB ? "KiB" : "MiB",
			    bar->is_prefetchable ? ", prefetchable" : "");
	}
}

/* A container may hide the bus. */
static void print_pci(const gpu_device_info *info)
{
	struct pci_device *device;

	ROW("PCI", "%s [%04x:%04x]", slot_text(info), info->pci_vendor_id, info->pci_device_id);
	if (pci_system_init())
		return;
	device = pci_device_find_by_slot(info->pci_domain, info->pci_bus, info->pci_device,
					 info->pci_function);
	if (device)
		print_pci_details(device);
	pci_system_cleanup();
}

static void print_device(const gpu_device_info *info)
{
	ROW("Backend", "%s (%s)", info->backend, info->driver);
	ROW("UUID", "%s", uuid_text(info->uuid));
	if (info->pci_vendor_id)
		print_pci(info);
	ROW("Compute capability", "%u.%u", info->sm_version / 10, info->sm_version % 10);
	ROW("Runs", "%s", info->runs_machine_code ? "machine code and PTX" : "PTX");
	ROW("Multiprocessors", "%u at %u MHz", info->sm_count, info->clock_khz / 1000);
	ROW("Memory", "%" PRIu64 " MiB%s", info->memory_size / MiB, info->ecc ? ", with ECC" : "");
	ROW("L2 cache", "%u KiB", info->l2_size / 1024);
	ROW("Copy engines", "%u", info->copy_engines);
	ROW("Largest block", "%u threads, %u KiB of shared memory", info->max_block_threads,
	    info->block_shared_max / 1024);
}

/* The keys are the names in gpu_device_info. */
static void write_device(struct json *json, unsigned int index, const gpu_device_info *info)
{
#define WRITE(type, member) json_##type(json, #member, info->member)
	json_open(json, NULL, '{');
	json_integer(json, "index", index);
	WRITE(string, name);
	WRITE(string, backend);
	WRITE(string, driver);
	json_string(json, "uuid", uuid_text(info->uuid));
	if (info->pci_vendor_id) {
		json_string(json, "pci", slot_text(info));
		WRITE(integer, pci_vendor_id);
		WRITE(integer, pci_device_id);
	}
	WRITE(integer, sm_version);
	WRITE(bool, runs_machine_code);
	WRITE(integer, sm_count);
	WRITE(integer, clock_khz);
	WRITE(integer, memory_size);
	WRITE(bool, ecc);
	WRITE(integer, l2_size);
	WRITE(integer, copy_engines);
	WRITE(integer, max_block_threads);
	WRITE(integer, block_shared_max);
	json_close(json, '}');
#undef WRITE
}

static int list_devices(bool as_json)
{
	struct json json = { .to = stdout };
	int status = EXIT_SUCCESS;
	unsigned int count;

	if (gpu_device_count(&count))
		errx(EXIT_FAILURE, "%s", gpu_error_message());
	if (!count)
		errx(EXIT_FAILURE, "there is no such device; --device cpu is always there");
	if (as_json) {
		json_open(&json, NULL, '{');
		json_open(&json, "devices", '[');
	}
	for (unsigned int i = 0; i < count; i++) {
		const gpu_device_info *info;

		if (gpu_device_describe(i, &info)) {
			warnx("device %u: %s", i, gpu_error_message());
			status = EXIT_FAILURE;
		} else if (as_json) {
			write_device(&json, i, info);
		} else {
			printf("%sDevice %u: %s\n", i ? "\n" : "", i, info->name);
			print_device(info);
		}
	}
	if (as_json) {
		json_close(&json, ']');
		json_close(&json, '}');
	}
	flush_output("the list");
	return status;
}

int list_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ "json", no_argument, NULL, 'j' },
		{ 0 },
	};
	bool as_json = false;

	for (int option; (option = getopt_long(argc, argv, "d:h", options, NULL)) != -1;) {
		if (option == 'd')
			choose_device(optarg);
		else if (option == 'j')
			as_json = true;
		else
			return show_usage(usage, option == 'h');
	}
	return optind == argc ? list_devices(as_json) : show_usage(usage, false);
}
