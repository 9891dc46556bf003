/* SPDX-License-Identifier: MIT */
/* clang has no C interface for making code, so this one is in C++. */
#ifndef LIBGPU_OPENCL_COMPILER_FRONTEND_H
#define LIBGPU_OPENCL_COMPILER_FRONTEND_H

#include <llvm-c/Core.h>
#include <stdio.h>

LLVM_C_EXTERN_C_BEGIN

/* It hides any real file of that name. A NUL follows its text. */
struct virtual_file {
	const char *name, *text;
	size_t size;
};

struct frontend_job {
	LLVMContextRef context;
	const char **arguments; /* those of clang -cc1 */
	size_t argument_count;
	const struct virtual_file *files; /* of two with one name, the first counts */
	size_t file_count;
	FILE *log;
	/* Called before each look at a real file, whether or not it exists. */
	void (*note_file)(void *data, const char *path);
	void *data;
	int reads_clock; /* a result: __DATE__ or the like was expanded */
};

/* Unoptimised code, in which `constant` is the global address space; or NULL. */
LLVMModuleRef frontend_compile(struct frontend_job *frontend);

/* LLVM's C interface lacks this too. */
void frontend_erase_metadata(LLVMModuleRef module, const char *name);

LLVM_C_EXTERN_C_END

#endif
