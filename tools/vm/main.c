// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libgpu/util/diag.h"
#include "libgpu/util/install.h"
#include "libgpu/util/number.h"
#include "libgpu/util/thread.h"
#include "tools/vm/vm.h"
#include "tools/vm/wire.h"

static const char usage[] =
	"Usage: heddle vm [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
	"Run a program on Heddle in an emulated guest that sees this machine's files, read-only.\n"
	"\n"
	"  --device NAME           what the firmware runs on: nvidia or cpu\n"
	"  --devices N             how many virtual GPUs the guest gets (1)\n"
	"  --firmware-option=OPT   pass OPT to heddle-firmware, such as --vram=4G\n"
	"  --qemu-option=WORD      add a word to QEMU's command line\n"
	"  --memory MIB            the guest's memory (2048)\n"
	"  --cpus N                the guest's processors (2)\n"
	"  --kernel WHICH          stable, newest, or a folder with boot and lib/modules\n"
	"  --module FILE           the heddle.ko to load\n"
	"  --append TEXT           more for the kernel's command line\n"
	"  --strict                check the kernel's heap, and fail on any kernel warning\n"
	"  --console               show the kernel's console at the end\n"
	"  --reboots N             let the guest reboot N times; the program runs after each\n"
	"  --check                 run the program through `heddle run --check`\n"
	"  --bare                  do not run the program through `heddle run`\n";

/* How the kernel starts a report. Any other report ends in one of these too. */
static const char *const kernel_complaints[] = { "WARNING:", "BUG:", "Call Trace:", "UBSAN:",
						 "INFO: task" };

static unsigned int parse_count(const char *option, u32 least, u32 most)
{
	u64 value;

	if (!number_parse(optarg, false, least, most, &value))
		errx(VM_FAILED, "--%s takes a number from %u to %u", option, least, most);
	return value;
}

static void parse_options(struct vm *vm, int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "devices", required_argument, NULL, 'n' },
		{ "firmware-option", required_argument, NULL, 'f' },
		{ "qemu-option", required_argument, NULL, 'q' },
		{ "memory", required_argument, NULL, 'm' },
		{ "cpus", required_argument, NULL, 'c' },
		{ "kernel", required_argument, NULL, 'k' },
		{ "module", required_argument, NULL, 'o' },
		{ "append", required_argument, NULL, 'a' },
		{ "reboots", required_argument, NULL, 'r' },
		{ "strict", no_argument, NULL, 's' },
		{ "console", no_argument, NULL, 'v' },
		{ "check", no_argument, NULL, 'C' },
		{ "bare", no_argument, NULL, 'b' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "+h", options, NULL)) != -1) {
		switch (option) {
		case 'd':
			setenv("HEDDLE_DEVICE", optarg, 1);
			break;
		case 'n':
			vm->devices = parse_count("devices", 0, VM_MAX_DEVICES);
			break;
		case 'f':
			words_add(&vm->firmware_options, optarg);
			break;
		case 'q':
			words_add(&vm->qemu_options, optarg);
			break;
		case 'm':
			vm->memory_mib = parse_count("memory", 256, 1 << 20);
			break;
		case 'c':
			vm->cpus = parse_count("cpus", 1, 64);
			break;
		case 'k':
			vm->kernel = optarg;
			break;
		case 'o':
			vm->module = optarg;
			break;
		case 'a':
			vm->append = vm_format("%s %s", vm->append, optarg);
			break;
		case 'r':
			vm->reboots = parse_count("reboots", 0, 1000);
			break;
		case 's':
			vm->strict = true;
			break;
		case 'v':
			vm->show_console = true;
			break;
		case 'C':
			vm->check = true;
			setenv("HEDDLE_DEVICE", "cpu", 1);
			break;
		case 'b':
			vm->bare = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			errx(VM_FAILED, "--help lists the options");
		}
	}
	if (optind == argc)
		errx(VM_FAILED, "name a program to run; --help lists the options");
	if (vm->check && vm->bare)
		errx(VM_FAILED, "--check needs `heddle run`, which --bare leaves out");
	vm->program = argv + optind;
}

static void send_job(const struct vm *vm, unsigned int boot)
{
	char *folder = getcwd(NULL, 0);

	if (!folder)
		err(VM_FAILED, "the current folder");
	wire_send_string(vm->port, WIRE_FOLDER, folder);
	free(folder);
	if (*vm->module)
		wire_send_string(vm->port, WIRE_MODULE, vm->module);

	/* The device named was the firmware's, and the host's folders cannot be written. */
	unsetenv("HEDDLE_DEVICE");
	unsetenv("TMPDIR");
	setenv("XDG_CACHE_HOME", "/run/cache", 1);
	setenv("HEDDLE_VM_MODULE", vm->module, 1);
	setenv("HEDDLE_VM_BOOT", vm_format("%u", boot), 1);
	for (char **variable = environ; *variable; variable++)
		wire_send_string(vm->port, WIRE_VARIABLE, *variable);

	if (!vm->bare) {
		wire_send_string(vm->port, WIRE_ARGUMENT, vm_format("%s/bin/heddle", vm->prefix));
		wire_send_string(vm->port, WIRE_ARGUMENT, "run");
		if (vm->check)
			wire_send_string(vm->port, WIRE_ARGUMENT, "--check");
		wire_send_string(vm->port, WIRE_ARGUMENT, "--");
	}
	for (char **argument = vm->program; *argument; argument++)
		wire_send_string(vm->port, WIRE_ARGUMENT, *argument);
	wire_send(vm->port, WIRE_RUN, NULL, 0);
}

/* It takes no signals, so a read from the background and a write to a dead guest just fail. */
static void *send_input(void *argument)
{
	const struct vm *vm = argument;

	while (wire_forward(vm->port, WIRE_STDIN, STDIN_FILENO))
		;
	return NULL;
}

/* The program's status, or -1 if the guest stopped without one. */
static int converse(struct vm *vm)
{
	static struct wire_frame frame;
	unsigned int boots = 0;
	pthread_t thread;

	while (wire_receive(vm->port, &frame)) {
		u8 byte = frame.data[0];

		switch (frame.type) {
		case WIRE_READY:
			if (boots > vm->reboots)
				return -1;
			send_job(vm, boots++);
			/* What one boot left unread would confuse the next. */
			if (vm->reboots || thread_start(&thread, "heddle-input", send_input, vm))
				wire_send(vm->port, WIRE_STDIN, NULL, 0);
			break;
		case WIRE_STDOUT:
		case WIRE_STDERR:
			if (!wire_deliver(&frame, frame.type))
				err(VM_FAILED, "cannot pass on the program's output");
			break;
		case WIRE_KILL_FIRMWARE:
			if (byte < vm->devices)
				child_finish(vm->firmware[byte], SIGKILL);
			break;
		case WIRE_EXIT:
			return byte;
		default:
			return -1;
		}
	}
	return -1;
}

static char *read_console(const struct vm *vm)
{
	FILE *file = fdopen(vm->console, "r");
	char *text = NULL;

	if (!file || fseek(file, 0, SEEK_SET) || getdelim(&text, &(size_t){ 0 }, '\0', file) < 0)
		return "";
	return text;
}

static bool has_complaint(const char *console)
{
	for (size_t i = 0; i < ARRAY_SIZE(kernel_complaints); i++)
		if (strstr(console, kernel_complaints[i]))
			return true;
	return false;
}

/* Otherwise one of the machine's own descriptors would be taken for a stream that was closed. */
static void open_standard_streams(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		;
	close(fd);
}

int main(int argc, char **argv)
{
	struct vm vm = {
		.kernel = "stable", .append = "", .devices = 1, .memory_mib = 2048, .cpus = 2
	};
	static char folder[PATH_MAX];
	const char *console, *failure = NULL;
	int status;

	program_invocation_short_name = argv[0] = "heddle vm";
	open_standard_streams();
	if (install_path("", folder))
		errx(VM_FAILED, "%s", diag_get());
	vm.prefix = dirname(dirname(folder));
	parse_options(&vm, argc, argv);

	machine_prepare(&vm);
	machine_start(&vm);
	status = converse(&vm);
	if (!machine_stop(&vm, status >= 0))
		failure = "the firmware failed";

	console = read_console(&vm);
	if (status < 0)
		failure = "the guest stopped before the program ended";
	else if (vm.strict && has_complaint(console))
		failure = "the guest's kernel gave a warning";
	if (failure || vm.show_console)
		fputs(console, stderr);
	if (failure)
		errx(VM_FAILED, "%s", failure);
	exit(status);
}
