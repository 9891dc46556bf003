// SPDX-License-Identifier: MIT
/* The workload of `heddle bench`. rows.h says how it is run. */
#include <err.h>
#include <link.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/bench/workload/flows.h"

/* A row that hangs is a row that failed. An emulated guest is slow, though. */
#define ROW_SECONDS(small) ((small) ? 300 : 10)

#define ROW(label, unit, target, function, argument, text) \
	{ label, .run = row_##function, .how = (argument) },
#define FRESH(label, unit, target, function, argument, text) \
	{ label, .run = row_##function, .how = (argument), .fresh = true },
#define CORNER(label, ...)                                  \
	{ label, .corner = { __VA_ARGS__, .threads = 1 } }, \
		{ label "-8", .corner = { __VA_ARGS__, .threads = CORNER_THREADS } },
#define FLOW(label, function, how_, size_, text) \
	CORNER(label, .flow = &flow_##function, .how = (how_), .size = (size_))
#define CALL_ROW(label, function, text) CORNER(label, .call = call_##function)

static const struct row {
	const char *name;
	double (*run)(struct workload *w, u64 how); /* NULL for a corner */
	u64 how;
	bool fresh;
	struct corner corner;
} rows[] = { BENCH_ROWS(ROW, FRESH) CORNER_FLOWS(FLOW) CORNER_CALLS(CALL_ROW) };

double row_start(__unused struct workload *w, u64 how)
{
	enum kernel kernel = how == START_PTX ? KERNEL_advance_ptx : KERNEL_advance;
	struct launch launch = { kernel, 1, 1, .a = 3, .b = 4 };
	u64 start = now_ns(), end;
	u32 word = 10;

	api.open(kernel);
	launch.out = api.alloc(sizeof(word));
	api.copy(launch.out, &word, sizeof(word), TO_DEVICE);
	api.launch(&launch, NULL);
	api.copy(&word, launch.out, sizeof(word), TO_HOST);
	end = now_ns();
	api.wait_all();
	expect(word, 34);
	puts("idle");
	getchar();
	return (end - start) / MS;
}

static bool starts_with_any(const char *name, const char *const *starts)
{
	for (; starts && *starts; starts++)
		if (!strncmp(name, *starts, strlen(*starts)))
			return true;
	return false;
}

static int print_library(struct dl_phdr_info *object, __unused size_t size, __unused void *data)
{
	static const char *const drivers[] = { "libcuda", "libgpu.", "libnvidia-opencl.", NULL };
	const char *name = basename(object->dlpi_name);
	char *path;

	if (!starts_with_any(name, drivers))
		return 0;
	path = realpath(object->dlpi_name, NULL);
	printf("library %s\n", path ?: object->dlpi_name);
	free(path);
	return 0;
}

static void print_stack(void)
{
	struct device device;

	api.open(KERNEL_advance);
	api.describe(&device);
	printf("device ");
	for (size_t i = 0; i < sizeof(device.uuid); i++)
		printf("%02x", device.uuid[i]);
	printf(" %s\n", device.name);
	dl_iterate_phdr(print_library, NULL);
}

static const struct row *find_row(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (!strcmp(rows[i].name, name))
			return &rows[i];
	errx(2, "there is no row called \"%s\"", name);
}

static double measure(struct workload *w, const struct row *row)
{
	if (starts_with_any(row->name, api.lacks))
		return NAN;
	if (!row->fresh)
		workload_prepare(w);
	return row->run ? row->run(w, row->how) : corner_time(w, &row->corner);
}

int main(int argc, char **argv)
{
	static struct workload w;

	if (argc < 3)
		errx(2, "this program is run by `heddle bench`");
	setlinebuf(stdout);
	w.small = !strcmp(argv[1], "small");
	for (int i = 2; i < argc; i++) {
		alarm(ROW_SECONDS(w.small));
		printf("value %f\n", measure(&w, find_row(argv[i])));
		if (i == 2)
			print_stack();
	}
	return 0;
}
