// SPDX-License-Identifier: MIT
/*
 * A fault closes the group, so that the GPU writes nothing more. The CPU then finishes every
 * timeline: GPU work is dropped, host calls still run in order, and all waits end. Recovery only
 * has to open a new group, since the address space and its bindings are untouched.
 */
#include "libgpu/core/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/core/event.h"
#include "libgpu/core/memory.h"
#include "libgpu/core/module.h"
#include "libgpu/core/replay.h"
#include "libgpu/core/submit.h"
#include "libgpu/core/virtual.h"
#include "libgpu/core/wait.h"
#include "libgpu/util/demangle.h"

enum {
	MAX_SUSPECTS = 8,
	NAMES_SIZE = 1024, /* for all of them: a template's name can fill any message */
};

static const struct {
	gpu_status status;
	const char *what;
} kinds[] = {
	[BACKEND_FAULT_ADDRESS] = { GPU_FAULT_ADDRESS, "an illegal address was used" },
	[BACKEND_FAULT_MISALIGNED] = { GPU_FAULT_MISALIGNED, "a misaligned address was used" },
	[BACKEND_FAULT_INSTRUCTION] = { GPU_FAULT_KERNEL, "a trap or an exception was raised" },
	[BACKEND_FAULT_ASSERT] = { GPU_FAULT_ASSERT, "an assertion failed" },
	[BACKEND_FAULT_COMMAND] = { GPU_FAULT_KERNEL, "the device refused a command" },
	[BACKEND_FAULT_TIMEOUT] = { GPU_FAULT_TIMEOUT, "the time limit was exceeded" },
	[BACKEND_FAULT_LOST] = { GPU_FAULT_DEVICE_LOST, "the device is gone" },
};

static __printf(2, 3) void say(gpu_context *context, const char *format, ...)
{
	size_t used = strlen(context->fault_message);
	va_list args;

	va_start(args, format);
	vsnprintf(context->fault_message + used, sizeof(context->fault_message) - used, format,
		  args);
	va_end(args);
}

struct suspects {
	const struct program_kernel *kernels[MAX_SUSPECTS];
	unsigned int count;
};

static bool may_have_been_running(const struct slot *slot)
{
	const gpu_stream *stream = slot->ticket.stream;
	u64 reached = max_u64(stream_completed(stream), stream->signals->progress);

	return slot->after <= reached && reached < slot->ticket.value;
}

static void consider(struct suspects *suspects, const struct slot *slot, u64 program)
{
	const struct loaded_kernel *kernel = slot->kernel;

	if (!kernel || !may_have_been_running(slot))
		return;
	if (slot->replay)
		kernel = replay_running(slot->replay) ?: kernel;
	if (program && program - kernel->facts->address > kernel->facts->code_size)
		return;
	for (unsigned int i = 0; i < suspects->count; i++)
		if (suspects->kernels[i] == kernel->facts)
			return;
	if (suspects->count < MAX_SUSPECTS)
		suspects->kernels[suspects->count++] = kernel->facts;
}

static void find_suspects(gpu_context *context, struct suspects *suspects, u64 program)
{
	for (int i = 0; i < CHANNELS_PER_ENGINE; i++) {
		const struct channel *channel = context->channels[BACKEND_COMPUTE][i];

		for (int slot = 0; channel && slot < SLOTS; slot++)
			consider(suspects, &channel->slot_table[slot], program);
	}
}

static void say_where(gpu_context *context, u64 address)
{
	bool owned;
	const gpu_memory_info *nearest = memory_nearest_locked(context, address, &owned);
	const char *mapping = virtual_explain(context, address);
	u64 base = nearest ? (u64)nearest->device_base : 0;

	say(context, ": %#zx", address);
	if (mapping)
		say(context, " %s", mapping);
	if (mapping || !nearest)
		return;
	if (address < base)
		say(context, " is %zu bytes before", base - address);
	else if (address - base < nearest->size)
		say(context, " is %zu bytes into", address - base);
	else
		say(context, " is %zu bytes past the end of", address - base - nearest->size);
	say(context, " the %zu bytes %s at %#zx", nearest->size,
	    owned ? "for a module's variables" : "allocated", base);
}

static void explain(gpu_context *context, struct backend_fault *fault)
{
	char cause[CONSOLE_CAUSE_SIZE] = "";
	struct suspects suspects = { 0 };

	find_suspects(context, &suspects, fault->program);
	/* The address may be in a function that the kernel called. */
	if (!suspects.count)
		find_suspects(context, &suspects, 0);
	/* Machine code ends itself after a failed assertion by using a bad address. */
	if (console_take_cause(&context->console, cause))
		*fault = (struct backend_fault){ .kind = BACKEND_FAULT_ASSERT };
	context->fault_message[0] = '\0';
	say(context, "%s", kinds[fault->kind].what);
	for (unsigned int i = 0; i < suspects.count; i++) {
		char *plain = demangle(strdup(suspects.kernels[i]->name));
		const char *name = plain ?: suspects.kernels[i]->name;
		unsigned int room = NAMES_SIZE / suspects.count;

		say(context, "%s %.*s%s", i ? " or" : " in kernel", room, name,
		    strlen(name) > room ? "..." : "");
		free(plain);
	}
	if (fault->address)
		say_where(context, fault->address);
	else if (fault->kind == BACKEND_FAULT_ADDRESS)
		say(context, ": a null pointer, or an address that the device does not report");
	if (*cause &&
	    (fault->kind == BACKEND_FAULT_INSTRUCTION || fault->kind == BACKEND_FAULT_ASSERT))
		say(context, ": %s", cause);
}

/* The message is set. */
static void stop(gpu_context *context, gpu_status fault)
{
	context->fault = context->last_fault = fault;
	context->faults++;
	context_close_group(context);
	events_note_fault(context);
	list_for_each(gpu_stream, stream, &context->busy, busy_link) {
		stream->dropped = stream->recorded;
		stream->signals->timeline = stream->submitted;
	}
	submit_deferred(context, NULL);
	submit_held(context);
	wait_wake_all(context);
}

gpu_status fault_check(gpu_context *context)
{
	struct backend_fault fault = { 0 };

	if (context->fault)
		return context_status(context);
	if (context->ops->group_fault(context->group, &fault)) {
		explain(context, &fault);
		stop(context, kinds[fault.kind].status);
	} else if (context->lost_work) {
		stop(context, GPU_FAULT_DEVICE_LOST);
	}
	return context_status(context);
}

void fault_note_loss(gpu_context *context)
{
	if (context->fault || context->lost_work)
		return;
	context->lost_work = true;
	context->fault_message[0] = '\0';
	say(context, "work was lost: %s", diag_get());
}

gpu_status fault_note_no_group(gpu_context *context)
{
	fault_note_loss(context);
	stop(context, GPU_FAULT_DEVICE_LOST);
	return context_status(context);
}

void fault_raise(gpu_context *context)
{
	context_lock(context);
	fault_note_loss(context);
	fault_check(context);
	context_unlock(context);
}

gpu_status gpu_context_cancel(gpu_context *context)
{
	gpu_status status = handle_check(&context_pool, context);

	if (status)
		return status;
	context_lock(context);
	if (!fault_check(context)) {
		context->fault_message[0] = '\0';
		say(context, "the context's work was cancelled");
		stop(context, GPU_FAULT_CANCELLED);
	}
	context_unlock(context);
	return GPU_OK;
}

gpu_status gpu_context_recover(gpu_context *context)
{
	gpu_status status = handle_check(&context_pool, context);

	if (status)
		return status;
	context_lock(context);
	if (fault_check(context)) {
		context->lost_work = false;
		/* Other blocks may have failed too before the group was closed. */
		console_take_cause(&context->console, NULL);
		status = context_open_group(context);
		if (!status)
			context->fault = GPU_OK;
	}
	context_unlock(context);
	return status ?: routines_recover(context);
}
