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
