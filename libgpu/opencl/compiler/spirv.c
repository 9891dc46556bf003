// SPDX-License-Identifier: MIT
#include "libgpu/opencl/compiler/compiler.h"

LLVMModuleRef spirv_translate(struct job *job, __unused const struct part *spirv)
{
	job_error(job, "SPIR-V is not supported");
	return NULL;
}
