// SPDX-License-Identifier: MIT
/*
 * The processes that make up a machine: QEMU, and a firmware for each device. All that joins them
 * is a descriptor with no name in the file system, so there is nothing to clean up.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/vm/vm.h"
#include "tools/vm/wire.h"

/* Emulated time is uneven, so the kernel must not judge its clocks by it. */
#define KERNEL_ARGUMENTS                                                                 \
	"console=ttyS0 panic=-1 oops=panic no_timer_check tsc=reliable mitigations=off " \
	"cryptomgr.notests init_on_alloc=0"
#define STRICT_ARGUMENTS "slub_debug=FZPU"

void machine_prepare(struct vm *vm)
{
	const char **paths[] = { &vm->qemu_root, &vm->image, &vm->initramfs, &vm->module };
	struct words command = { 0 };
	int answer = memfd_create("paths", MFD_CLOEXEC);
	FILE *file = fdopen(answer, "r");

	if (!file)
		err(VM_FAILED, "memfd_create");
	words_add(&command, vm_format("%s/lib/heddle/vm/prepare.sh", vm->prefix));
	words_add(&command, vm->kernel);
	words_add(&command, vm->module ?: vm->devices ? "default" : "none");
	if (child_finish(child_start(&command, answer, STDERR_FILENO), 0))
		exit(VM_FAILED);
	fseek(file, 0, SEEK_SET);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		char *path = NULL;

		if (getdelim(&path, &(size_t){ 0 }, '\0', file) < 0)
			errx(VM_FAILED, "%s gave too few paths", command.at[0]);
		*paths[i] = path;
	}
	fclose(file);
}

/* Start a firmware, and give a descriptor whose path in /proc connects to it. */
static int start_firmware(struct vm *vm, unsigned int index)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), handle;
	char folder[] = P_tmpdir "/heddle-vm.XXXXXX";
	struct words command = { 0 };

	if (listener < 0 || !mkdtemp(folder))
		err(VM_FAILED, "cannot make a socket in " P_tmpdir);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", folder);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 1))
		err(VM_FAILED, "%s", address.sun_path);
	handle = open(address.sun_path, O_PATH | O_CLOEXEC);
	unlink(address.sun_path);
	rmdir(folder);

	words_add(&command, vm_format("%s/bin/heddle-firmware", vm->prefix));
	words_add(&command, vm_format("--fd=%d", listener));
	for (size_t i = 0; i < vm->firmware_options.count; i++)
		words_add(&command, vm->firmware_options.at[i]);
	vm->firmware[index] = child_start(&command, STDERR_FILENO, STDERR_FILENO);
	close(listener);
	return handle;
}

static void add_option(struct words *command, const char *name, const char *value)
{
	words_add(command, name);
	words_add(command, value);
}

static void add_qemu(const struct vm *vm, struct words *command)
{
	const char *libraries = vm_format("%s/usr/lib/x86_64-linux-gnu", vm->qemu_root);

	words_add(command, vm_format("%s/ld-linux-x86-64.so.2", libraries));
	add_option(command, "--library-path", libraries);
	words_add(command, vm_format("%s/usr/bin/qemu-system-x86_64", vm->qemu_root));
	add_option(command, "-L", vm_format("%s/usr/share/qemu", vm->qemu_root));
	add_option(command, "-bios",
		   vm_format("%s/usr/share/seabios/bios-256k.bin", vm->qemu_root));

	/* Five-level paging and the string instructions are slow to emulate. */
	words_split(command, "-accel tcg -cpu max,la57=off,erms=off,fsrm=off");
	words_split(command, "-nodefaults -no-user-config -display none");
	words_split(command, "-M q35,memory-backend=ram,sata=off,smbus=off,i8042=off");
	words_split(command, vm_format("-smp %u -m %uM", vm->cpus, vm->memory_mib));
	add_option(command, "-object",
		   vm_format("memory-backend-memfd,id=ram,size=%uM,share=on", vm->memory_mib));
	add_option(command, "-virtfs",
		   "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap");
	if (!vm->reboots)
		words_add(command, "-no-reboot");

	add_option(command, "-kernel", vm->image);
	add_option(command, "-initrd", vm->initramfs);
	add_option(command, "-append",
		   vm_format("%s loglevel=%d %s %s", KERNEL_ARGUMENTS, vm->show_console ? 7 : 5,
			     vm->strict ? STRICT_ARGUMENTS : "", vm->append));
}

void machine_start(struct vm *vm)
{
	int handles[VM_MAX_DEVICES], ends[2];
	struct words command = { 0 };

	for (unsigned int i = 0; i < vm->devices; i++)
		handles[i] = start_firmware(vm, i);

	vm->console = memfd_create("console", 0);
	if (vm->console < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		err(VM_FAILED, "cannot connect to the guest");
	fcntl(vm->console, F_SETFL, O_APPEND);
	vm->port = ends[0];
	fcntl(vm->port, F_SETFD, FD_CLOEXEC);

	add_qemu(vm, &command);
	for (size_t i = 0; i < vm->qemu_options.count; i++)
		words_add(&command, vm->qemu_options.at[i]);
	words_split(&command, "-chardev file,id=console,path=/proc/self/fd/1,append=on");
	words_split(&command, vm_format("-chardev socket,id=port,fd=%d", ends[1]));
	words_split(&command, "-serial chardev:console -device virtio-serial-pci,max_ports=2");
	words_split(&command, "-device virtserialport,chardev=port,nr=1");
	for (unsigned int i = 0; i < vm->devices; i++) {
		fcntl(handles[i], F_SETFD, 0);
		add_option(
			&command, "-device",
			vm_format("{\"driver\":\"vfio-user-pci\",\"x-msg-timeout\":60000,"
				  "\"socket\":{\"type\":\"unix\",\"path\":\"/proc/self/fd/%d\"}}",
				  handles[i]));
	}
	vm->qemu = child_start(&command, vm->console, vm->console);
	close(ends[1]);
}

bool machine_stop(struct vm *vm, bool booted)
{
	bool clean = true;

	child_finish(vm->qemu, SIGKILL);
	for (unsigned int i = 0; i < vm->devices; i++) {
		/* A firmware ends by itself when its client is gone, but may never have had one. */
		int status = child_finish(vm->firmware[i], booted ? 0 : SIGKILL);

		if (booted && WIFSIGNALED(status))
			warnx("device %u's firmware died: %s", i, strsignal(WTERMSIG(status)));
		clean &= !status;
	}
	return clean;
}
