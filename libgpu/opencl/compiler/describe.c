// SPDX-License-Identifier: MIT
/* What a binary says of its kernels, from the metadata that clang and SPIR-V's translator give. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <llvm-c/Target.h>

#include "libgpu/opencl/compiler/compiler.h"

void description_start(struct description *description)
{
	*description = (struct description){};
	obstack_init(&description->kernels);
	obstack_init(&description->args);
	obstack_init(&description->strings);
}

void description_end(struct description *description)
{
	obstack_free(&description->kernels, NULL);
	obstack_free(&description->args, NULL);
	obstack_free(&description->strings, NULL);
}

static u32 add_string(struct description *description, const char *text)
{
	u32 offset = obstack_object_size(&description->strings);

	obstack_grow0(&description->strings, text, strlen(text));
	return offset;
}

static const char *text_of(struct job *job, LLVMValueRef *list, unsigned int index)
{
	unsigned int length = 0;
	const char *text = list ? LLVMGetMDString(list[index], &length) : NULL;

	return job_print(job, "%.*s", (int)length, text ?: "");
}

static void add_size(struct obstack *to, const char *name, LLVMValueRef *size)
{
	if (size)
		obstack_printf(to, " %s(%llu,%llu,%llu)", name, LLVMConstIntGetZExtValue(size[0]),
			       LLVMConstIntGetZExtValue(size[1]),
			       LLVMConstIntGetZExtValue(size[2]));
}

/* The hint is a value of the type, and whether it is signed. */
static void add_type_hint(struct obstack *to, LLVMValueRef *hint)
{
	static const char *const integers[] = { "char", "short", "int", "long" };
	LLVMTypeRef type = LLVMTypeOf(hint[0]);
	bool vector = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
	LLVMTypeRef element = vector ? LLVMGetElementType(type) : type;
	LLVMTypeKind kind = LLVMGetTypeKind(element);

	obstack_printf(to, " vec_type_hint(");
	if (kind == LLVMIntegerTypeKind)
		obstack_printf(to, "%s%s", LLVMIsNull(hint[1]) ? "u" : "",
			       integers[(__builtin_ctz(LLVMGetIntTypeWidth(element)) - 3) & 3]);
	else
		obstack_printf(to, kind == LLVMHalfTypeKind  ? "half" :
				   kind == LLVMFloatTypeKind ? "float" :
							       "double");
	if (vector)
		obstack_printf(to, "%u", LLVMGetVectorSize(type));
	obstack_printf(to, ")");
}

static void describe_attributes(struct job *job, struct description *description,
				struct binary_kernel *kernel, LLVMValueRef function)
{
	LLVMValueRef *required = ir_metadata(job, function, "reqd_work_group_size");
	LLVMValueRef *size_hint = ir_metadata(job, function, "work_group_size_hint");
	LLVMValueRef *type_hint = ir_metadata(job, function, "vec_type_hint");
	LLVMAttributeRef uniform =
		LLVMGetStringAttributeAtIndex(function, FUNCTION_ITSELF, UNIFORM, strlen(UNIFORM));
	char *text;

	add_size(&job->memory, "reqd_work_group_size", required);
	add_size(&job->memory, "work_group_size_hint", size_hint);
	if (type_hint)
		add_type_hint(&job->memory, type_hint);
	obstack_1grow(&job->memory, '\0');
	text = job_finish(job);
	kernel->attributes = add_string(description, text + !!*text);
	for (unsigned int i = 0; required && i < 3; i++)
		kernel->required_size[i] = LLVMConstIntGetZExtValue(required[i]);
	if (uniform && *LLVMGetStringAttributeValue(uniform, &(unsigned int){ 0 }) == 't')
		kernel->flags |= KERNEL_UNIFORM;
}

static void classify(struct binary_arg *arg, u64 space, const char *base_type, const char *access,
		     const char *qualifiers)
{
	static const u32 spaces[][2] = {
		[LANGUAGE_PRIVATE] = { ARG_VALUE, CL_KERNEL_ARG_ADDRESS_PRIVATE },
		[LANGUAGE_GLOBAL] = { ARG_GLOBAL, CL_KERNEL_ARG_ADDRESS_GLOBAL },
		[LANGUAGE_CONSTANT] = { ARG_CONSTANT, CL_KERNEL_ARG_ADDRESS_CONSTANT },
		[LANGUAGE_LOCAL] = { ARG_LOCAL, CL_KERNEL_ARG_ADDRESS_LOCAL },
	};

	arg->kind = spaces[space % ARRAY_SIZE(spaces)][0];
	arg->address_qualifier = spaces[space % ARRAY_SIZE(spaces)][1];
	arg->access_qualifier = !strcmp(access, "read_only")  ? CL_KERNEL_ARG_ACCESS_READ_ONLY :
				!strcmp(access, "write_only") ? CL_KERNEL_ARG_ACCESS_WRITE_ONLY :
				!strcmp(access, "read_write") ? CL_KERNEL_ARG_ACCESS_READ_WRITE :
								CL_KERNEL_ARG_ACCESS_NONE;
	arg->type_qualifier = (strstr(qualifiers, "const") ? CL_KERNEL_ARG_TYPE_CONST : 0) |
			      (strstr(qualifiers, "restrict") ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
			      (strstr(qualifiers, "volatile") ? CL_KERNEL_ARG_TYPE_VOLATILE : 0);
	if (arg->access_qualifier != CL_KERNEL_ARG_ACCESS_NONE && has_prefix(base_type, "image"))
		arg->kind = ARG_IMAGE;
	else if (!strcmp(base_type, "sampler_t"))
		arg->kind = ARG_SAMPLER;
}

u64 describe_param_size(struct job *job, LLVMValueRef function, unsigned int index)
{
	LLVMAttributeRef copied =
		LLVMGetEnumAttributeAtIndex(function, index + 1, ir_attribute("byval"));

	return LLVMABISizeOfType(LLVMGetModuleDataLayout(job->module),
				 copied ? LLVMGetTypeAttributeValue(copied) :
					  LLVMTypeOf(LLVMGetParam(function, index)));
}

static void describe_args(struct job *job, struct description *description,
			  struct binary_kernel *kernel, LLVMValueRef function)
{
	LLVMValueRef *spaces = ir_metadata(job, function, "kernel_arg_addr_space");
	LLVMValueRef *access = ir_metadata(job, function, "kernel_arg_access_qual");
	LLVMValueRef *types = ir_metadata(job, function, "kernel_arg_type");
	LLVMValueRef *base_types = ir_metadata(job, function, "kernel_arg_base_type");
	LLVMValueRef *qualifiers = ir_metadata(job, function, "kernel_arg_type_qual");
	LLVMValueRef *names = ir_metadata(job, function, "kernel_arg_name");
	u64 end = 0;

	kernel->first_arg = obstack_object_size(&description->args) / sizeof(struct binary_arg);
	kernel->arg_count = LLVMCountParams(function);
	kernel->flags |= names ? KERNEL_ARG_INFO : 0;
	for (unsigned int i = 0; i < kernel->arg_count; i++) {
		u64 size = describe_param_size(job, function, i);
		struct binary_arg arg = {
			.offset = align_up(end, size % 8 ? max_u64(size & -size, 1) : 8),
			.size = size,
			.name = add_string(description, text_of(job, names, i)),
			.type_name = add_string(description, text_of(job, types, i)),
		};

		classify(&arg, spaces ? LLVMConstIntGetZExtValue(spaces[i]) : 0,
			 text_of(job, base_types, i), text_of(job, access, i),
			 text_of(job, qualifiers, i));
		obstack_grow(&description->args, &arg, sizeof(arg));
		end = arg.offset + max_u64(size, 1);
	}
	kernel->params_size = end;
	if (end > MAX_PARAMS_SIZE)
		job_error(job, "the arguments of '%s' take %zu bytes, and the limit is %d",
			  ir_name(function), end, MAX_PARAMS_SIZE);
}

struct binary_kernel *describe_kernel(struct job *job, struct description *description,
				      LLVMValueRef function)
{
	struct binary_kernel kernel = { .name = add_string(description, ir_name(function)) };

	describe_attributes(job, description, &kernel, function);
	describe_args(job, description, &kernel, function);
	obstack_grow(&description->kernels, &kernel, sizeof(kernel));
	return (struct binary_kernel *)obstack_next_free(&description->kernels) - 1;
}

static u32 append(struct obstack *to, struct obstack *from)
{
	obstack_grow(to, obstack_base(from), obstack_object_size(from));
	return obstack_object_size(to);
}

void description_reply(struct job *job, struct description *description, u32 type, const void *code,
		       size_t size)
{
	struct binary header = {
		.magic = BINARY_MAGIC,
		.version = BINARY_VERSION,
		.type = type,
		.kernel_count = obstack_object_size(&description->kernels) / sizeof(*header.kernels),
		.arg_count = obstack_object_size(&description->args) / sizeof(struct binary_arg),
		.variables_size = description->variables_size,
	}, *binary;
	struct binary_arg *args;
	u32 strings, strings_end;

	obstack_grow(&job->memory, &header, sizeof(header));
	append(&job->memory, &description->kernels);
	strings = append(&job->memory, &description->args);
	strings_end = append(&job->memory, &description->strings);
	obstack_grow(&job->memory, code, size);
	binary = job_finish(job);
	binary->code = strings_end;
	binary->size = strings_end + size;
	for (u32 i = 0; i < binary->kernel_count; i++) {
		binary->kernels[i].name += strings;
		binary->kernels[i].attributes += strings;
	}
	args = (struct binary_arg *)binary_args(binary);
	for (u32 i = 0; i < binary->arg_count; i++) {
		args[i].name += strings;
		args[i].type_name += strings;
	}
	binary->checksum = binary_checksum(binary);
	part_add(job->reply, PART_BINARY, binary, binary->size);
}
