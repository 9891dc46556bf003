// SPDX-License-Identifier: MIT
/* Kernel objects and their arguments. */
#include "libgpu/opencl/kernel.h"

#include "libgpu/opencl/image.h"

static void destroy(struct object *object)
{
	cl_kernel kernel = (cl_kernel)object;

	program_detach(kernel->program);
	free(kernel);
}

/* One block holds all of it. The caller has attached to the program for it. */
static cl_kernel create(cl_program program, struct entry *entry)
{
	u32 members = program->context->member_count, count = entry->info->arg_count;
	cl_kernel kernel =
		calloc(1, sizeof(*kernel) + members * sizeof(struct instance) +
				  count * (sizeof(struct argument) + sizeof(struct use)) +
				  entry->info->params_size);

	if (!kernel) {
		program_detach(program);
		return NULL;
	}
	object_init(&kernel->object, OBJECT_KERNEL, destroy);
	kernel->program = program;
	kernel->entry = entry;
	kernel->arg_count = kernel->unset_count = count;
	kernel->arguments = (struct argument *)&kernel->instances[members];
	kernel->uses = (struct use *)&kernel->arguments[count];
	kernel->params = (char *)&kernel->uses[count];
	kernel->late_params = members > 1;
	for (u32 i = 0; i < count; i++)
		kernel->late_params |= entry->args[i].kind == ARG_IMAGE;
	return kernel;
}

/* For a program that something is attached to already. */
static cl_kernel create_another(cl_program program, struct entry *entry)
{
	struct entry *entries;
	cl_uint count;

	return program_attach(program, &entries, &count) ? NULL : create(program, entry);
}

/* One block of parameters serves all devices. */
static cl_int check_definition(cl_program program, struct entry *entry)
{
	for (cl_uint member = 0; member < program->context->member_count; member++) {
		const struct entry *other = program_entry(program, entry, member);

		if (!other || other == entry)
			continue;
		if (other->info->arg_count != entry->info->arg_count)
			return CL_INVALID_KERNEL_DEFINITION;
		for (u32 i = 0; i < entry->info->arg_count; i++)
			if (other->args[i].kind != entry->args[i].kind ||
			    other->args[i].size != entry->args[i].size ||
			    other->args[i].offset != entry->args[i].offset)
				return CL_INVALID_KERNEL_DEFINITION;
	}
	return CL_SUCCESS;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *errcode_ret)
{
	struct entry *entries;
	cl_uint count, i = 0;
	cl_kernel kernel;
	cl_int error;

	if (!object_is(program, OBJECT_PROGRAM))
		return created(NULL, CL_INVALID_PROGRAM, errcode_ret);
	error = name ? program_attach(program, &entries, &count) : CL_INVALID_VALUE;
	if (error)
		return created(NULL, error, errcode_ret);
	while (i < count && strcmp(entries[i].name, name) != 0)
		i++;
	error = i < count ? check_definition(program, &entries[i]) : CL_INVALID_KERNEL_NAME;
	if (error) {
		program_detach(program);
		return created(NULL, error, errcode_ret);
	}
	kernel = create(program, &entries[i]);
	return created(kernel, kernel ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, errcode_ret);
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels,
				cl_uint *count_ret)
{
	struct entry *entries;
	cl_uint count, made = 0;
	cl_int error;

	if (!object_is(program, OBJECT_PROGRAM))
		return CL_INVALID_PROGRAM;
	error = program_attach(program, &entries, &count);
	if (error)
		return error;
	for (cl_uint i = 0; i < count && !error; i++) {
		if (check_definition(program, &entries[i]))
			continue;
		if (kernels && made == room) {
			error = CL_INVALID_VALUE;
		} else if (kernels) {
			kernels[made] = create_another(program, &entries[i]);
			error = kernels[made] ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
		}
		made += !error;
	}
	while (error && made)
		clReleaseKernel(kernels[--made]);
	if (count_ret && !error)
		*count_ret = made;
	program_detach(program);
	return error;
}

cl_kernel clCloneKernel(cl_kernel source, cl_int *errcode_ret)
{
	cl_kernel kernel;

	if (!object_is(source, OBJECT_KERNEL))
		return created(NULL, CL_INVALID_KERNEL, errcode_ret);
	kernel = create_another(source->program, source->entry);
	if (!kernel)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	kernel->unset_count = source->unset_count;
	kernel->local_size = source->local_size;
	kernel->dynamic_shared = source->dynamic_shared;
	memcpy(kernel->arguments, source->arguments, source->arg_count * sizeof(struct argument));
	memcpy(kernel->uses, source->uses, source->arg_count * sizeof(struct use));
	memcpy(kernel->params, source->params, source->entry->info->params_size);
	return created(kernel, CL_SUCCESS, errcode_ret);
}

cl_int clRetainKernel(cl_kernel kernel)
{
	return object_retain(kernel, OBJECT_KERNEL, CL_INVALID_KERNEL);
}

cl_int clReleaseKernel(cl_kernel kernel)
{
	return object_release(kernel, OBJECT_KERNEL, CL_INVALID_KERNEL);
}

static void set_word(cl_kernel kernel, cl_uint index, u64 word)
{
	memcpy(kernel->params + kernel->entry->args[index].offset, &word, sizeof(word));
}

static cl_int set_buffer(cl_kernel kernel, cl_uint index, const void *value)
{
	const struct binary_arg *arg = &kernel->entry->args[index];
	cl_mem buffer = NULL;
	bool writes;

	if (value)
		memcpy(&buffer, value, sizeof(buffer));
	if (!buffer) {
		kernel->uses[index].mem = NULL;
		set_word(kernel, index, 0);
		return CL_SUCCESS;
	}
	if (!mem_is_buffer(buffer) || buffer->context != kernel->program->context)
		return CL_INVALID_MEM_OBJECT;
	writes = arg->kind == ARG_GLOBAL && !(buffer->flags & CL_MEM_READ_ONLY);
	kernel->uses[index] =
		(struct use){ buffer, 0, buffer->size, ACCESS_READ | (writes ? ACCESS_WRITE : 0) };
	set_word(kernel, index, (u64)buffer_address_on(buffer, 0));
	return CL_SUCCESS;
}

/* Each is aligned for any type that fits in it. */
static void lay_out_locals(cl_kernel kernel)
{
	size_t end = 0, sum = 0;

	for (u32 i = 0; i < kernel->arg_count; i++) {
		size_t size = min_u64(kernel->arguments[i].local_size, UINT32_MAX);

		if (!size)
			continue;
		end = align_up(
			end, min_u64(UINT64_C(1) << (63 - __builtin_clzll(size)), LOCAL_ALIGNMENT));
		set_word(kernel, i, end);
		end += size;
		sum += size;
	}
	kernel->local_size = sum;
	kernel->dynamic_shared = end;
}

static cl_int set_local(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
	if (value || !size)
		return value ? CL_INVALID_ARG_VALUE : CL_INVALID_ARG_SIZE;
	if (kernel->arguments[index].local_size != size) {
		kernel->arguments[index].local_size = size;
		lay_out_locals(kernel);
	}
	return CL_SUCCESS;
}

static cl_int set(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
	const struct binary_arg *arg = &kernel->entry->args[index];

	if (arg->kind == ARG_LOCAL)
		return set_local(kernel, index, size, value);
	if (size != arg->size)
		return CL_INVALID_ARG_SIZE;
	if (arg->kind == ARG_GLOBAL || arg->kind == ARG_CONSTANT)
		return set_buffer(kernel, index, value);
	if (!value)
		return arg->kind == ARG_SAMPLER ? CL_INVALID_SAMPLER : CL_INVALID_ARG_VALUE;
	if (arg->kind == ARG_IMAGE)
		return image_use(kernel->program->context, *(const cl_mem *)value,
				 arg->access_qualifier, &kernel->uses[index]);
	if (arg->kind == ARG_SAMPLER)
		return sampler_put(kernel->program->context, *(const cl_sampler *)value,
				   kernel->params + arg->offset);
	memcpy(kernel->params + arg->offset, value, size);
	return CL_SUCCESS;
}

static cl_int check_index(cl_kernel kernel, cl_uint index)
{
	if (!object_is(kernel, OBJECT_KERNEL))
		return CL_INVALID_KERNEL;
	return index < kernel->arg_count ? CL_SUCCESS : CL_INVALID_ARG_INDEX;
}

static cl_int mark_set(cl_kernel kernel, cl_uint index)
{
	kernel->unset_count -= !kernel->arguments[index].is_set;
	kernel->arguments[index].is_set = true;
	return CL_SUCCESS;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
	return check_index(kernel, index)	       ?:
		       set(kernel, index, size, value) ?:
							 mark_set(kernel, index);
}

cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *pointer)
{
	cl_int error = check_index(kernel, index);

	if (error)
		return error;
	if (kernel->entry->args[index].kind != ARG_GLOBAL &&
	    kernel->entry->args[index].kind != ARG_CONSTANT)
		return CL_INVALID_ARG_VALUE;
	kernel->uses[index].mem = NULL;
	set_word(kernel, index, (u64)pointer);
	return mark_set(kernel, index);
}

/* Kernels reach all of their context's SVM, so there is nothing to keep. */
cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size,
			   const void *value)
{
	if (!object_is(kernel, OBJECT_KERNEL))
		return CL_INVALID_KERNEL;
	if (name == CL_KERNEL_EXEC_INFO_SVM_PTRS)
		return size % sizeof(void *) || (size && !value) ? CL_INVALID_VALUE : CL_SUCCESS;
	if (name != CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM || size != sizeof(cl_bool) || !value)
		return CL_INVALID_VALUE;
	return *(const cl_bool *)value ? CL_INVALID_OPERATION : CL_SUCCESS;
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room,
			  void *value, size_t *size)
{
	struct query query = { room, value, size };
	cl_int error = check_index(kernel, index);
	const struct binary_arg *arg;

	if (error)
		return error;
	if (!(kernel->entry->info->flags & KERNEL_ARG_INFO))
		return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
	arg = &kernel->entry->args[index];
	switch (name) {
	case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
		return ANSWER(query, cl_kernel_arg_address_qualifier, arg->address_qualifier);
	case CL_KERNEL_ARG_ACCESS_QUALIFIER:
		return ANSWER(query, cl_kernel_arg_access_qualifier, arg->access_qualifier);
	case CL_KERNEL_ARG_TYPE_QUALIFIER:
		return ANSWER(query, cl_kernel_arg_type_qualifier, arg->type_qualifier);
	case CL_KERNEL_ARG_TYPE_NAME:
		return answer_string(query, binary_at(kernel->entry->binary, arg->type_name));
	case CL_KERNEL_ARG_NAME:
		return answer_string(query, binary_at(kernel->entry->binary, arg->name));
	default:
		return CL_INVALID_VALUE;
	}
}
