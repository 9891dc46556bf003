// SPDX-License-Identifier: MIT
/* An image that is cut short is refused. Other damage is for the fuzzers. */
#include <stdlib.h>

#include "selftests/loader/fake/host.h"

static void truncate_everywhere(const char *name)
{
	size_t size;
	void *image = fake_file(name, &size);

	for (size_t length = 1; length < size; length++)
		if (fake_load(image, length) != GPU_ERROR_INVALID_IMAGE || !*diag_get())
			FAIL("%zu bytes of %s: \"%s\"", length, name, diag_get());
	CHECK_LOADS(fake_load(image, size));
	free(image);
}

TEST(a_cubin_cut_at_any_length_is_refused)
{
	truncate_everywhere("small.cubin");
}

TEST(a_fat_binary_cut_at_any_length_is_refused)
{
	truncate_everywhere("size.fatbin");
}

TEST(an_entry_may_not_unpack_to_any_size)
{
	enum {
		FIRST_UNPACKED_SIZE = 16 + 0x38
	};
	size_t size;
	u8 *image = fake_file("exact.fatbin", &size);

	memcpy(image + FIRST_UNPACKED_SIZE, &(u64){ 64 * GiB }, sizeof(u64));
	CHECK_EQ(fake_load(image, size), GPU_ERROR_INVALID_IMAGE);
	CHECK_SAYS(diag_get(), "impossible size");
	free(image);
}
