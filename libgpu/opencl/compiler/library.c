// SPDX-License-Identifier: MIT
/*
 * The builtins. There are some ten thousand, and even to skim one module of them all takes longer
 * than the rest of a small build. So they are stored in shards: small modules that each hold the
 * overloads of a few names, with all that those need. Everything in them is linkonce_odr, so the
 * linker takes only what is called, and takes it once.
 *
 * The file is a table of SHARDS + 1 offsets, and then the shards.
 */
#include <fcntl.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libgpu/opencl/compiler/compiler.h"
#include "libgpu/opencl/compiler/frontend.h"
#include "libgpu/util/diag.h"
#include "libgpu/util/hash.h"
#include "libgpu/util/install.h"
#include "libgpu/util/io.h"

#define LIBRARY_NAME "opencl-builtins"
#define HIDDEN "__heddle_static"
#define SHARDS 61

/* By the first letters of the name without its mangling, which related builtins share. */
static unsigned int shard_of(LLVMValueRef function)
{
	char *name = (char *)ir_name(function), stem[16];
	size_t length = has_prefix(name, "_Z") ? strtoul(name + 2, &name, 10) : strlen(name);

	snprintf(stem, sizeof(stem), "%.*s", (int)min_u64(length, sizeof(stem)), name);
	return hash_string(stem) % SHARDS;
}

static bool is_in_constant_space(LLVMValueRef value)
{
	LLVMTypeRef type = LLVMTypeOf(value);

	return LLVMGetTypeKind(type) == LLVMPointerTypeKind &&
	       LLVMGetPointerAddressSpace(type) == SPACE_CONSTANT;
}

static bool uses_constant_space(LLVMModuleRef module)
{
	for_each_variable(variable, module)
		if (is_in_constant_space(variable))
			return true;
	for_each_function(function, module) {
		for (LLVMValueRef p = LLVMGetFirstParam(function); p; p = LLVMGetNextParam(p))
			if (is_in_constant_space(p))
				return true;
		if (strstr(ir_name(function), "sampler"))
			return true;
	}
	return false;
}

/* What was static gets a name that no program can have. */
static void share(struct job *job, LLVMValueRef value, unsigned int index)
{
	LLVMLinkage linkage = LLVMGetLinkage(value);

	if (LLVMIsDeclaration(value))
		return;
	if (linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage)
		ir_rename(value, job_print(job, HIDDEN "%u", index));
	LLVMSetLinkage(value, LLVMLinkOnceODRLinkage);
}

/* All of the library, with no bodies read yet. */
static LLVMModuleRef skim(struct job *job, const void *bitcode, size_t size)
{
	LLVMModuleRef all = ir_read(job, bitcode, size, true);
	unsigned int count = 0;

	if (!all)
		return NULL;
	for_each_function(function, all)
		share(job, function, count++);
	for_each_variable(variable, all)
		share(job, variable, count++);
	return all;
}

static LLVMModuleRef make_shard(struct job *job, LLVMModuleRef all, unsigned int index)
{
	static const char *const to_global[] = { "addrspace(4)", "addrspace(1)", NULL };
	static const char *const attributes[] = { "target-cpu", "target-features", "frame-pointer",
						  "no-builtins" };
	LLVMModuleRef shard = LLVMModuleCreateWithNameInContext("", job->context);

	/* No program calls an overload for `constant`: see frontend.h. */
	for_each_function(function, all)
		if (!LLVMIsDeclaration(function) && shard_of(function) == index &&
		    !has_prefix(ir_name(function), HIDDEN) && !strstr(ir_name(function), "U3AS4"))
			LLVMAddFunction(shard, ir_name(function), LLVMGlobalGetValueType(function));
	if (LLVMLinkModules2(shard, all))
		return NULL;
	frontend_erase_metadata(shard, "llvm.ident");
	frontend_erase_metadata(shard, "llvm.module.flags");
	frontend_erase_metadata(shard, "opencl.ocl.version");
	for_each_function(function, shard)
		for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
			LLVMRemoveStringAttributeAtIndex(function, FUNCTION_ITSELF, attributes[i],
							 strlen(attributes[i]));
	return uses_constant_space(shard) ? ir_edit(job, shard, to_global) : shard;
}

bool library_write(struct job *job, const char *path, FILE *to)
{
	u32 offsets[SHARDS + 1] = { sizeof(offsets) };
	LLVMMemoryBufferRef shards[SHARDS];
	size_t size;
	void *bitcode = read_file(path, &size);

	if (!bitcode)
		return job_error(job, "cannot read %s: %m", path);
	for (unsigned int i = 0; i < SHARDS; i++) {
		LLVMModuleRef all = skim(job, bitcode, size);
		LLVMModuleRef shard = all ? make_shard(job, all, i) : NULL;

		if (!shard)
			return false;
		shards[i] = LLVMWriteBitcodeToMemoryBuffer(shard);
		offsets[i + 1] = offsets[i] + LLVMGetBufferSize(shards[i]);
		LLVMDisposeModule(shard);
	}
	fwrite(offsets, sizeof(offsets), 1, to);
	for (unsigned int i = 0; i < SHARDS; i++)
		fwrite(LLVMGetBufferStart(shards[i]), offsets[i + 1] - offsets[i], 1, to);
	return !ferror(to);
}

static const u32 *map_library(void)
{
	char path[PATH_MAX];
	struct stat status;
	u32 *offsets;
	int file;

	if (install_path(LIBRARY_NAME, path))
		return NULL;
	file = open(path, O_RDONLY | O_CLOEXEC);
	if (file < 0 || fstat(file, &status)) {
		diag_set("cannot open %s: %m", path);
		return NULL;
	}
	offsets = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	close(file);
	if (offsets != MAP_FAILED && offsets[SHARDS] == status.st_size)
		return offsets;
	diag_set("%s is damaged", path);
	return NULL;
}

bool library_link(struct job *job)
{
	static const u32 *offsets;
	u64 needed = 0;

	offsets = offsets ?: map_library();
	if (!offsets)
		return job_error(job, "%s", diag_get());
	for_each_function(function, job->module)
		if (LLVMIsDeclaration(function) && !LLVMGetIntrinsicID(function))
			needed |= UINT64_C(1) << shard_of(function);
	for (; needed; needed &= needed - 1) {
		const u32 *at = &offsets[__builtin_ctzll(needed)];
		LLVMModuleRef shard = ir_read(job, (char *)offsets + at[0], at[1] - at[0], true);

		if (!shard || LLVMLinkModules2(job->module, shard))
			return false;
	}
	return true;
}
