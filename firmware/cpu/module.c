// SPDX-License-Identifier: MIT
/*
 * A module is known by its code object's address and id. It leaves the list when its memory is
 * unbound or another code object is found there, and is freed when the last job that uses it is.
 */
#include "firmware/cpu/module.h"

#include <errno.h>
#include <poll.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "firmware/cpu/arena.h"
#include "firmware/cpu/guard.h"
#include "firmware/cpu/scheduler.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/message.h"

/* After this many shapes of block, a kernel gets code that serves every shape. */
#define MAX_SHAPES 8
/* Beyond this much source, the modules used longest ago are forgotten until they are used again. */
#define MAX_SOURCE_BYTES (2 * (u64)HEDDLE_CODE_MAX_SOURCE)

struct kernel {
	u32 index; /* first, as the tree's key */
	struct variant *variants;
};

struct module {
	struct list node;
	unsigned int references;
	u64 address, id;
	void *kernels; /* a tsearch() tree */
	struct cache_key source_hash;
	u32 source_size;
	char source[];
};

struct describe {
	struct job job;
	struct build build;
	u64 report_address, report_capacity;
};

static struct list modules = LIST_INIT(modules); /* the last used first */
static int supervisor;
static u32 variant_flags;

void modules_init(int socket)
{
	const char *disabled = getenv("HEDDLE_DISABLE");

	supervisor = socket;
	if (disabled && strstr(disabled, "avx512"))
		variant_flags = PTX_VARIANT_AVX2;
}

static void *allocate(size_t size)
{
	return calloc(1, size) ?: (guard_raise(BACKEND_FAULT_LOST, 0), NULL);
}

static void free_kernel(void *item)
{
	struct kernel *kernel = item;

	while (kernel->variants) {
		struct variant *variant = kernel->variants;

		kernel->variants = variant->next;
		image_unload(&variant->image);
		free(variant);
	}
	free(kernel);
}

void module_get_locked(struct module *module)
{
	module->references++;
}

void module_put_locked(struct module *module)
{
	if (--module->references)
		return;
	tdestroy(module->kernels, free_kernel);
	free(module);
}

/* Forget those in the range, and enough others to leave room for @room bytes of source. */
static void forget(u64 address, u64 size, u64 room)
{
	list_for_each(struct module, module, &modules, node) {
		u64 end = module->address + sizeof(struct heddle_code) + module->source_size;

		room += module->source_size;
		if (room > MAX_SOURCE_BYTES ||
		    (module->address < address + size && address < end)) {
			list_remove(&module->node);
			module_put_locked(module);
		}
	}
}

void modules_unload_locked(u64 address, u64 size)
{
	forget(address, size, 0);
}

static struct heddle_code read_code(u64 address)
{
	struct heddle_code code;

	memcpy(&code, arena_range(address, sizeof(code)), sizeof(code));
	atomic_signal_fence(memory_order_seq_cst);
	if (code.magic != HEDDLE_CODE_MAGIC || !code.id ||
	    code.source_size > HEDDLE_CODE_MAX_SOURCE)
		guard_raise(BACKEND_FAULT_COMMAND, address);
	return code;
}

static struct module *load(u64 address, u64 id)
{
	struct heddle_code code = read_code(address);
	const char *source = arena_range(address + sizeof(code), code.source_size);
	struct module *module;

	if (code.id != id)
		guard_raise(BACKEND_FAULT_INSTRUCTION, address);
	forget(address, sizeof(code) + code.source_size, code.source_size);
	module = allocate(sizeof(*module) + code.source_size);
	module->references = 1;
	module->address = address;
	module->source_size = code.source_size;
	/* The copy may fault. The list then has the module, with no id by which to find it. */
	list_append(&modules, &module->node);
	atomic_signal_fence(memory_order_seq_cst);
	memcpy(module->source, source, code.source_size);
	cache_key_add(&module->source_hash, module->source, code.source_size);
	module->id = id;
	return module;
}

static struct module *find_module(u64 address, u64 id)
{
	list_for_each(struct module, module, &modules, node) {
		if (module->address == address && module->id == id && id) {
			list_remove(&module->node);
			list_append(modules.next, &module->node);
			return module;
		}
	}
	return load(address, id);
}

static int compare_kernels(const void *left, const void *right)
{
	u32 a = *(const u32 *)left, b = *(const u32 *)right;

	return (a > b) - (a < b);
}

static struct kernel *find_kernel(struct module *module, u32 index)
{
	struct kernel *kernel, **found = tfind(&index, &module->kernels, compare_kernels);

	if (found)
		return *found;
	kernel = allocate(sizeof(*kernel));
	kernel->index = index;
	if (!tsearch(kernel, &module->kernels, compare_kernels)) {
		free(kernel);
		guard_raise(BACKEND_FAULT_LOST, 0);
	}
	return kernel;
}

struct variant *module_variant(const struct heddle_code_entry *entry, const u32 block[3],
			       u32 columns)
{
	struct module *module = find_module(entry->code_address, entry->code_id);
	struct kernel *kernel = find_kernel(module, entry->kernel);
	struct ptx_variant key = { entry->kernel, { block[0], block[1], block[2] }, variant_flags };
	struct variant *variant, *general = NULL;
	unsigned int shapes = 0;

	command_require(entry->kernel != COMPILE_REPORT);
	if (arena_largest_run() >= PTX_HUGE_SIZE || (u64)columns * block[0] > INT32_MAX)
		key.flags |= PTX_VARIANT_HUGE;
	/* The checker needs addresses to be exact even where an index wraps. */
	if (entry->check_address)
		key.flags |= PTX_VARIANT_WATCHED | PTX_VARIANT_HUGE;
	for (variant = kernel->variants; variant; variant = variant->next) {
		if (!memcmp(&variant->key, &key, sizeof(key)))
			return variant;
		if (variant->key.flags != key.flags)
			continue;
		shapes++;
		if (!variant->key.block[0])
			general = variant;
	}
	if (general)
		return general;
	if (shapes >= MAX_SHAPES)
		memset(key.block, 0, sizeof(key.block));
	variant = allocate(sizeof(*variant));
	variant->module = module;
	variant->key = key;
	variant->next = kernel->variants;
	kernel->variants = variant;
	return variant;
}

static const char *give_source(struct compile_client *client)
{
	return container_of(client, struct build, client)->module->source;
}

static void poll_interruptibly(int fd, int limit_ms)
{
	guard_set_interruptible(true);
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, limit_ms));
	guard_set_interruptible(false);
}

static bool wait_for_reply(struct compile_client *client)
{
	poll_interruptibly(client->socket, -1);
	return true;
}

static int ask(struct build *build, const struct ptx_variant *variant)
{
	const struct module *module = build->module;
	struct compile_request request = { module->source_hash, module->source_size, *variant };
	int ends[2], error;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return diag(-ENOMEM, "cannot create a socket: %m");
	build->client = (struct compile_client){ ends[0], give_source, wait_for_reply };
	error = message_send(supervisor, "", 1, &ends[1], 1);
	close(ends[1]);
	if (error || !compile_ask(&build->client, &request, &build->result))
		return diag(-EIO, "the software GPU's supervisor did not answer");
	return build->result.error ? diag(build->result.error, "%s", build->result.data) : 0;
}

int variant_build(struct variant *variant, struct build *build)
{
	int error;

	while (!variant->ready && !build->claim) {
		if (atomic_exchange(&variant->claimed, true))
			poll_interruptibly(-1, 1);
		else
			build->claim = variant;
	}
	if (variant->ready)
		return 0;
	build->module = variant->module;
	error = ask(build, &variant->key);
	error = error ?: image_load(build->result.data, build->result.size, &variant->image);
	variant->ready = !error;
	return error;
}

void build_release(struct build *build)
{
	if (build->client.source)
		close(build->client.socket);
	if (build->claim)
		build->claim->claimed = false;
	free(build->result.data);
}

static void report_failure(void *target, int error)
{
	struct {
		struct heddle_code_report header;
		char log[HEDDLE_CODE_MIN_REPORT - sizeof(struct heddle_code_report)];
	} report = { .header.size = sizeof(report) };

	report.header.status = error == -EINVAL	 ? HEDDLE_CODE_INVALID :
			       error == -ENOTSUP ? HEDDLE_CODE_UNSUPPORTED :
			       error == -ENOMEM	 ? HEDDLE_CODE_NO_MEMORY :
						   HEDDLE_CODE_COMPILER_FAILED;
	snprintf(report.log, sizeof(report.log), "%s", diag_get());
	report.header.log =
		(struct heddle_code_span){ sizeof(report.header), strlen(report.log) + 1 };
	memcpy(target, &report, sizeof(report));
}

static void run_describe(struct job *job, u64 first __unused, u64 count __unused)
{
	struct describe *describe = container_of(job, struct describe, job);
	const struct compile_result *result = &describe->build.result;
	void *target = arena_range(describe->report_address, describe->report_capacity);
	int error = ask(&describe->build, &(struct ptx_variant){ .kernel = COMPILE_REPORT });
	struct heddle_code_report too_big = { .status = HEDDLE_CODE_TOO_BIG, .size = result->size };

	if (error)
		report_failure(target, error);
	else if (result->size > describe->report_capacity)
		memcpy(target, &too_big, sizeof(too_big));
	else
		memcpy(target, result->data, result->size);
}

static void free_describe(struct job *job)
{
	struct describe *describe = container_of(job, struct describe, job);

	job->channel->compiles--;
	build_release(&describe->build);
	module_put_locked(describe->build.module);
	free(describe);
}

void module_describe(struct channel *channel, u64 address)
{
	static const struct job_ops ops = { .run = run_describe, .free = free_describe };
	struct heddle_code code = read_code(address);
	struct describe *describe;
	struct module *module;

	command_require(code.report_capacity >= HEDDLE_CODE_MIN_REPORT);
	module = find_module(address, code.id);
	describe = job_alloc(sizeof(*describe), &ops, channel);
	describe->job.count = 1;
	describe->build.module = module;
	describe->report_address = code.report_address;
	describe->report_capacity = code.report_capacity;
	module_get_locked(module);
	channel->compiles++;
	scheduler_add_locked(&describe->job);
}
