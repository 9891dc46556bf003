/* SPDX-License-Identifier: MIT */
/*
 * heddle-clc, the OpenCL C compiler. It answers one request at a time (../parts.h):
 *
 *	source.c, spirv.c	an input becomes unoptimised LLVM IR, which is what objects hold
 *	library.c		the builtins that it calls are linked in
 *	lower.c			it is inlined, printf() is lowered (printf.c), and it is optimised
 *	abi.c			kernels are described (describe.c) and get their real parameters
 *	lower.c			LLVM makes PTX
 *
 * All that a request allocates belongs to its job. Whatever fails says why in the job's log.
 */
#ifndef LIBGPU_OPENCL_COMPILER_COMPILER_H
#define LIBGPU_OPENCL_COMPILER_COMPILER_H

#include <llvm-c/Core.h>
#include <obstack.h>
#include <stdlib.h>

#include "libgpu/opencl/binary.h"
#include "libgpu/opencl/parts.h"

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

/* What objects are made for. */
#define FRONT_TRIPLE "nvptx64-nvidia-nvcl"
#define DATA_LAYOUT "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"

enum address_space {
	SPACE_GENERIC = 0, /* private pointers are in it too */
	SPACE_GLOBAL = 1,
	SPACE_SHARED = 3,
	SPACE_CONSTANT = 4,
};

/* As a kernel's metadata numbers them, and SPIR-V's translator its pointers. */
enum language_space {
	LANGUAGE_PRIVATE,
	LANGUAGE_GLOBAL,
	LANGUAGE_CONSTANT,
	LANGUAGE_LOCAL,
	LANGUAGE_GENERIC,
};

#define UNIFORM "uniform-work-group-size" /* an attribute of kernels */

enum option_flags {
	OPTION_NONE = 0,
	OPTION_NO_OPTIMISING = 1 << 0,
	OPTION_RELAXED_MATH = 1 << 1,
	OPTION_EXACT_DIVISION = 1 << 2,
	OPTION_UNIFORM = 1 << 3,
	OPTION_VERSION_3 = 1 << 4,
	OPTION_LIBRARY = 1 << 5,
	OPTION_LINK_OPTIONS = 1 << 6,
	OPTION_FLUSH = 1 << 7,
};

struct job {
	struct parts request;
	enum part_kind action;
	FILE *reply, *log;
	struct obstack memory;
	struct obstack arguments; /* for clang: a growing array of strings */
	enum option_flags flags;
	bool failed;
	void *noted_files; /* a tsearch() tree */
	LLVMContextRef context;
	LLVMBuilderRef builder;
	LLVMModuleRef module;
};

/* The parts of a binary as they grow. Strings are offsets in @strings until it is written. */
struct description {
	struct obstack kernels, args, strings;
	u64 variables_size;
};

/* job.c */

void job_start(struct job *job, FILE *log);
void job_end(struct job *job);
void *job_alloc(struct job *job, size_t size);
/* End the object that is growing in job->memory. */
void *job_finish(struct job *job);
__printf(2, 3) char *job_print(struct job *job, const char *format, ...);
/* Returns false. */
__printf(2, 3) bool job_error(struct job *job, const char *format, ...);
/* Do what job->request asks, and add all but the log to job->reply. */
void job_run(struct job *job);

/* The steps */

bool options_parse(struct job *job, const char *text);
LLVMModuleRef source_compile(struct job *job, const struct part *source);
LLVMModuleRef spirv_translate(struct job *job, const struct part *spirv);
/* Make the library from one file of bitcode. This is a step of Heddle's own build. */
bool library_write(struct job *job, const char *path, FILE *to);
bool library_link(struct job *job);
void printf_lower(struct job *job);
/* Returns the PTX, or NULL. */
LLVMMemoryBufferRef lower(struct job *job, struct description *description);
void abi_prepare(struct job *job);
/* Mark for inlining the functions whose calls LLVM would get wrong. Returns whether there are any.
 */
bool abi_avoid_calls(struct job *job);
void abi_finish(struct job *job, struct description *description);

void description_start(struct description *description);
void description_end(struct description *description);
u64 describe_param_size(struct job *job, LLVMValueRef function, unsigned int index);
/* What is returned may be changed until the next call. */
struct binary_kernel *describe_kernel(struct job *job, struct description *description,
				      LLVMValueRef function);
void description_reply(struct job *job, struct description *description, u32 type, const void *code,
		       size_t size);

/* ir.c */

#define for_each_function(function, module)                                         \
	for (LLVMValueRef function = LLVMGetFirstFunction(module), function##_next; \
	     function && (function##_next = LLVMGetNextFunction(function), true);   \
	     function = function##_next)
#define for_each_variable(variable, module)                                       \
	for (LLVMValueRef variable = LLVMGetFirstGlobal(module), variable##_next; \
	     variable && (variable##_next = LLVMGetNextGlobal(variable), true);   \
	     variable = variable##_next)
/* The body may erase the call. @callee may be NULL. */
#define for_each_call(call, callee) \
	for (LLVMValueRef call, *call##_all = ir_calls(job, callee); (call = *call##_all++);)

#define FUNCTION_ITSELF LLVMAttributeFunctionIndex

const char *ir_name(LLVMValueRef value);
void ir_rename(LLVMValueRef value, const char *name);
bool ir_is_kernel(LLVMValueRef function);
/* A list that ends in NULL. */
LLVMValueRef *ir_calls(struct job *job, LLVMValueRef callee);
/* @visit gets each instruction, and may erase it. */
void ir_visit(struct job *job, LLVMValueRef function, void (*visit)(struct job *, LLVMValueRef));
LLVMValueRef ir_caller(LLVMValueRef instruction);
void ir_replace(LLVMValueRef instruction, LLVMValueRef value);
/* Makes the builder add code in front of @instruction, and returns it. */
LLVMBuilderRef ir_before(struct job *job, LLVMValueRef instruction);
LLVMValueRef ir_declare(struct job *job, const char *name, LLVMTypeRef result, LLVMTypeRef *params,
			unsigned int count);
LLVMValueRef ir_call(struct job *job, LLVMValueRef function, LLVMValueRef *args);
LLVMValueRef ir_u32(struct job *job, u32 value);

unsigned int ir_attribute(const char *name);
void ir_add_attribute(struct job *job, LLVMValueRef function, unsigned int place, const char *name);
void ir_always_inline(struct job *job, LLVMValueRef function);
/* Give the string attribute @mark to all that call @callee, directly or not. It may be NULL. */
void ir_mark_callers(struct job *job, LLVMValueRef callee, const char *mark);
bool ir_is_marked(LLVMValueRef function, const char *mark);
/* The operands of a function's metadata, or NULL. */
LLVMValueRef *ir_metadata(struct job *job, LLVMValueRef function, const char *kind);

/* With @lazily, bodies are read as they are linked, and @bytes must last until then. */
LLVMModuleRef ir_read(struct job *job, const void *bytes, size_t size, bool lazily);
/* Replace each string of @edits, which ends in NULL, with the next one. */
char *ir_edit_text(struct job *job, const char *text, const char *const *edits);
/* Types cannot be changed in place, so this edits @module as text. It consumes it, and may fail. */
LLVMModuleRef ir_edit(struct job *job, LLVMModuleRef module, const char *const *edits);

#endif
