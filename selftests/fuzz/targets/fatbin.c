// SPDX-License-Identifier: MIT
/* Fat binaries, bundles and text: what is picked from them for either kind of device. */
#include <stdlib.h>

#include "selftests/fuzz/fuzz.h"
#include "selftests/loader/fake/host.h"

static void check_is_clean(const char *text, size_t size)
{
	CHECK(strlen(text) == size && text[size - 1] == '\n');
	for (size_t i = 0; i < size; i++)
		CHECK(text[i] > 0 && text[i] != '\r');
}

void fuzz_one(const u8 *data, size_t size)
{
	const struct backend_info gpu = { .sm_version = 90, .code_format = BACKEND_CODE_CUBIN };
	struct code code = { 0 };

	/* A size of 0 would tell the loader to trust the image. */
	if (!size)
		return;
	fake.device.code_format = BACKEND_CODE_PTX;
	if (fake_load(data, size) == GPU_OK)
		check_is_clean(fake.ptx, strlen(fake.ptx));
	else
		CHECK(*diag_get());

	/* A GPU's PTX would go on to nvJitLink, and its cubins have a target of their own. */
	if (image_find_code(&gpu, data, size, &code) == GPU_OK && code.kind == CODE_PTX)
		check_is_clean(code.bytes, code.size);
	else if (code.bytes && !code.owned)
		CHECK(range_fits((const u8 *)code.bytes - data, code.size, size));
	free(code.owned);
}

void fuzz_seeds(void)
{
	static const char text[] = "\xef\xbb\xbf/* \xce\xb1 */\r\n#line 1\r.version 8.0 // end";
	const gpu_image units[] = { { text, sizeof(text) }, { text, sizeof(text) } };
	size_t size;
	void *bundle;

	fuzz_add_files("loader/{caller,exact,machine,many,pair,size,speed}.fatbin");
	fuzz_add_seed(text, sizeof(text));
	fake.device.code_format = BACKEND_CODE_PTX;
	CHECK_LOADS(program_link(&fake.device, units, ARRAY_SIZE(units), &bundle, &size));
	fuzz_add_seed(bundle, size);
	free(bundle);
}
