/* SPDX-License-Identifier: MIT */
/* heddle-vm: one program, run in a QEMU guest that has Heddle's PCI device and kernel module. */
#ifndef TOOLS_VM_VM_H
#define TOOLS_VM_VM_H

#include <sys/types.h>

#include "libgpu/util/util.h"

#define VM_MAX_DEVICES 8

/* An argument vector under construction. It lasts as long as the process. */
struct words {
	char **at;
	size_t count;
};

struct vm {
	/* What the user asked for. */
	const char *kernel, *module, *append;
	unsigned int devices, memory_mib, cpus, reboots;
	bool strict, bare, check, show_console;
	struct words firmware_options, qemu_options;
	char **program;

	const char *prefix; /* holds bin and lib */
	const char *qemu_root, *image, *initramfs;

	pid_t qemu, firmware[VM_MAX_DEVICES];
	int port; /* to the guest's init */
	int console; /* a file with all that the kernel and QEMU have said */
};

__printf(1, 2) char *vm_format(const char *format, ...);
void words_add(struct words *words, const char *word);
/* Add each of @text's words, which single spaces divide. */
void words_split(struct words *words, const char *text);

/*
 * Start a process that ends when this one does, however that happens. Its standard output and
 * error go to @output and @errors, and it inherits every descriptor that is not close-on-exec.
 */
pid_t child_start(const struct words *command, int output, int errors);
/* Send @signal, unless it is 0, and give the wait status. */
int child_finish(pid_t child, int signal);

void machine_prepare(struct vm *vm);
void machine_start(struct vm *vm);
/* False if a firmware process had failed. */
bool machine_stop(struct vm *vm, bool booted);

#endif
