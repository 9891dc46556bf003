// SPDX-License-Identifier: MIT
#include "selftests/loader/fake/host.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
	MAX_REGION = 16 << 20,
	PAGE = 4096,
};

/* With many bits set, and no more alignment than a host must give. */
static const u64 bases[] = {
	[PROGRAM_CODE] = 0xab87654400,
	[PROGRAM_DATA] = 0x7f12fedcb400,
	[PROGRAM_MANAGED] = 0x7e12fedcb400,
};

static gpu_status count_call(void)
{
	return ++fake.calls == fake.failing_call ? GPU_ERROR_SYSTEM : GPU_OK;
}

static gpu_status fake_alloc(struct program_host *host __unused, enum program_memory kind, u64 size,
			     u64 *address)
{
	CHECK(size && !fake.regions[kind].bytes);
	if (size > MAX_REGION)
		return diag(GPU_ERROR_OUT_OF_MEMORY, "out of device memory");
	fake.regions[kind].bytes = calloc(1, size);
	fake.regions[kind].size = size;
	*address = fake.regions[kind].address = bases[kind];
	return count_call();
}

void *fake_memory(u64 address, u64 size)
{
	for (size_t i = 0; i < ARRAY_SIZE(fake.regions); i++)
		if (fake.regions[i].bytes &&
		    range_fits(address - fake.regions[i].address, size, fake.regions[i].size))
			return fake.regions[i].bytes + (address - fake.regions[i].address);
	FAIL("%lu bytes at %#lx are not allocated", size, address);
}

static gpu_status fake_write(struct program_host *host __unused, u64 address, const void *from,
			     u64 size)
{
	memcpy(fake_memory(address, size), from, size);
	return count_call();
}

static gpu_status fake_read(struct program_host *host __unused, void *to, u64 address, u64 size)
{
	memcpy(to, fake_memory(address, size), size);
	return count_call();
}

static gpu_status fake_routine(struct program_host *host __unused, enum program_routine_id id,
			       struct program_routine *routine)
{
	*routine = (struct program_routine){ FAKE_ROUTINE(id), 24, FAKE_ROUTINE_STACK };
	return GPU_OK;
}

struct fake fake = {
	.host = { &fake.device, fake_alloc, .write = fake_write, .read = fake_read,
		  .routine = fake_routine },
	.device = { .sm_version = 90, .code_format = BACKEND_CODE_CUBIN },
};

/* Linked in place of the loader's own. */
gpu_status code_object_load(struct program_host *host __unused, const struct ptx_unit *units,
			    unsigned int unit_count, struct program *program __unused)
{
	size_t size;
	FILE *all = open_memstream(&fake.ptx, &size);

	CHECK(all);
	for (unsigned int i = 0; i < unit_count; i++) {
		CHECK_EQ(strlen(units[i].text), units[i].size);
		fputs(units[i].text, all);
	}
	fclose(all);
	fake.unit_count = unit_count;
	return GPU_OK;
}

static void drop_program(void)
{
	program_free(fake.program);
	free(fake.ptx);
	for (size_t i = 0; i < ARRAY_SIZE(fake.regions); i++)
		free(fake.regions[i].bytes);
	memset(fake.regions, 0, sizeof(fake.regions));
	fake.program = NULL;
	fake.ptx = NULL;
	fake.calls = fake.unit_count = 0;
	diag_set("%s", "");
}

gpu_status fake_load(const void *image, size_t size)
{
	size_t span = align_up(size, PAGE);
	gpu_status status;
	char *pages;

	drop_program();
	if (!size)
		return program_load(&fake.host, image, 0, &fake.program);
	pages = mmap(NULL, span + PAGE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	CHECK(pages != MAP_FAILED);
	memcpy(pages + span - size, image, size);
	CHECK(!mprotect(pages, span, PROT_READ) && !mprotect(pages + span, PAGE, PROT_NONE));
	status = program_load(&fake.host, pages + span - size, size, &fake.program);
	munmap(pages, span + PAGE);
	return status;
}

void *fake_file(const char *name, size_t *size)
{
	char path[64];

	snprintf(path, sizeof(path), "loader/%s", name);
	return test_data(path, size);
}

gpu_status fake_load_file(const char *name)
{
	size_t size;
	void *image = fake_file(name, &size);
	gpu_status status = fake_load(image, size);

	free(image);
	return status;
}

const struct program_kernel *fake_kernel(const char *name)
{
	const struct program_kernel *kernel = program_find_kernel(fake.program, name);

	if (!kernel)
		FAIL("there is no kernel %s", name);
	return kernel;
}

const struct program_variable *fake_variable(const char *name)
{
	const struct program_variable *variable = program_find_variable(fake.program, name);

	if (!variable)
		FAIL("there is no variable %s", name);
	return variable;
}

u64 fake_value(const char *name)
{
	const struct program_variable *variable = fake_variable(name);
	u64 value = 0;

	CHECK(variable->size <= sizeof(value));
	memcpy(&value, fake_memory(variable->address, variable->size), variable->size);
	return value;
}

static char cache_folder[] = "/tmp/heddle test XXXXXX";

static int remove_one(const char *path, const struct stat *status __unused, int type __unused,
		      struct FTW *walk __unused)
{
	return remove(path);
}

static void remove_cache(void)
{
	nftw(cache_folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fake_cache(void)
{
	CHECK(mkdtemp(cache_folder) && !setenv("XDG_CACHE_HOME", cache_folder, 1));
	atexit(remove_cache);
	return cache_folder;
}
