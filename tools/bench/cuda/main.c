// SPDX-License-Identifier: MIT
/* The workload of `heddle bench`. rows.h says how it is run. */
#include <err.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/bench/cuda/workload.h"

/* A row that hangs is a row that failed. An emulated guest is slow, though. */
#define ROW_SECONDS(small) ((small) ? 300 : 10)

#define ROW(name, unit, target, function, argument, text) { name, row_##function, argument, false },
#define FRESH(name, unit, target, function, argument, text) \
	{ name, row_##function, argument, true },

static const struct row {
	const char *name;
	double (*run)(struct workload *w, u64 how);
	u64 how;
	bool fresh;
} rows[] = { BENCH_ROWS(ROW, FRESH) };

double row_start(struct workload *w, u64 how)
{
	enum kernel kernel = how == START_PTX ? KERNEL_advance_ptx : KERNEL_advance;
	struct launch launch = { kernel, 1, 1, .a = 3, .b = 4 };
	const struct api *api = w->api;
	u64 start = now_ns(), end;
	u32 word = 10;

	api->open(kernel);
	launch.out = api->alloc(sizeof(word));
	api->copy(launch.out, &word, sizeof(word), TO_DEVICE);
	api->launch(&launch, NULL);
	api->copy(&word, launch.out, sizeof(word), TO_HOST);
	end = now_ns();
	api->wait_all();
	expect(word, 34);
	puts("idle");
	getchar();
	return (end - start) / MS;
}

static int print_library(struct dl_phdr_info *object, __unused size_t size, __unused void *data)
{
	const char *name = basename(object->dlpi_name);
	char *path;

	if (strncmp(name, "libcuda", strlen("libcuda")) != 0 &&
	    strncmp(name, "libgpu.", strlen("libgpu.")) != 0)
		return 0;
	path = realpath(object->dlpi_name, NULL);
	printf("library %s\n", path ?: object->dlpi_name);
	free(path);
	return 0;
}

static void print_stack(void)
{
	struct device device;

	device_describe(&device);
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

int main(int argc, char **argv)
{
	static struct workload w;

	if (argc < 4 || argc % 2)
		errx(2, "this program is run by `heddle bench`");
	setlinebuf(stdout);
	w.small = !strcmp(argv[1], "small");
	for (int i = 2; i < argc; i += 2) {
		const struct row *row = find_row(argv[i + 1]);

		alarm(ROW_SECONDS(w.small));
		w.api = strcmp(argv[i], driver_api.name) ? &runtime_api : &driver_api;
		if (!row->fresh)
			workload_prepare(&w);
		printf("value %f\n", row->run(&w, row->how));
		if (i == 2)
			print_stack();
	}
	return 0;
}
