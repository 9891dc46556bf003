/* SPDX-License-Identifier: MIT */
/*
 * What the sandbox remembers of the code objects in GPU memory: a copy of each one's source, and
 * the machine code of each kernel for each shape of block that it has been launched with.
 */
#ifndef FIRMWARE_CPU_MODULE_H
#define FIRMWARE_CPU_MODULE_H

#include "firmware/cpu/channel.h"
#include "firmware/cpu/compile.h"
#include "firmware/cpu/image.h"
#include "uapi/heddle_code.h"

struct module;

/* Lasts as long as its module. */
struct variant {
	struct module *module;
	struct variant *next;
	struct ptx_variant key;
	struct image image;
	_Atomic bool ready; /* @image is loaded */
	_Atomic bool claimed; /* a job is loading it */
	u64 block_cycles; /* in its last launch */
};

/* A request to the supervisor. A job owns it, so that it is undone if the job is cut short. */
struct build {
	struct compile_client client;
	struct module *module;
	struct variant *claim;
	struct compile_result result;
};

/* @socket leads to the supervisor. */
void modules_init(int socket);
/* Forget the code objects that lie in this range. */
void modules_unload_locked(u64 address, u64 size);

/* These are the command processor's: guarded, and under the scheduler's lock. */

/* The COMPILE_ADDRESS method. */
void module_describe(struct channel *channel, u64 address);
/* @columns is the grid's size in x. The caller takes a reference before it releases the lock. */
struct variant *module_variant(const struct heddle_code_entry *entry, const u32 block[3],
			       u32 columns);

void module_get_locked(struct module *module);
void module_put_locked(struct module *module);

/*
 * Make a variant ready: guarded, and without the lock. Returns 0 or a negative errno, with the
 * cause in diag_set(). @build starts as zeros, and goes to build_release() however this ends.
 */
int variant_build(struct variant *variant, struct build *build);
void build_release(struct build *build);

#endif
