// SPDX-License-Identifier: MIT
#include <err.h>
#include <getopt.h>
#include <gpu/gpu.h>
#include <inttypes.h>
#include <pciaccess.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/heddle/heddle.h"

static const char usage[] =
	"Usage: heddle list [--device D]\n"
	"Show the devices that programs would use.\n\n"
	"  --device D   nvidia, drm or cpu; the default is the best one present\n";

#define ROW(label, format, ...) printf("  %-20s" format "\n", label, __VA_ARGS__)

static void print_uuid(const u8 uuid[16])
{
	printf("  %-20sGPU", "UUID");
	for (int i = 0; i < 16; i++)
		printf("%s%02x", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "", uuid[i]);
	putchar('\n');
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

	ROW("PCI", "%04x:%02x:%02x.%x [%04x:%04x]", info->pci_domain, info->pci_bus,
	    info->pci_device, info->pci_function, info->pci_vendor_id, info->pci_device_id);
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
	print_uuid(info->uuid);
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

static int list_devices(void)
{
	int status = EXIT_SUCCESS;
	unsigned int count;

	if (gpu_device_count(&count))
		errx(EXIT_FAILURE, "%s", gpu_error_message());
	if (!count)
		errx(EXIT_FAILURE, "there is no such device; --device cpu is always there");
	for (unsigned int i = 0; i < count; i++) {
		const gpu_device_info *info;

		if (gpu_device_describe(i, &info)) {
			warnx("device %u: %s", i, gpu_error_message());
			status = EXIT_FAILURE;
			continue;
		}
		printf("%sDevice %u: %s\n", i ? "\n" : "", i, info->name);
		print_device(info);
	}
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the list");
	return status;
}

int list_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "d:h", options, NULL)) == 'd')
		choose_device(optarg);
	if (option == -1 && optind == argc)
		return list_devices();
	fputs(usage, option == 'h' ? stdout : stderr);
	return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
}
