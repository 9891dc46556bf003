// SPDX-License-Identifier: MIT
/* One request, from its inputs to a binary. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>
#include <search.h>
#include <stdarg.h>

#include "libgpu/opencl/compiler/compiler.h"

/* A module flag, so that the option outlasts separate compiling. */
#define EXACT_DIVISION "heddle.exact_division"

static void diagnose(LLVMDiagnosticInfoRef info, void *job)
{
	char *text;

	if (LLVMGetDiagInfoSeverity(info) != LLVMDSError)
		return;
	text = LLVMGetDiagInfoDescription(info);
	job_error(job, "%s", text);
	LLVMDisposeMessage(text);
}

void job_start(struct job *job, FILE *log)
{
	*job = (struct job){ .log = log, .context = LLVMContextCreate() };
	obstack_init(&job->memory);
	obstack_init(&job->arguments);
	job->builder = LLVMCreateBuilderInContext(job->context);
	LLVMContextSetDiagnosticHandler(job->context, diagnose, job);
}

static void keep(__unused void *node)
{
}

void job_end(struct job *job)
{
	LLVMDisposeBuilder(job->builder);
	LLVMContextDispose(job->context);
	tdestroy(job->noted_files, keep);
	obstack_free(&job->arguments, NULL);
	obstack_free(&job->memory, NULL);
}

void *job_alloc(struct job *job, size_t size)
{
	obstack_blank(&job->memory, size);
	return memset(job_finish(job), 0, size);
}

void *job_finish(struct job *job)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): glibc's way to align */
	return obstack_finish(&job->memory);
}

char *job_print(struct job *job, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	obstack_vprintf(&job->memory, format, args);
	va_end(args);
	obstack_1grow(&job->memory, '\0');
	return job_finish(job);
}

bool job_error(struct job *job, const char *format, ...)
{
	va_list args;

	fputs("error: ", job->log);
	va_start(args, format);
	vfprintf(job->log, format, args);
	va_end(args);
	fputc('\n', job->log);
	job->failed = true;
	return false;
}

static void add_module(struct job *job, LLVMModuleRef module)
{
	if (!module || (job->module && LLVMLinkModules2(job->module, module)))
		job->failed = true;
	else if (!job->module)
		job->module = module;
}

static void read_inputs(struct job *job)
{
	for_each_part(part, job->request, PART_SOURCE)
		add_module(job, source_compile(job, part));
	for_each_part(part, job->request, PART_SPIRV)
		add_module(job, spirv_translate(job, part));
	for_each_part(part, job->request, PART_BITCODE)
		add_module(job, ir_read(job, part->bytes, part->size, false));
	if (job->failed)
		return;
	if (LLVMGetModuleFlag(job->module, EXACT_DIVISION, strlen(EXACT_DIVISION)))
		job->flags |= OPTION_EXACT_DIVISION;
	else if (job->flags & OPTION_EXACT_DIVISION)
		LLVMAddModuleFlag(job->module, LLVMModuleFlagBehaviorOverride, EXACT_DIVISION,
				  strlen(EXACT_DIVISION), LLVMValueAsMetadata(ir_u32(job, 1)));
}

static void make_binary(struct job *job)
{
	u32 type = job->action == PART_COMPILE ? CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT :
		   job->flags & OPTION_LIBRARY ? CL_PROGRAM_BINARY_TYPE_LIBRARY :
						 CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
	bool executable = type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
	struct description description;
	LLVMMemoryBufferRef code;

	description_start(&description);
	code = executable ? lower(job, &description) : LLVMWriteBitcodeToMemoryBuffer(job->module);
	/* A buffer has a NUL behind it. */
	if (!job->failed)
		description_reply(job, &description, type, LLVMGetBufferStart(code),
				  LLVMGetBufferSize(code) + executable);
	LLVMDisposeMemoryBuffer(code);
	description_end(&description);
}

void job_run(struct job *job)
{
	const struct part *first = (const struct part *)job->request.bytes;

	job->action = first->kind;
	if (!options_parse(job, first->bytes)) {
		part_add(job->reply, PART_BAD_OPTIONS, "", 0);
		return;
	}
	read_inputs(job);
	if (!job->failed)
		make_binary(job);
}
