// SPDX-License-Identifier: MIT
/* `heddle bench`: the same programs on NVIDIA's stack and on Heddle's, and the ratios. */
#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tools/bench/corners.h"
#include "tools/bench/median.h"
#include "tools/bench/rows.h"
#include "tools/bench/stack.h"

#define FRESH_RUNS 3
/* A stack that keeps failing may be faulting the GPU, which others may be using. */
#define MAX_FAILURES 5

enum api {
	RUNTIME,
	DRIVER,
	NATIVE,
	OPENCL,
	APIS
};

static const char *const apis[APIS] = { "runtime", "driver", "native", "opencl" };

#define ROW(name, unit, target, function, argument, text) { name, unit, text, target, HEADLINE, 0 },
#define FRESH(name, unit, target, function, argument, text) \
	{ name, unit, text, target, OWN_PROCESS, argument },
#define CALL(name, function, text)                      \
	{ name, "us", text, CORNER_TARGET, CORNER, 0 }, \
		{ name "-8", "us", NULL, CORNER_TARGET, CORNER, 0 },
#define FLOW(name, function, how, size, text) CALL(name, function, text)

static const struct row {
	const char *name, *unit, *text;
	double target;
	enum {
		HEADLINE,
		OWN_PROCESS,
		CORNER
	} kind;
	int start; /* what a row with a process of its own takes from that */
} rows[] = { BENCH_ROWS(ROW, FRESH) CORNER_FLOWS(FLOW) CORNER_CALLS(CALL) };

#define ROWS ARRAY_SIZE(rows)

struct cell {
	bool failed;
	double value;
};

struct bench {
	bool wanted[ROWS], api_wanted[APIS];
	enum stack first_stack; /* STACK_HEDDLE when there is nothing to compare with */
	struct run runs[STACKS];
	struct cell cells[ROWS][APIS][STACKS];
};

static void usage(FILE *to)
{
	fputs("Usage: heddle bench [--device D] [--api runtime|driver|native|opencl]... [--corners] [ROW...]\n"
	      "Run the same programs on NVIDIA's stack and on Heddle's, and compare them.\n"
	      "A word before a dash stands for all rows that start with it. The rows are:\n\n",
	      to);
	for (size_t i = 0; i < ROWS; i++) {
		if (rows[i].kind == CORNER && rows[i - 1].kind != CORNER)
			fputs("\nThe corners, each also on eight threads as NAME-8:\n\n", to);
		if (rows[i].text)
			fprintf(to, "  %-28s%s\n", rows[i].name, rows[i].text);
	}
}

static void select_api(struct bench *bench, const char *name)
{
	for (int i = 0; i < APIS; i++) {
		if (!strcmp(name, apis[i])) {
			bench->api_wanted[i] = true;
			return;
		}
	}
	errx(2, "there is no API called \"%s\": use runtime, driver, native or opencl", name);
}

static void select_rows(struct bench *bench, const char *name)
{
	size_t length = strlen(name);
	bool found = false;

	for (size_t i = 0; i < ROWS; i++)
		if (!strncmp(rows[i].name, name, length) && strchr("-", rows[i].name[length]))
			found = bench->wanted[i] = true;
	if (!found)
		errx(2, "there is no row called \"%s\": see heddle bench --help", name);
}

static void parse_arguments(struct bench *bench, int argc, char **argv)
{
	static const struct option options[] = {
		{ "api", required_argument, NULL, 'a' },
		{ "corners", no_argument, NULL, 'c' },
		{ "device", required_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	bool all_apis = true, corners = false;

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
		if (option == 'a') {
			select_api(bench, optarg);
			all_apis = false;
		} else if (option == 'c') {
			corners = true;
		} else if (option == 'd') {
			setenv("HEDDLE_DEVICE", optarg, true);
		} else {
			usage(option == 'h' ? stdout : stderr);
			exit(option == 'h' ? 0 : 2);
		}
	}
	for (int i = 0; i < APIS; i++)
		bench->api_wanted[i] |= all_apis;
	for (size_t i = 0; i < ROWS; i++)
		bench->wanted[i] = rows[i].kind == CORNER ? corners : optind == argc && !corners;
	for (int i = optind; i < argc; i++)
		select_rows(bench, argv[i]);
}

/* A first run finds the device, and warms the caches of files and of compiled code. */
static bool try_stack(struct bench *bench, enum stack stack, enum api api)
{
	struct run *run = &bench->runs[stack];
	struct job job = { .row = "start" };
	bool works;

	for (size_t i = 0; i < ROWS; i++)
		if (bench->wanted[i] && rows[i].kind == OWN_PROCESS && rows[i].start == START_PTX)
			job.row = rows[i].name;
	run->stack = stack;
	run->quiet = stack == STACK_NVIDIA;
	works = stack_run(run, apis[api], &job, 1);
	run->quiet = false;
	return works;
}

/* Neither stack is asked how much VRAM it takes: the kernel driver is. */
static struct backend_device *open_observer(const char *uuid)
{
	const struct backend *nvidia = backend_choose("nvidia");
	struct backend_device *device;
	char text[33];

	for (unsigned int i = 0; i < nvidia->count(); i++) {
		if (nvidia->open(i, &device))
			continue;
		for (size_t j = 0; j < sizeof(device->info.uuid); j++)
			sprintf(text + 2 * j, "%02x", device->info.uuid[j]);
		if (!strcmp(text, uuid))
			return device;
		nvidia->close(device);
	}
	return NULL;
}

static void choose_stacks(struct bench *bench)
{
	struct run *heddle = &bench->runs[STACK_HEDDLE], *nvidia = &bench->runs[STACK_NVIDIA];

	if (!try_stack(bench, STACK_HEDDLE, RUNTIME))
		exit(1);
	heddle->observer = open_observer(heddle->uuid);
	heddle->small = !heddle->observer;
	bench->first_stack = STACK_HEDDLE;
	printf("%s: ", heddle->device);
	if (heddle->small) {
		puts("Heddle alone, at small sizes");
	} else if (!try_stack(bench, STACK_NVIDIA, RUNTIME)) {
		puts("Heddle alone, since NVIDIA's libcuda.so.1 or libcudart.so.13 is missing or fails");
	} else if (strcmp(nvidia->uuid, heddle->uuid) != 0) {
		puts("Heddle alone, since NVIDIA's stack chose another GPU (see CUDA_VISIBLE_DEVICES)");
	} else {
		puts("NVIDIA's stack against Heddle");
		nvidia->observer = heddle->observer;
		bench->first_stack = STACK_NVIDIA;
	}
}

/* Fill in every fresh row that a process which runs @row can answer. */
static void measure_fresh(struct bench *bench, const struct row *row, int api, enum stack stack)
{
	double samples[START_RESIDENT + 1][FRESH_RUNS] = {};
	struct job job = { .row = row->name };
	struct run *run = &bench->runs[stack];
	bool failed = false;

	for (int i = 0; i < FRESH_RUNS && !failed; i++) {
		failed = !stack_run(run, apis[api], &job, 1);
		samples[START_CUBIN][i] = samples[START_PTX][i] = job.value;
		samples[START_VRAM][i] = run->vram_mib;
		samples[START_RESIDENT][i] = run->resident_mib;
	}
	for (size_t i = 0; i < ROWS; i++)
		if (rows[i].kind == OWN_PROCESS &&
		    (rows[i].start == START_PTX) == (row->start == START_PTX))
			bench->cells[i][api][stack] =
				(struct cell){ failed, median(samples[rows[i].start], FRESH_RUNS) };
}

static void measure_all_fresh(struct bench *bench, int api, enum stack stack)
{
	bool measured[2] = {};

	for (size_t i = 0; i < ROWS; i++) {
		bool ptx = rows[i].start == START_PTX;

		if (bench->wanted[i] && rows[i].kind == OWN_PROCESS && !measured[ptx]) {
			measure_fresh(bench, &rows[i], api, stack);
			measured[ptx] = true;
		}
	}
}

/* The other rows share a process. After a failure, a new one takes over the rest. */
static void measure_rest(struct bench *bench, int api, enum stack stack)
{
	struct cell *cells[ROWS];
	struct job jobs[ROWS];
	unsigned int count = 0;

	for (size_t i = 0; i < ROWS; i++) {
		if (!bench->wanted[i] || rows[i].kind == OWN_PROCESS)
			continue;
		cells[count] = &bench->cells[i][api][stack];
		jobs[count++] = (struct job){ rows[i].name, NAN };
	}
	for (unsigned int next = 0, runs = 0; next < count && runs < MAX_FAILURES; next++, runs++) {
		next += stack_run(&bench->runs[stack], apis[api], jobs + next, count - next);
		if (next < count)
			cells[next]->failed = true;
	}
	for (unsigned int i = 0; i < count; i++)
		cells[i]->value = jobs[i].value;
}

/* The native API is compared with NVIDIA's driver API. */
static void measure(struct bench *bench, enum api api, enum stack stack)
{
	bool stand_in = stack == STACK_NVIDIA && api == DRIVER && bench->api_wanted[NATIVE];
	bool measured = bench->api_wanted[api] || stand_in;

	if (stack == STACK_NVIDIA && api == NATIVE) {
		for (size_t i = 0; i < ROWS; i++)
			bench->cells[i][NATIVE][stack] = bench->cells[i][DRIVER][stack];
	} else if (measured && (api != OPENCL || try_stack(bench, stack, api))) {
		measure_all_fresh(bench, api, stack);
		measure_rest(bench, api, stack);
	} else {
		for (size_t i = 0; i < ROWS; i++)
			bench->cells[i][api][stack] = (struct cell){ stack == STACK_HEDDLE, NAN };
	}
}

static bool is_blank(const struct cell *cell)
{
	return !cell->failed && isnan(cell->value);
}

static void print_cell(const struct cell *cell)
{
	if (cell->failed || isnan(cell->value))
		printf("%10s", cell->failed ? "failed" : "-");
	else
		printf("%10.*f", cell->value < 10 ? 3 : cell->value < 100 ? 2 : 1, cell->value);
}

/* Returns whether the row has a target and misses it. */
static bool print_ratio(const struct row *row, const struct cell *cells)
{
	double ratio = cells[STACK_NVIDIA].value / cells[STACK_HEDDLE].value;
	bool known = !cells[STACK_NVIDIA].failed && !cells[STACK_HEDDLE].failed && isfinite(ratio);
	bool missed = row->target && !(known && ratio >= row->target);

	if (known)
		printf("%9.3fx", ratio);
	else
		printf("%10s", "-");
	if (row->target)
		printf("%7gx%s", row->target, missed ? "  missed" : "");
	return missed;
}

/* Returns whether any cell has failed. */
static bool print_table(const struct bench *bench)
{
	bool compare = bench->first_stack == STACK_NVIDIA, failed = false;
	unsigned int targets = 0, missed = 0;

	printf("\n%-32s%-9s%-4s", "row", "API", "unit");
	for (enum stack stack = bench->first_stack; stack < STACKS; stack++)
		printf("%10s", stack_name(stack));
	puts(compare ? "     ratio  target" : "");
	for (size_t i = 0; i < ROWS; i++) {
		for (int api = 0; api < APIS; api++) {
			const struct cell *cells = bench->cells[i][api];

			if (!bench->wanted[i] || !bench->api_wanted[api] ||
			    is_blank(&cells[STACK_HEDDLE]))
				continue;
			printf("%-32s%-9s%-4s", rows[i].name, apis[api], rows[i].unit);
			for (enum stack stack = bench->first_stack; stack < STACKS; stack++) {
				print_cell(&cells[stack]);
				failed |= cells[stack].failed;
			}
			missed += compare && print_ratio(&rows[i], cells);
			targets += rows[i].target != 0;
			putchar('\n');
		}
	}
	if (compare)
		printf("\n%u of %u targets met\n", targets - missed, targets);
	return failed;
}

int main(int argc, char **argv)
{
	static struct bench bench;

	parse_arguments(&bench, argc, argv);
	choose_stacks(&bench);
	for (enum api api = 0; api < APIS; api++)
		for (enum stack stack = bench.first_stack; stack < STACKS; stack++)
			measure(&bench, api, stack);
	return print_table(&bench);
}
