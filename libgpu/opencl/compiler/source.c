// SPDX-License-Identifier: MIT
/* OpenCL C to LLVM IR. The source and its embedded headers seem to be in the working directory. */
#include <search.h>

#include "libgpu/opencl/compiler/compiler.h"
#include "libgpu/opencl/compiler/frontend.h"
#include "libgpu/opencl/language.h"

#define SOURCE_NAME "<source>"
#define BASE_HEADER_NAME "/<heddle>/opencl-c-base.h"

/* clang's types and macros. It declares a builtin function when it meets the name. */
static const char base_header[] = {
#embed BASE_HEADER suffix(, 0)
};

#define ENABLE(name) ",+" #name
#define DEFINE(name) "-D" #name,

static const char *const fixed_arguments[] = {
	"-triple",
	FRONT_TRIPLE,
	"-target-cpu",
	"sm_90",
	"-target-feature",
	"+ptx78",
	"-O2",
	"-disable-llvm-passes",
	"-disable-llvm-verifier",
	"-discard-value-names",
	"-fno-builtin",
	"-fgnuc-version=0",
	"-ferror-limit",
	"50",
	"-nostdsysteminc",
	"-nobuiltininc",
	"-I.",
	"-include",
	BASE_HEADER_NAME,
	"-fdeclare-opencl-builtins",
	"-cl-std=CL1.2",
	"-cl-kernel-arg-info",
	"-cl-ext=-all" LANGUAGE_EXTENSIONS(ENABLE) LANGUAGE_FEATURES(ENABLE),
	/* Headers that CUDA and OpenCL share tell them apart by it. */
	"-U__CUDA_ARCH__",
	"-D__OPENCL_VERSION__=300",
	"-D__IMAGE_SUPPORT__",
	"-DFP_FAST_FMAF",
	"-DFP_FAST_FMA",
	"-xcl",
	SOURCE_NAME,
};

/* clang defines only the features that it needs to know of. */
static const char *const version_3_arguments[] = { LANGUAGE_FEATURES(DEFINE) };

static void note_file(void *data, const char *path)
{
	struct job *job = data;
	size_t size = sizeof(struct file_state) + strlen(path);
	struct file_state *state = job_alloc(job, size + 1);

	memcpy(state->path, path, strlen(path) + 1);
	if (*(char **)tsearch(state->path, &job->noted_files, (__compar_fn_t)strcmp) != state->path)
		return;
	state->contents = file_contents(path);
	part_add(job->reply, PART_FILE, state, size);
}

/* clang skips a mark at the start. One that begins a later line is from files that were joined. */
static struct virtual_file make_file(struct job *job, const char *name, const struct part *part)
{
	char *text = job_alloc(job, part->size + 1);
	size_t size = 0;

	for (size_t i = 0; i < part->size; i++) {
		if (i && part->bytes[i - 1] == '\n' && has_prefix(part->bytes + i, BYTE_ORDER_MARK))
			i += strlen(BYTE_ORDER_MARK) - 1;
		else
			text[size++] = part->bytes[i];
	}
	return (struct virtual_file){ name, text, size };
}

static void list_files(struct job *job, const struct part *source, struct frontend_job *frontend)
{
	struct virtual_file *files;
	size_t count = 2;

	for_each_part(name, job->request, PART_HEADER_NAME)
		count++;
	frontend->files = files = job_alloc(job, count * sizeof(*files));
	frontend->file_count = count;
	*files++ = make_file(job, SOURCE_NAME, source);
	*files++ = (struct virtual_file){ BASE_HEADER_NAME, base_header, strlen(base_header) };
	for_each_part(name, job->request, PART_HEADER_NAME)
		*files++ = make_file(job, name->bytes, part_find(job->request, PART_HEADER, name));
}

static void list_arguments(struct job *job, struct frontend_job *frontend)
{
	obstack_grow(&job->memory, fixed_arguments, sizeof(fixed_arguments));
	if (job->flags & OPTION_VERSION_3)
		obstack_grow(&job->memory, version_3_arguments, sizeof(version_3_arguments));
	obstack_grow(&job->memory, obstack_base(&job->arguments),
		     obstack_object_size(&job->arguments));
	frontend->argument_count = obstack_object_size(&job->memory) / sizeof(char *);
	frontend->arguments = job_finish(job);
}

LLVMModuleRef source_compile(struct job *job, const struct part *source)
{
	struct frontend_job frontend = {
		.context = job->context, .log = job->log, .note_file = note_file, .data = job
	};
	LLVMModuleRef module;

	list_files(job, source, &frontend);
	list_arguments(job, &frontend);
	module = frontend_compile(&frontend);
	if (frontend.reads_clock)
		part_add(job->reply, PART_FLEETING, "", 0);
	if (!module)
		return NULL;
	frontend_erase_metadata(module, "nvvm.annotations");
	/* Programs count on `inline` alone to define a function, which in C99 it does not. */
	for_each_function(function, module)
		if (LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage)
			LLVMSetLinkage(function, LLVMInternalLinkage);
	return module;
}
