// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "firmware/server/pci.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/number.h"

static const char usage[] =
	"Usage: heddle-firmware [OPTION...] --socket-path=PATH\n"
	"Serve one virtual GPU to one vfio-user hypervisor, and end when it hangs up.\n"
	"\n"
	"  --socket-path=PATH  the UNIX socket to make\n"
	"  --fd=N              or one that is listening already\n"
	"  --device=NAME       nvidia or cpu (HEDDLE_DEVICE, or else the best present)\n"
	"  --index=N           which of the machine's GPUs (0)\n"
	"  --vram=SIZE         the guest's cap on VRAM, such as 8G (half of the GPU's)\n"
	"  --pinned=SIZE       its cap on pinned memory (4G)\n"
	"  --groups=N          its cap on groups, and on address spaces (32)\n"
	"  --spin=US           microseconds to watch a quiet guest before sleeping (200)\n"
	"  --cache=FOLDER      a code cache for this guest alone (none)\n"
	"  --verbose           report refused commands and faults, and counts at the end\n";

struct options {
	struct device_options device;
	const char *backend, *socket_path, *cache;
	unsigned int index;
	int fd;
};

static struct sockaddr_un address = { .sun_family = AF_UNIX };

static u64 parse_number(const char *option, bool sized, u64 least, u64 most)
{
	u64 value;

	if (!number_parse(optarg, sized, least, most, &value))
		errx(2, "--%s takes a %s from %" PRIu64 " to %" PRIu64, option,
		     sized ? "size, such as 512M or 8G," : "number", least, most);
	return value;
}

static void parse_options(struct options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "socket-path", required_argument, NULL, 's' },
		{ "fd", required_argument, NULL, 'f' },
		{ "device", required_argument, NULL, 'd' },
		{ "index", required_argument, NULL, 'i' },
		{ "vram", required_argument, NULL, 'm' },
		{ "pinned", required_argument, NULL, 'p' },
		{ "groups", required_argument, NULL, 'g' },
		{ "spin", required_argument, NULL, 'w' },
		{ "cache", required_argument, NULL, 'c' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct device_options *device = &options->device;
	int option;

	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1) {
		switch (option) {
		case 's':
			options->socket_path = optarg;
			break;
		case 'f':
			options->fd = parse_number("fd", false, 0, INT_MAX);
			break;
		case 'd':
			options->backend = optarg;
			break;
		case 'i':
			options->index = parse_number("index", false, 0, INT_MAX);
			break;
		case 'm':
			device->vram = parse_number("vram", true, HEDDLE_VRAM_PAGE, DEVICE_VA_END);
			break;
		case 'p':
			device->pinned = parse_number("pinned", true, 0, DEVICE_VA_END);
			break;
		case 'g':
			device->groups = parse_number("groups", false, 1, HEDDLE_PCI_MAX_GROUPS);
			break;
		case 'w':
			device->spin_ns = parse_number("spin", false, 0, 1000000) * 1000;
			break;
		case 'c':
			options->cache = optarg;
			break;
		case 'v':
			device->verbose = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			errx(2, "--help lists the options");
		}
	}
	if (optind < argc || !options->socket_path == (options->fd < 0))
		errx(2, "give either --socket-path or --fd; --help lists the options");
}

/*
 * NVIDIA's driver makes a channel privileged if its creator has CAP_SYS_ADMIN. Capabilities belong
 * to a thread, so this comes before there is a second one.
 */
static void drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	/* Without the first, root would get them back by running any program. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_capset, &header, none))
		err(1, "cannot drop capabilities");
}

/* A guest must not learn what another has compiled, nor be handed its code. */
static void choose_cache(const char *folder)
{
	char *path = folder ? realpath(folder, NULL) : NULL;

	if (folder && !path)
		err(1, "%s", folder);
	setenv("XDG_CACHE_HOME", path ?: "/dev/null", 1);
	free(path);
}

static struct backend_device *open_gpu(struct options *options)
{
	const struct backend *backend = backend_choose(options->backend);
	u64 *vram = &options->device.vram;
	struct backend_device *gpu;
	struct rlimit files;

	/* A backend may need a descriptor for each of a guest's objects. */
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);

	if (backend && options->index >= backend->count())
		errx(1, "this machine has no %s device %u", backend->name, options->index);
	if (!backend || backend->open(options->index, &gpu))
		errx(1, "%s", diag_get());
	if (*vram > gpu->info.vram_size)
		errx(1, "--vram is more than the %" PRIu64 " MiB that %s has",
		     gpu->info.vram_size / MiB, gpu->info.name);
	*vram = align_down(*vram ?: gpu->info.vram_size / 2, HEDDLE_VRAM_PAGE);
	return gpu;
}

static void remove_socket(int signal)
{
	unlink(address.sun_path);
	raise(signal);
}

static void on_termination(void (*handler)(int))
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

/* The socket's name exists only while the firmware waits for its one client. */
static int accept_client(const char *path, int listener)
{
	int client;

	if (path) {
		if (!*path || strlen(path) >= sizeof(address.sun_path))
			errx(1, "a socket's path has 1 to %zu bytes", sizeof(address.sun_path) - 1);
		memcpy(address.sun_path, path, strlen(path) + 1);
		listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
		if (bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
		    listen(listener, 1))
			err(1, "%s", path);
		on_termination(remove_socket);
	}
	client = TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
	if (client < 0)
		err(1, "cannot accept a client");
	close(listener);
	if (path) {
		on_termination(SIG_DFL);
		unlink(path);
	}
	return client;
}

int main(int argc, char **argv)
{
	struct options options = {
		.device = { .pinned = 4 * GiB, .groups = 32, .spin_ns = 200000 },
		.backend = getenv("HEDDLE_DEVICE"),
		.fd = -1,
	};
	static struct device device;
	struct pci pci = { .device = &device };
	struct backend_device *gpu;
	int error;

	parse_options(&options, argc, argv);
	drop_capabilities();
	choose_cache(options.cache);
	signal(SIGPIPE, SIG_IGN);
	gpu = open_gpu(&options);
	if (device_start(&device, gpu, &options.device))
		errx(1, "%s", diag_get());
	pci_reset(&pci);

	error = link_serve(&pci, accept_client(options.socket_path, options.fd));
	device_finish(&device);
	gpu->ops->close(gpu);
	if (options.device.verbose)
		warnx("%" PRIu64 " commands, %" PRIu64 " entries, %" PRIu64 " interrupts, %" PRIu64
		      " register accesses, of which %" PRIu64 " doorbells",
		      device.counts.commands, device.counts.entries, device.counts.interrupts,
		      device.counts.accesses, device.counts.doorbells);
	if (error)
		errx(1, "%s", diag_get());
	return 0;
}
