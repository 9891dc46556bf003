// SPDX-License-Identifier: MIT
#include "tools/heddle/top.h"

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "libgpu/util/diag.h"
#include "libgpu/util/text.h"
#include "tools/heddle/heddle.h"
#include "tools/heddle/json.h"

#define CLEAR_SCREEN "\033[H\033[J"
#define FIRST_DELAY_NS 250000000

static const char usage_text[] =
	"Usage: heddle top [--device D] [--json] [--interval SECONDS] [--count N]\n"
	"Show how busy each device is and what memory is in use, and by which processes.\n\n"
	"  --device D               nvidia, drm or cpu; the default is the best one present\n"
	"  --json                   write one line of JSON for each update\n"
	"  -i, --interval SECONDS   between updates; the default is 1\n"
	"  -n, --count N            stop after N updates; the default is never on a terminal\n"
	"                           or with --interval, and otherwise 1\n";

static const struct source {
	const char *backend;
	void (*sample)(struct backend_device *device, struct sample *sample);
	/* Each process has software GPUs of its own, all on the same cores, so they show as one. */
	bool is_one;
} sources[] = {
	{ "nvidia", top_sample_nvidia, false },
	{ "drm", top_sample_drm, false },
	{ "cpu", top_sample_cpu, true },
};

struct watched {
	unsigned int index;
	struct backend_device *device;
	struct sample now, before;
};

struct top {
	const struct source *source;
	struct watched *devices;
	size_t count;
};

static struct user *find_user(const struct sample *sample, pid_t pid)
{
	for (size_t i = 0; i < sample->count; i++)
		if (sample->users[i].pid == pid)
			return &sample->users[i];
	return NULL;
}

struct usage *sample_user(struct sample *sample, pid_t pid, struct usage blank)
{
	if (!find_user(sample, pid))
		APPEND(sample->users, sample->count) = (struct user){ pid, blank };
	return &find_user(sample, pid)->usage;
}

static int by_memory(const void *first, const void *second)
{
	const struct user *a = first, *b = second;

	return COMPARE(b->usage.memory, a->usage.memory) ?: COMPARE(a->pid, b->pid);
}

/* Time is summed over channels, and falls when a context ends, so the share needs bounds. */
static u64 share_since(const struct watched *watched, const struct user *user)
{
	const struct user *before = find_user(&watched->before, user->pid);
	u64 old = before ? min_u64(before->usage.busy_ns, user->usage.busy_ns) : 0;

	return min_u64((user->usage.busy_ns - old) * 1000 /
			       (watched->now.time - watched->before.time),
		       1000);
}

static void take_sample(const struct top *top, struct watched *watched)
{
	struct sample *now = &watched->now;

	free(watched->before.users);
	watched->before = *now;
	*now = (struct sample){ .time = now_ns(), .total = { .memory = UNKNOWN } };
	top->source->sample(watched->device, now);
	for (size_t i = 0; i < now->count; i++) {
		struct usage *usage = &now->users[i].usage;

		if (usage->busy_ns == UNKNOWN)
			continue;
		usage->busy = share_since(watched, &now->users[i]);
		now->total.busy = min_u64(now->total.busy + usage->busy, 1000);
	}
	if (now->count)
		qsort(now->users, now->count, sizeof(*now->users), by_memory);
}

static const char *command_of(pid_t pid)
{
	static char name[32];

	process_read(pid, "comm", name, sizeof(name));
	if (*name)
		name[strlen(name) - 1] = '\0';
	return name;
}

static void print_busy(int width, u64 busy)
{
	if (busy == UNKNOWN)
		printf("%*s", width, "-");
	else
		printf("%*.1f%%", width ? width - 1 : 0, busy / 10.0);
}

static void print_mib(int width, u64 bytes)
{
	if (bytes == UNKNOWN)
		printf("%*s", width, "-");
	else
		printf("%*" PRIu64, width, div_round_up(bytes, MiB));
}

static void print_device(const struct watched *watched)
{
	const struct backend_info *info = &watched->device->info;
	const struct sample *sample = &watched->now;

	printf("Device %u: ", watched->index);
	text_print(stdout, info->name, strnlen(info->name, sizeof(info->name)));
	fputs(", busy ", stdout);
	print_busy(0, sample->total.busy);
	fputs(", memory ", stdout);
	print_mib(0, sample->total.memory);
	printf(" of %" PRIu64 " MiB\n%8s%8s%12s%10s  %s\n", info->vram_size / MiB, "pid", "busy",
	       "device MiB", "host MiB", "command");
	for (const struct user *user = sample->users; user < sample->users + sample->count;
	     user++) {
		const char *command = command_of(user->pid);

		printf("%8d", user->pid);
		print_busy(8, user->usage.busy);
		print_mib(12, user->usage.memory);
		print_mib(10, user->usage.host_memory);
		fputs("  ", stdout);
		text_print(stdout, command, strlen(command));
		putchar('\n');
	}
	putchar('\n');
}

static void write_bytes(struct json *json, const char *key, u64 bytes)
{
	if (bytes == UNKNOWN)
		json_null(json, key);
	else
		json_integer(json, key, bytes);
}

static void write_usage(struct json *json, const struct usage *usage)
{
	if (usage->busy == UNKNOWN)
		json_null(json, "busy");
	else
		json_thousandths(json, "busy", usage->busy);
	write_bytes(json, "memory_used", usage->memory);
}

static void write_device(struct json *json, const struct watched *watched)
{
	const struct sample *sample = &watched->now;

	json_open(json, NULL, '{');
	json_integer(json, "index", watched->index);
	json_string(json, "name", watched->device->info.name);
	json_string(json, "backend", watched->device->ops->name);
	write_usage(json, &sample->total);
	json_integer(json, "memory_size", watched->device->info.vram_size);
	json_open(json, "processes", '[');
	for (const struct user *user = sample->users; user < sample->users + sample->count;
	     user++) {
		json_open(json, NULL, '{');
		json_integer(json, "pid", user->pid);
		json_string(json, "command", command_of(user->pid));
		write_usage(json, &user->usage);
		write_bytes(json, "host_memory_used", user->usage.host_memory);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void show(const struct top *top, bool as_json, bool clear)
{
	struct json json = { .to = stdout };

	if (as_json) {
		json_open(&json, NULL, '{');
		json_open(&json, "devices", '[');
		for (size_t i = 0; i < top->count; i++)
			write_device(&json, &top->devices[i]);
		json_close(&json, ']');
		json_close(&json, '}');
	} else {
		fputs(clear ? CLEAR_SCREEN : "", stdout);
		for (size_t i = 0; i < top->count; i++)
			print_device(&top->devices[i]);
	}
	flush_output("the usage");
}

static void open_devices(struct top *top)
{
	const struct backend *backend = backend_choose(getenv("HEDDLE_DEVICE"));
	struct backend_device *device;
	unsigned int count;

	if (!backend)
		errx(EXIT_FAILURE, "%s", diag_get());
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (!strcmp(sources[i].backend, backend->name))
			top->source = &sources[i];
	if (!top->source)
		errx(EXIT_FAILURE, "the use of %s devices cannot be shown", backend->name);
	count = top->source->is_one ? 1 : backend->count();
	for (unsigned int i = 0; i < count; i++) {
		if (backend->open(i, &device))
			warnx("device %u: %s", i, diag_get());
		else
			APPEND(top->devices, top->count) =
				(struct watched){ i, device, { 0 }, { 0 } };
	}
	if (!top->count)
		errx(EXIT_FAILURE, "this machine has no usable %s device", backend->name);
}

/* The first sample only gives the second something to compare with. */
static void watch(u64 interval_ns, u64 updates, bool as_json)
{
	struct top top = { 0 };

	open_devices(&top);
	for (u64 done = 0;; done++) {
		struct timespec delay =
			to_timespec(done ? interval_ns : min_u64(interval_ns, FIRST_DELAY_NS));

		for (size_t i = 0; i < top.count; i++)
			take_sample(&top, &top.devices[i]);
		if (done)
			show(&top, as_json, updates > 1 && isatty(STDOUT_FILENO));
		if (done == updates)
			exit(EXIT_SUCCESS);
		nanosleep(&delay, NULL);
	}
}

int top_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "count", required_argument, NULL, 'n' },
		{ "device", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ "interval", required_argument, NULL, 'i' },
		{ "json", no_argument, NULL, 'j' },
		{ 0 },
	};
	u64 interval_ns = 0, updates = 0;
	bool as_json = false;

	for (int option; (option = getopt_long(argc, argv, "d:hi:n:", options, NULL)) != -1;) {
		if (option == 'd')
			choose_device(optarg);
		else if (option == 'i')
			interval_ns = 1e9 * parse_number("--interval", optarg, 0.01, 86400);
		else if (option == 'j')
			as_json = true;
		else if (option == 'n')
			updates = parse_number("--count", optarg, 1, 1e9);
		else
			return show_usage(usage_text, option == 'h');
	}
	if (optind < argc)
		return show_usage(usage_text, false);
	if (!updates)
		updates = interval_ns || (isatty(STDOUT_FILENO) && !as_json) ? UINT64_MAX : 1;
	watch(interval_ns ?: 1000000000, updates, as_json);
	return EXIT_SUCCESS;
}
