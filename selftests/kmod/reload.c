// SPDX-License-Identifier: MIT
/* Unloading and loading the module. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "selftests/kmod/lib/fixture.h"

#define CYCLES 100
#define WARM_UP_CYCLES 5
/* Growth that noise does not reach, and a leak in each cycle exceeds. */
#define LEAK (CYCLES * 3 / 4)

TEST(the_module_stays_while_a_dma_buf_lives)
{
	struct client client;
	int dma_buf;

	client_open(&client, 0, 0);
	ASSERT_EQ(0, handle_export(client.fd, client.board_buffer.handle, &dma_buf));
	client_close(&client);
	EXPECT_EQ(-1, syscall(SYS_delete_module, DRM_HEDDLE_NAME, O_NONBLOCK));
	EXPECT_EQ(EWOULDBLOCK, errno);
}

static void reload_and_use(int module)
{
	struct client client;

	MUST(!syscall(SYS_delete_module, DRM_HEDDLE_NAME, O_NONBLOCK));
	MUST(!syscall(SYS_finit_module, module, "", 0));
	client_open(&client, 0, 0);
	MUST(client_works(&client));
	client_close(&client);
}

static u64 sum_after(const char *lines, const char *key)
{
	u64 sum = 0;

	for (; (lines = strstr(lines, key)); lines++)
		sum += number_after(lines, key);
	return sum;
}

/* Pages that are free, or in a use that the kernel counts. A leak makes them fewer. */
static u64 known_pages(void)
{
	static const char *const uses[] = { "nr_free_pages ",	      "nr_file_pages ",
					    "nr_anon_pages ",	      "nr_slab_reclaimable ",
					    "nr_slab_unreclaimable ", "nr_page_table_pages " };
	const char *statistics;
	u64 pages;

	MUST(!file_write("/proc/sys/vm/stat_refresh", "1"));
	pages = sum_after(file_read("/proc/zoneinfo"), " count:");
	statistics = file_read("/proc/vmstat");
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		pages += number_after(statistics, uses[i]);
	return pages;
}

static char *slabs(void)
{
	MUST(!file_write("/proc/sys/vm/drop_caches", "2"));
	return file_read("/proc/slabinfo");
}

/* The name of a cache that has gained an object in most cycles, or NULL. */
static char *grown_slab(const char *before)
{
	char *after = slabs(), name[64];

	for (char *line = strtok(after, "\n"); line; line = strtok(NULL, "\n")) {
		if (sscanf(line, "%63s", name) == 1 && strstr(before, text("\n%s ", name)) &&
		    number_after(line, name) > number_after(before, text("\n%s ", name)) + LEAK)
			return strdup(name);
	}
	return NULL;
}

FIXTURE(reload)
{
	int module;
};

FIXTURE_SETUP(reload)
{
	self->module = open(getenv("HEDDLE_VM_MODULE"), O_RDONLY);
	ASSERT_LE(0, self->module);
}

FIXTURE_TEARDOWN(reload)
{
	close(self->module);
}

TEST_F_TIMEOUT(reload, many_cycles_leak_nothing, LONG_TEST)
{
	const char *objects, *grown;
	u64 pages;

	for (int i = 0; i < WARM_UP_CYCLES; i++)
		reload_and_use(self->module);
	objects = slabs();
	pages = known_pages();
	for (int i = 0; i < CYCLES; i++)
		reload_and_use(self->module);

	/* KASAN holds freed objects back, so there kmemleak is the judge, after all the tests. */
	if (!access("/sys/kernel/debug/kmemleak", F_OK))
		return;
	EXPECT_TRUE(EVENTUALLY(!(grown = grown_slab(objects)))) TH_LOG("%s has grown", grown);
	EXPECT_TRUE(EVENTUALLY(known_pages() + LEAK > pages))
	TH_LOG("%d pages are missing", (int)(pages - known_pages()));
}

TEST_HARNESS_MAIN
