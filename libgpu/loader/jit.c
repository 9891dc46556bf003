// SPDX-License-Identifier: MIT
/*
 * PTX to machine code, by NVIDIA's nvJitLink. The library is large and slow to open, so results
 * are cached on disk and it is opened only for a miss. That is also why its version is no part of
 * the key: the code from any version is right.
 *
 * A machine may have several versions, and each refuses code from a later toolkit. So when one
 * fails, the search goes on for a newer one.
 */
#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libgpu/loader/image.h"
#include "libgpu/util/cache.h"
#include "libgpu/util/install.h"
#include "libgpu/util/path.h"

/* From nvJitLink.h, which building libgpu does not need. Each call returns 0 for success. */
#define JIT_CALLS(CALL)                                                                        \
	CALL(Create, void **linker, u32 count, const char **options)                           \
	CALL(Destroy, void **linker)                                                           \
	CALL(AddData, void *linker, int type, const void *data, size_t size, const char *name) \
	CALL(Complete, void *linker)                                                           \
	CALL(GetLinkedCubinSize, void *linker, size_t *size)                                   \
	CALL(GetLinkedCubin, void *linker, void *cubin)                                        \
	CALL(GetErrorLogSize, void *linker, size_t *size)                                      \
	CALL(GetErrorLog, void *linker, char *log)

/* nvJitLinkInputType, and what its log calls the input. */
static const struct {
	int type;
	const char *name;
} input_kinds[] = {
	[CODE_CUBIN] = { 1, "module.cubin" },
	[CODE_PTX] = { 2, "module.ptx" },
	[CODE_OBJECT] = { 5, "module.o" },
	[CODE_LIBRARY] = { 6, "module.a" },
};

struct jit {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
	JIT_CALLS(DECLARE)
#undef DECLARE
	unsigned int version; /* as in 13005 */
};

static void *find_call(void *library, const char *call, int major)
{
	char name[64];

	snprintf(name, sizeof(name), "__nvJitLink%s_%d_0", call, major);
	return dlsym(library, name);
}

/* The library stays open for later modules. */
static bool open_at(struct jit *jit, const char *top, const char *below, int major)
{
	int (*get_version)(unsigned int *major, unsigned int *minor);
	unsigned int version[2] = { major, 0 };
	char path[PATH_MAX];
	bool complete = true;
	struct jit found;
	void *library;

	if (snprintf(path, sizeof(path), "%s%slibnvJitLink.so.%d", top, below, major) >= PATH_MAX)
		return false;
	library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	if (!library)
		return false;
	get_version = dlsym(library, "nvJitLinkVersion");
	if (get_version)
		get_version(&version[0], &version[1]);
	found.version = 1000 * version[0] + version[1];
#define FIND(name, ...)                                \
	found.name = find_call(library, #name, major); \
	complete = complete && found.name;
	JIT_CALLS(FIND)
#undef FIND
	if (!complete || found.version <= jit->version)
		return false;
	*jit = found;
	return true;
}

static bool open_in_toolkit(struct jit *jit, const char *top, int major)
{
	return top && *top &&
	       (open_at(jit, top, "/lib64/", major) || open_at(jit, top, "/lib/", major));
}

/* Replace @jit with the first that is newer. */
static bool open_newer(struct jit *jit)
{
	char own[PATH_MAX], nvcc[PATH_MAX];
	const char *toolkits[] = {
		secure_getenv("CUDA_HOME"),
		secure_getenv("CUDA_PATH"),
		install_path("../../cuda", own) ? NULL : own, /* from `make setup` */
		path_find_program("nvcc", nvcc) ? dirname(dirname(nvcc)) : NULL,
		secure_getenv("CONDA_PREFIX"),
		"/usr/local/cuda",
		"/opt/cuda",
	};

	for (int major = 13; major >= 12 && 1000U * (major + 1) > jit->version; major--) {
		if (open_at(jit, "", "", major))
			return true;
		for (size_t i = 0; i < ARRAY_SIZE(toolkits); i++)
			if (open_in_toolkit(jit, toolkits[i], major))
				return true;
	}
	return false;
}

static gpu_status report(const struct jit *jit, void *linker, int error)
{
	size_t size = 0;
	char *log = jit->GetErrorLogSize(linker, &size) ? NULL : calloc(1, size + 1);

	if (log && size && !jit->GetErrorLog(linker, log) && *log) {
		for (size = strlen(log); size && log[size - 1] == '\n'; size--)
			log[size - 1] = '\0';
		diag_set("nvJitLink cannot compile the module: %s%s", log,
			 strstr(log, "Unsupported .version") ?
				 "\nSet CUDA_HOME to a toolkit as new as the one that built it." :
				 "");
	} else {
		diag_set("nvJitLink cannot compile the module (its error %d)", error);
	}
	free(log);
	return GPU_ERROR_INVALID_PTX;
}

static gpu_status run_linker(const struct jit *jit, void *linker, const struct code *inputs,
			     unsigned int count, struct code *cubin)
{
	int error = 0;
	size_t size;
	void *bytes;

	for (const struct code *input = inputs; input < inputs + count && !error; input++)
		error = jit->AddData(linker, input_kinds[input->kind].type, input->bytes,
				     input->size + (input->kind == CODE_PTX),
				     input_kinds[input->kind].name);
	if (!error)
		error = jit->Complete(linker);
	if (!error)
		error = jit->GetLinkedCubinSize(linker, &size);
	if (error)
		return report(jit, linker, error);
	bytes = malloc(size);
	if (!bytes)
		return out_of_memory();
	code_replace(cubin, bytes, size);
	error = jit->GetLinkedCubin(linker, bytes);
	return error ? report(jit, linker, error) : GPU_OK;
}

static gpu_status compile_with(const struct jit *jit, const char *option, const struct code *inputs,
			       unsigned int count, struct code *cubin)
{
	void *linker = NULL;
	gpu_status status;
	int error;

	/* Its own cache would load libcuda, to reach that library's private tables. */
	error = jit->Create(&linker, 2, (const char *[]){ option, "-no-cache" });
	if (error)
		status = diag(GPU_ERROR_NO_COMPILER, "nvJitLink is too old for %s (its error %d)",
			      option, error);
	else
		status = run_linker(jit, linker, inputs, count, cubin);
	if (linker)
		jit->Destroy(&linker);
	return status;
}

static gpu_status compile(const char *option, const struct code *inputs, unsigned int count,
			  struct code *cubin)
{
	struct jit jit = {};
	gpu_status status;

	if (!open_newer(&jit))
		return diag(
			GPU_ERROR_NO_COMPILER,
			"the module must be compiled for this GPU, and libnvJitLink.so.13 was not found: set CUDA_HOME to a CUDA toolkit, add the library's folder to LD_LIBRARY_PATH, or build the module with nvcc -arch=native");
	do
		status = compile_with(&jit, option, inputs, count, cubin);
	while (status && open_newer(&jit));
	return status;
}

/* nvJitLink takes the "a" target only if it is asked for, and that target takes all other PTX. */
static bool needs_exact_target(const struct code *input, u32 sm_version)
{
	char target[16];

	snprintf(target, sizeof(target), "sm_%ua", sm_version);
	return input->kind != CODE_LIBRARY &&
	       memmem(input->bytes, input->size, target, strlen(target));
}

gpu_status jit_link(const struct code *inputs, unsigned int count, u32 sm_version,
		    struct code *cubin)
{
	struct cache_key key = { 0 };
	bool exact = false;
	gpu_status status;
	char option[32];
	size_t size;
	void *bytes;

	for (unsigned int i = 0; i < count; i++)
		exact = exact || needs_exact_target(&inputs[i], sm_version);
	snprintf(option, sizeof(option), "-arch=sm_%u%s", sm_version, exact ? "a" : "");
	cache_key_add(&key, "nvJitLink", strlen("nvJitLink"));
	cache_key_add(&key, option, strlen(option));
	for (unsigned int i = 0; i < count; i++)
		cache_key_add(&key, inputs[i].bytes, inputs[i].size);

	cubin->kind = CODE_CUBIN;
	bytes = cache_get(&key, &size);
	if (bytes) {
		code_replace(cubin, bytes, size);
		return GPU_OK;
	}
	status = compile(option, inputs, count, cubin);
	if (!status)
		cache_put(&key, cubin->bytes, cubin->size);
	return status;
}
