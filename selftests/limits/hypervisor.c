// SPDX-License-Identifier: MIT
/* How much a hypervisor can make the firmware remember of a guest's memory. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "firmware/server/dma.h"
#include "selftests/harness.h"
#include "uapi/heddle_pci.h"

#define PAGE HEDDLE_SYSTEM_PAGE

static int new_file(void)
{
	int file = memfd_create("ram", 0);

	CHECK(!ftruncate(file, PAGE));
	return file;
}

/* Page @count is refused until another has gone. */
static void check_limit(u64 count, bool one_file)
{
	int file = new_file();
	struct dma dma;

	CHECK(!setrlimit(RLIMIT_CPU, &(struct rlimit){ 10, 10 }));
	CHECK(!setrlimit(RLIMIT_DATA, &(struct rlimit){ 256 * MiB, 256 * MiB }));
	dma_init(&dma);
	for (u64 i = 0; i < count; i++) {
		CHECK_EQ(dma_add(&dma, i * PAGE, PAGE, file, 0), 0);
		if (!one_file) {
			close(file);
			file = new_file();
		}
	}
	CHECK_EQ(dma_add(&dma, count * PAGE, PAGE, file, 0), -ENOMEM);
	CHECK(!dma_remove(&dma, 0, PAGE));
	CHECK_EQ(dma_add(&dma, count * PAGE, PAGE, file, 0), 0);
}

TEST(regions)
{
	check_limit(1 << 20, true);
}

TEST(files)
{
	check_limit(256, false);
}
