// SPDX-License-Identifier: MIT
#include <string.h>

#include "libgpu/backend/backend.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/io.h"

extern const struct backend nvidia_backend;
extern const struct backend drm_backend;
extern const struct backend cpu_backend;

/* Best first. */
static const struct backend *const backends[] = {
	&nvidia_backend,
	&drm_backend,
	&cpu_backend,
};

const struct backend *backend_choose(const char *name)
{
	/* Every use of a device begins here. */
	hold_standard_descriptors();
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		const struct backend *backend = backends[i];

		if (name && *name ? !strcmp(name, backend->name) : backend->count())
			return backend;
	}
	return diag(NULL, "there is no device called \"%s\": use nvidia, drm or cpu", name);
}
