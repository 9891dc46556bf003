// SPDX-License-Identifier: MIT
/*
 * Answers every request for CUDA, libgpu or Heddle's OpenCL with this tree's: see rtld-audit(7).
 *
 * LD_LIBRARY_PATH would lose to an RPATH and to dlopen() of a full path. LD_PRELOAD cannot name a
 * path with a space, loads the libraries into every process, and makes AddressSanitizer refuse to
 * start. An audit library gets a C library of its own, which takes time to load, so this uses none.
 *
 * Most users of NVRTC and nvJitLink ask for a cubin. For the software GPU, they are told to keep
 * the PTX in that.
 */
#include "tools/heddle/audit/audit.h"

#include <limits.h>
#include <link.h>
#include <stdatomic.h>

#include "libgpu/util/util.h"

#define EXPORT __attribute__((visibility("default")))
#define MAX_OPTIONS 256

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

static bool keeps_ptx;

/* nvrtcCompileProgram() and nvJitLinkCreate(), of any version, have this shape. */
typedef int compiler(void *object, int count, const char *const *options);
static compiler *_Atomic compilers[4];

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

__attribute__((constructor)) static void read_environment(int argc __unused, char **argv __unused,
							  char **environment)
{
	const char *folder = NULL;

	for (; *environment; environment++) {
		folder = folder ?: after(*environment, AUDIT_FOLDER_VARIABLE "=");
		keeps_ptx |= after(*environment, AUDIT_PTX_VARIABLE "=") != NULL;
	}
	for (size_t i = 0; folder && i < ARRAY_SIZE(paths); i++) {
		const char *end = paths[i] + PATH_MAX - 1;

		append(append(paths[i], end, folder), end, redirects[i].file);
	}
}

EXPORT unsigned int la_version(unsigned int version)
{
	return version < LAV_CURRENT ? version : LAV_CURRENT;
}

static const char *base_name(const char *path)
{
	for (const char *at = path; *at; at++)
		if (*at == '/')
			path = at + 1;
	return path;
}

EXPORT char *la_objsearch(const char *name, uintptr_t *cookie __unused, unsigned int flag)
{
	const char *base = base_name(name);

	for (size_t i = 0; flag == LA_SER_ORIG && i < ARRAY_SIZE(paths); i++) {
		const char *rest = after(base, redirects[i].name);

		if (*paths[i] && rest && (!*rest || (*rest == '.' && redirects[i].any_version)))
			return paths[i];
	}
	return (char *)name;
}

EXPORT unsigned int la_objopen(struct link_map *map, Lmid_t space __unused,
			       uintptr_t *cookie __unused)
{
	const char *base = base_name(map->l_name);

	if (!keeps_ptx)
		return 0;
	return after(base, "libnvrtc.so") || after(base, "libnvJitLink.so") ? LA_FLG_BINDTO :
									      LA_FLG_BINDFROM;
}

static bool is_named(const char *text, const char *name)
{
	text = after(text, name);
	return text && !*text;
}

/* A build for debugging keeps its PTX anyway, and would warn of the option. */
static int keep_ptx(compiler *compile, void *object, int count, const char *const *options)
{
	const char *more[MAX_OPTIONS];
	bool adds = count >= 0 && count < MAX_OPTIONS && (options || !count);

	for (int i = 0; adds && i < count; i++) {
		more[i] = options[i];
		adds = more[i] && !is_named(more[i], "-G") && !is_named(more[i], "-g") &&
		       !is_named(more[i], "--device-debug");
	}
	if (!adds)
		return compile(object, count, options);
	more[count] = "-lineinfo";
	return compile(object, count + 1, more);
}

#define WRAPPER(n)                                                                  \
	static int wrapper_##n(void *object, int count, const char *const *options) \
	{                                                                           \
		return keep_ptx(compilers[n], object, count, options);              \
	}

WRAPPER(0)
WRAPPER(1)
WRAPPER(2)
WRAPPER(3)

/* Any further ones in a process are left as they are. */
EXPORT uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned int index __unused,
			      uintptr_t *user __unused, uintptr_t *owner __unused,
			      unsigned int *flags __unused, const char *name)
{
	compiler *const wrappers[ARRAY_SIZE(compilers)] = { wrapper_0, wrapper_1, wrapper_2,
							    wrapper_3 };
	compiler *found = (compiler *)symbol->st_value;

	if (!is_named(name, "nvrtcCompileProgram") && !is_named(name, "nvJitLinkCreate") &&
	    !after(name, "__nvJitLinkCreate_"))
		return symbol->st_value;
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		compiler *known = NULL;

		if (atomic_compare_exchange_strong(&compilers[i], &known, found) || known == found)
			return (uintptr_t)wrappers[i];
	}
	return symbol->st_value;
}
