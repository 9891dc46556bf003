// SPDX-License-Identifier: MIT
/* The text of findings. */
#include <stdarg.h>
#include <stdio.h>

#include "firmware/cpu/check/checker.h"
#include "firmware/cpu/console.h"
#include "firmware/cpu/guard.h"

#define MAX_NAME 700
#define MAX_PLACE 1100

struct text {
	u32 size;
	char bytes[HEDDLE_FINDING_MAX_TEXT + 1];
};

static const char *const actions[] = {
	[PTX_DO_LOAD] = "load",
	[PTX_DO_STORE] = "store",
	[PTX_DO_ATOMIC] = "atomic",
};

static bool is_new(enum problem problem, u64 places)
{
	static _Atomic u64 seen[HEDDLE_MAX_FINDINGS];
	u64 key = (places << 3 | problem) + 1;

	for (u32 i = 0; i < ARRAY_SIZE(seen); i++) {
		u64 found = seen[i];

		if (!found && atomic_compare_exchange_strong(&seen[i], &found, key))
			return true;
		if (found == key)
			break;
	}
	return false;
}

static __printf(2, 3) void say(struct text *text, const char *format, ...)
{
	u32 room = sizeof(text->bytes) - text->size;
	va_list args;

	va_start(args, format);
	text->size += min_u64(vsnprintf(text->bytes + text->size, room, format, args), room - 1);
	va_end(args);
}

/* It is copied here, since reading it may fault. */
static void say_name(struct text *text, const volatile char *name)
{
	char copy[MAX_NAME + 1] = "";

	for (u32 i = 0; i < MAX_NAME && (copy[i] = name[i]); i++)
		if ((u8)copy[i] < ' ')
			copy[i] = '?';
	say(text, HEDDLE_FINDING_NAME "%s", copy);
}

static void say_block(struct text *text, const struct checker *checker, const u32 block[3])
{
	say(text, "\n    in kernel ");
	say_name(text, watched_at(checker->kernel, checker->kernel->name));
	say(text, ", block [%u,%u,%u]", block[0], block[1], block[2]);
}

static void say_thread(struct text *text, const struct checker *checker, u32 thread,
		       const struct ptx_site *site)
{
	const u32 *shape = checker->context->launch.block;

	say(text, "by thread [%u,%u,%u] at %.*s", thread % shape[0], thread / shape[0] % shape[1],
	    thread / shape[0] / shape[1], MAX_PLACE,
	    (const char *)watched_at(checker->kernel, site->place));
}

static void say_where(struct text *text, const struct region *region, const struct access *access)
{
	s64 offset = access->address - region->start;

	if (access->space < PTX_IN_SHARED)
		say(text, "\n    0x%lx is ", access->address);
	else
		say(text, "\n    the address is ");
	if (!region->kind) {
		say(text, "in no %s", access->space == PTX_IN_GLOBAL ? "allocation" : "variable");
		return;
	}
	if (offset < 0)
		say(text, "%lu bytes before", -(u64)offset);
	else if ((u64)offset < region->size)
		say(text, "%lu bytes into", offset);
	else
		say(text, "%lu bytes past the end of", offset - region->size);
	say(text, " the %lu bytes ", region->size);
	if (region->kind == REGION_VARIABLE) {
		say(text, "of ");
		say_name(text, region->name);
	} else if (region->kind == REGION_STACK) {
		say(text, "of the stack");
	} else {
		say(text, "%s at %#lx%s",
		    region->kind == REGION_MALLOC ? "from malloc()" : "allocated", region->start,
		    region->freed ? ", which were freed" : "");
	}
}

static void send(const struct checker *checker, const struct text *text)
{
	console_write(checker->launch->console, HEDDLE_CONSOLE_FINDING, text->bytes, text->size);
}

/* A record that is claimed must be finished, or the console stops at it. */
static void finish(const struct checker *checker, struct text *text, const struct access *access)
{
	struct region region = region_find(checker, access);

	say_where(text, &region, access);
	guard_set_interruptible(false);
	send(checker, text);
	guard_set_interruptible(true);
}

void report_access(const struct checker *checker, enum problem problem, const struct access *access,
		   u64 alignment)
{
	static const char *const problems[] = {
		[PROBLEM_BOUNDS] = "out-of-bounds access",
		[PROBLEM_ALIGNMENT] = "misaligned access",
		[PROBLEM_FREED] = "use after free",
	};
	static const char *const spaces[] = {
		[PTX_IN_GLOBAL] = "global",   [PTX_IN_CONST] = "constant",
		[PTX_IN_SHARED] = "shared",   [PTX_IN_LOCAL] = "local",
		[PTX_IN_PARAM] = "parameter",
	};
	const struct ptx_site *site = checker->site;
	struct text text;

	if (!is_new(problem, (u64)site->hash << 8 | access->space << 4 | access->action))
		return;
	text.size = 0;
	say(&text, "%s: %lu-byte %s%s in %s memory", problems[problem], access->size,
	    site->action == PTX_DO_MATRIX ? "matrix " : "", actions[access->action],
	    spaces[access->space]);
	if (site->space == PTX_IN_GENERIC)
		say(&text, ", by a generic address");
	if (problem == PROBLEM_ALIGNMENT)
		say(&text, ", which needs a multiple of %lu", alignment);
	say_block(&text, checker, checker->block);
	say(&text, "\n    ");
	say_thread(&text, checker, access->thread, site);
	finish(checker, &text, access);
}

void report_race(const struct checker *checker, const struct access *access,
		 const struct conflict *conflict)
{
	const struct ptx_site *site = checker->site,
			      *other = watched_site(checker->kernel, conflict->record.site);
	enum ptx_action earlier = other->action != PTX_DO_MATRIX ? other->action :
				  conflict->wrote		 ? PTX_DO_STORE :
								   PTX_DO_LOAD;
	struct text text;

	/* Either may come first. */
	if (!is_new(PROBLEM_RACE, (u64)site->hash + other->hash))
		return;
	text.size = 0;
	say(&text, "race in shared memory");
	say_block(&text, checker, checker->block);
	say(&text, "\n    %s ", actions[earlier]);
	say_thread(&text, checker, conflict->record.thread, other);
	say(&text, "\n    %s ", actions[access->action]);
	say_thread(&text, checker, access->thread, site);
	finish(checker, &text, access);
}

void report_free(const struct checker *checker, u64 address, const struct ptx_thread *thread)
{
	struct access access = { .space = PTX_IN_GLOBAL, .address = address };
	struct region region = region_find(checker, &access);
	const u32 *shape = checker->context->launch.block, *id = thread->thread;
	struct text text;

	if (!is_new(PROBLEM_BAD_FREE, checker->site->hash))
		return;
	text.size = 0;
	say(&text, region.freed && region.start == address ? "double free()" : "bad free()");
	say_block(&text, checker, thread->block);
	say(&text, "\n    ");
	say_thread(&text, checker, id[0] + shape[0] * (id[1] + shape[1] * id[2]), checker->site);
	say_where(&text, &region, &access);
	send(checker, &text);
}
