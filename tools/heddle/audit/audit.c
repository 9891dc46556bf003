// SPDX-License-Identifier: MIT
/*
 * Answers every request for CUDA, libgpu or Heddle's OpenCL with this tree's: see rtld-audit(7).
 *
 * LD_LIBRARY_PATH would lose to an RPATH and to dlopen() of a full path. LD_PRELOAD cannot name a
 * path with a space, loads the libraries into every process, and makes AddressSanitizer refuse to
 * start. An audit library gets a C library of its own, which takes time to load, so this uses none.
 */
#include "tools/heddle/audit/audit.h"

#include <limits.h>
#include <link.h>

#include "libgpu/util/util.h"

#define EXPORT __attribute__((visibility("default")))

static const struct {
	char name[24], file[24];
	bool any_version; /* more numbers may follow, as in libcuda.so.580.65 */
} redirects[] = {
	{ "libcuda.so", "/libcuda.so.1", true },
	{ "libcudart.so", "/libcudart.so.13", false },
	{ "libcudart.so.12", "/libcudart.so.12", true },
	{ "libcudart.so.13", "/libcudart.so.13", true },
	{ "libheddle-opencl.so.1", "/libheddle-opencl.so.1", false },
	{ "libgpu.so.1", "/../libgpu.so.1", false },
};

/* Made at the start, since a program may write over its environment. */
static char paths[ARRAY_SIZE(redirects)][PATH_MAX];

/* What follows @prefix in @text, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

static char *append(char *to, const char *end, const char *from)
{
	while (*from && to < end)
		*to++ = *from++;
	return to;
}

__attribute__((constructor)) static void find_folder(int argc __unused, char **argv __unused,
						     char **environment)
{
	const char *folder = NULL;

	while (*environment && !folder)
		folder = after(*environment++, AUDIT_FOLDER_VARIABLE "=");
	for (size_t i = 0; folder && i < ARRAY_SIZE(paths); i++) {
		const char *end = paths[i] + PATH_MAX - 1;

		append(append(paths[i], end, folder), end, redirects[i].file);
	}
}

EXPORT unsigned int la_version(unsigned int version)
{
	return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORT char *la_objsearch(const char *name, uintptr_t *cookie __unused, unsigned int flag)
{
	const char *base = name;

	for (const char *at = name; *at; at++)
		if (*at == '/')
			base = at + 1;
	for (size_t i = 0; flag == LA_SER_ORIG && i < ARRAY_SIZE(paths); i++) {
		const char *rest = after(base, redirects[i].name);

		if (*paths[i] && rest && (!*rest || (*rest == '.' && redirects[i].any_version)))
			return paths[i];
	}
	return (char *)name;
}
