// SPDX-License-Identifier: MIT
/*
 * SPIR-V to LLVM IR. Khronos's translator gives what clang would for the SPIR target, with calls of
 * OpenCL C's builtins. It belongs to an older LLVM, so it runs as a program. The rest of this file
 * moves its result to the address spaces of the front end: see frontend.h.
 */
#include <errno.h>
#include <llvm-c/Analysis.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libgpu/opencl/compiler/compiler.h"
#include "libgpu/util/io.h"

#define TRANSLATOR "llvm-spirv-15"
#define SAME_POINTER "__heddle_same_pointer"

static void *read_back(struct job *job, int file, size_t *size)
{
	return read_file(job_print(job, "/proc/self/fd/%d", file), size);
}

/* @files become its standard input, output and error. */
static bool run_translator(struct job *job, const int files[3])
{
	char *arguments[] = { TRANSLATOR,
			      "-r",
			      "--spirv-target-env=CL2.0",
			      "--spirv-gen-kernel-arg-name-md",
			      "-o=-",
			      "/proc/self/fd/0",
			      nullptr };
	posix_spawn_file_actions_t actions;
	char *message;
	size_t size;
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3; i++)
		posix_spawn_file_actions_adddup2(&actions, files[i], i);
	errno = posix_spawnp(&pid, TRANSLATOR, &actions, nullptr, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (errno || waitpid(pid, &status, 0) < 0)
		return job_error(job, "cannot run " TRANSLATOR ", which SPIR-V needs: %m");
	if (!status)
		return true;
	message = read_back(job, files[2], &size);
	job_error(job, "the SPIR-V is not valid, or needs what is not supported: %.*s",
		  message ? (int)min_u64(size, KiB) : 0, message ?: "");
	free(message);
	return false;
}

static LLVMModuleRef translate(struct job *job, const struct part *spirv)
{
	LLVMModuleRef module = nullptr;
	void *bitcode = nullptr;
	int files[3];
	size_t size;

	for (int i = 0; i < 3; i++)
		files[i] = memfd_create("spirv", MFD_CLOEXEC);
	if (files[2] < 0 || !write_all(files[0], spirv->bytes, spirv->size)) {
		job_error(job, "cannot hold the SPIR-V: %m");
	} else if (run_translator(job, files)) {
		bitcode = read_back(job, files[1], &size);
		if (!bitcode)
			job_error(job, "cannot read what " TRANSLATOR " wrote: %m");
	}
	if (bitcode)
		module = ir_read(job, bitcode, size, false);
	free(bitcode);
	for (int i = 0; i < 3; i++)
		close(files[i]);
	return module;
}

static bool is_private(LLVMValueRef pointer)
{
	return LLVMGetPointerAddressSpace(LLVMTypeOf(pointer)) == LANGUAGE_PRIVATE;
}

/* Private and generic become one space, in which no cast is valid. Calls stand in meanwhile. */
static void hide_cast(struct job *job, LLVMValueRef cast)
{
	LLVMModuleRef module = LLVMGetGlobalParent(ir_caller(cast));
	LLVMValueRef from = LLVMIsAAddrSpaceCastInst(cast) ? LLVMGetOperand(cast, 0) : nullptr;
	LLVMValueRef function;
	LLVMTypeRef param;
	const char *name;

	if (!from || (!is_private(from) && !is_private(cast)))
		return;
	param = LLVMTypeOf(from);
	name = is_private(from) ? SAME_POINTER ".from" : SAME_POINTER ".to";
	function = LLVMGetNamedFunction(module, name);
	if (!function)
		function = LLVMAddFunction(module, name,
					   LLVMFunctionType(LLVMTypeOf(cast), &param, 1, false));
	ir_before(job, cast);
	ir_replace(cast, ir_call(job, function, &from));
}

static void drop_casts(struct job *job, LLVMValueRef function)
{
	for_each_call(call, function)
		ir_replace(call, LLVMGetOperand(call, 0));
	LLVMDeleteFunction(function);
}

/* Two overloads may become one. */
static void rename_builtin(struct job *job, LLVMModuleRef module, LLVMValueRef function)
{
	static const char *const edits[] = { "U3AS2", "U3AS1", "U3AS4", "", nullptr };
	const char *name = ir_edit_text(job, ir_name(function), edits);
	LLVMValueRef other = LLVMGetNamedFunction(module, name);

	if (!other) {
		ir_rename(function, name);
	} else if (other != function) {
		LLVMReplaceAllUsesWith(function, other);
		LLVMDeleteFunction(function);
	}
}

static bool verify(struct job *job, LLVMModuleRef module)
{
	char *message;
	bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);

	if (broken)
		job_error(job, "the SPIR-V is not valid: %s", message);
	LLVMDisposeMessage(message);
	return !broken;
}

LLVMModuleRef spirv_translate(struct job *job, const struct part *spirv)
{
	/* clang-format off */
	static const char *const edits[] = {
		"addrspacecast (ptr null to ptr addrspace(4))", "null",
		"addrspacecast (ptr addrspace(4) null to ptr)", "null",
		" addrspace(2)", " addrspace(1)",
		" addrspace(4)", "",
		" spir_func ", " ",
		nullptr,
	};
	/* clang-format on */
	LLVMModuleRef module = translate(job, spirv);

	if (!module)
		return nullptr;
	for_each_function(function, module)
		ir_visit(job, function, hide_cast);
	LLVMSetTarget(module, FRONT_TRIPLE);
	LLVMSetDataLayout(module, DATA_LAYOUT);
	module = ir_edit(job, module, edits);
	if (!module)
		return nullptr;
	for_each_function(function, module) {
		if (has_prefix(ir_name(function), SAME_POINTER)) {
			drop_casts(job, function);
		} else if (!LLVMGetIntrinsicID(function)) {
			/* As clang assumes: anything might reach a barrier. */
			ir_add_attribute(job, function, FUNCTION_ITSELF, "convergent");
			if (LLVMIsDeclaration(function))
				rename_builtin(job, module, function);
		}
	}
	return verify(job, module) ? module : nullptr;
}
