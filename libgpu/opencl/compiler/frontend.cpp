// SPDX-License-Identifier: MIT
#include "libgpu/opencl/compiler/frontend.h"

#include <clang/Basic/TargetInfo.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Module.h>

using namespace clang;
namespace vfs = llvm::vfs;

namespace
{

struct RealFiles : vfs::ProxyFileSystem {
	frontend_job &job;

	RealFiles(frontend_job &owner) : ProxyFileSystem(vfs::getRealFileSystem()), job(owner)
	{
	}

	llvm::ErrorOr<vfs::Status> status(const Twine &path) override
	{
		job.note_file(job.data, path.str().c_str());
		return ProxyFileSystem::status(path);
	}

	llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &path) override
	{
		job.note_file(job.data, path.str().c_str());
		return ProxyFileSystem::openFileForRead(path);
	}
};

struct ClockWatcher : PPCallbacks {
	frontend_job &job;

	ClockWatcher(frontend_job &owner) : job(owner)
	{
	}

	void MacroExpands(const Token &token, const MacroDefinition &, SourceRange,
			  const MacroArgs *) override
	{
		StringRef name = token.getIdentifierInfo()->getName();

		job.reads_clock |=
			name == "__DATE__" || name == "__TIME__" || name == "__TIMESTAMP__";
	}
};

/* A buffer that is passed as `constant` is in global memory, so all such pointers must be. */
struct Spaces : TargetInfo {
	static void make_constant_global(TargetInfo &target)
	{
		static LangASMap map;

		memcpy(map, target.getAddressSpaceMap(), sizeof(map));
		map[unsigned(LangAS::opencl_constant)] = map[unsigned(LangAS::opencl_global)];
		target.*(&Spaces::AddrSpaceMap) = &map;
	}
};

struct Action : EmitLLVMOnlyAction {
	frontend_job &job;

	Action(frontend_job &owner) : EmitLLVMOnlyAction(llvm::unwrap(owner.context)), job(owner)
	{
	}

	bool BeginSourceFileAction(CompilerInstance &clang) override
	{
		Spaces::make_constant_global(clang.getTarget());
		clang.getPreprocessor().addPPCallbacks(std::make_unique<ClockWatcher>(job));
		return EmitLLVMOnlyAction::BeginSourceFileAction(clang);
	}
};

IntrusiveRefCntPtr<vfs::FileSystem> all_files(frontend_job &job)
{
	auto all = llvm::makeIntrusiveRefCnt<vfs::OverlayFileSystem>(new RealFiles(job));
	auto memory = llvm::makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();

	all->pushOverlay(memory);
	/* The real one may have been removed. */
	if (memory->getCurrentWorkingDirectory()->empty())
		memory->setCurrentWorkingDirectory("/");
	for (const virtual_file &file : ArrayRef(job.files, job.file_count))
		memory->addFile(file.name, 0,
				llvm::MemoryBuffer::getMemBuffer({ file.text, file.size }));
	return all;
}

} // namespace

LLVMModuleRef frontend_compile(frontend_job *job)
{
	std::string log;
	llvm::raw_string_ostream stream(log);
	CompilerInstance clang;
	Action action(*job);
	bool compiled;

	clang.createDiagnostics(new TextDiagnosticPrinter(stream, &clang.getDiagnosticOpts()));
	compiled = CompilerInvocation::CreateFromArgs(clang.getInvocation(),
						      { job->arguments, job->argument_count },
						      clang.getDiagnostics());
	if (compiled) {
		/* Again, now that the options say which warnings are wanted. */
		clang.createDiagnostics(
			new TextDiagnosticPrinter(stream, &clang.getDiagnosticOpts()));
		clang.setVerboseOutputStream(stream);
		clang.createFileManager(all_files(*job));
		compiled = clang.ExecuteAction(action);
	}
	fwrite(log.data(), 1, log.size(), job->log);
	return compiled ? llvm::wrap(action.takeModule().release()) : nullptr;
}

void frontend_erase_metadata(LLVMModuleRef module, const char *name)
{
	if (llvm::NamedMDNode *node = llvm::unwrap(module)->getNamedMetadata(name))
		node->eraseFromParent();
}
