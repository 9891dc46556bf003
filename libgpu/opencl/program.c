// SPDX-License-Identifier: MIT
/* Program objects: making them, and asking about them. build.c builds them. */
#include "libgpu/opencl/build.h"
#include "libgpu/util/diag.h"

static void destroy(struct object *object)
{
	cl_program program = (cl_program)object;

	for (cl_uint i = 0; i < program->context->member_count; i++) {
		free(program->builds[i].options);
		free(program->builds[i].log);
		executable_put(program->builds[i].executable);
	}
	pthread_mutex_destroy(&program->lock);
	object_put(program->context);
	free(program->specialised);
	free(program->input);
	free(program);
}

bool program_has_member(cl_program program, int member)
{
	return member >= 0 && memchr(program->members, member, program->member_count);
}

cl_int check_devices(cl_context context, cl_uint count, const cl_device_id *devices)
{
	if (!count != !devices)
		return CL_INVALID_VALUE;
	for (cl_uint i = 0; i < count; i++)
		if (context_find(context, devices[i]) < 0)
			return CL_INVALID_DEVICE;
	return CL_SUCCESS;
}

cl_program program_new(cl_context context, cl_uint count, const cl_device_id *devices)
{
	cl_program program =
		calloc(1, sizeof(*program) + context->member_count * sizeof(struct build));

	if (!program)
		return NULL;
	object_init(&program->object, OBJECT_PROGRAM, destroy);
	program->context = object_get(context);
	pthread_mutex_init(&program->lock, NULL);
	for (cl_uint i = 0; i < context->member_count; i++)
		program->builds[i].status = CL_BUILD_NONE;
	for (cl_uint i = 0; i < (count ?: context->member_count); i++) {
		int member = count ? context_find(context, devices[i]) : (int)i;

		if (!program_has_member(program, member))
			program->members[program->member_count++] = member;
	}
	return program;
}

/* Takes @input, which may be NULL for want of memory. */
static cl_program with_input(cl_context context, int origin, char *input, size_t size,
			     cl_int *errcode_ret)
{
	cl_program program = input ? program_new(context, 0, NULL) : NULL;

	if (!program) {
		free(input);
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	}
	program->origin = origin;
	program->input = input;
	program->input_size = size;
	input[size] = '\0';
	return created(program, CL_SUCCESS, errcode_ret);
}

/* Lengths often count a final NUL. */
static size_t text_length(const char **strings, const size_t *lengths, cl_uint index)
{
	size_t length = lengths && lengths[index] ? lengths[index] : strlen(strings[index]);

	while (length && !strings[index][length - 1])
		length--;
	return length;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
				     const size_t *lengths, cl_int *errcode_ret)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);
	size_t size = 0;
	char *text;

	if (!object_is(context, OBJECT_CONTEXT))
		return created(NULL, CL_INVALID_CONTEXT, errcode_ret);
	if (!count || !strings)
		return created(NULL, CL_INVALID_VALUE, errcode_ret);
	for (cl_uint i = 0; i < count; i++) {
		if (!strings[i])
			return created(NULL, CL_INVALID_VALUE, errcode_ret);
		size += text_length(strings, lengths, i);
	}
	text = malloc(size + 1);
	size = 0;
	for (cl_uint i = 0; text && i < count; i++) {
		size_t length = text_length(strings, lengths, i);
		/* Each string may be a file, and only here is it known where one begins. */
		size_t skip = i && length >= mark && !memcmp(strings[i], BYTE_ORDER_MARK, mark) ?
				      mark :
				      0;

		memcpy(text + size, strings[i] + skip, length - skip);
		size += length - skip;
	}
	return with_input(context, FROM_SOURCE, text, size, errcode_ret);
}

cl_program clCreateProgramWithIL(cl_context context, const void *il, size_t length,
				 cl_int *errcode_ret)
{
	char *copy;

	if (!object_is(context, OBJECT_CONTEXT))
		return created(NULL, CL_INVALID_CONTEXT, errcode_ret);
	if (!il || !length)
		return created(NULL, CL_INVALID_VALUE, errcode_ret);
	copy = malloc(length + 1);
	if (copy && !spirv_is_whole(memcpy(copy, il, length), length)) {
		free(copy);
		return created(NULL, CL_INVALID_VALUE, errcode_ret);
	}
	return with_input(context, FROM_IL, copy, length, errcode_ret);
}

static cl_int set_binary(cl_program program, cl_device_id device, const void *bytes, size_t size)
{
	cl_context context = program->context;
	struct build *build = &program->builds[context_find(context, device)];
	cl_int error;

	if (!bytes || !size)
		return CL_INVALID_VALUE;
	executable_put(build->executable);
	build->executable = NULL;
	error = executable_create(bytes, size, &build->executable);
	if (error && context->notify)
		context->notify(diag_get(), NULL, 0, context->notify_data);
	return error;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
				     const size_t *lengths, const unsigned char **binaries,
				     cl_int *statuses, cl_int *errcode_ret)
{
	cl_program program;
	cl_int error;

	if (!object_is(context, OBJECT_CONTEXT))
		return created(NULL, CL_INVALID_CONTEXT, errcode_ret);
	error = check_devices(context, count, devices);
	if (error || !count || !lengths || !binaries)
		return created(NULL, error ?: CL_INVALID_VALUE, errcode_ret);
	program = program_new(context, count, devices);
	if (!program)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	program->origin = FROM_BINARY;
	for (cl_uint i = 0; i < count; i++) {
		cl_int status = set_binary(program, devices[i], binaries[i], lengths[i]);

		if (statuses)
			statuses[i] = status;
		error = error ?: status;
	}
	if (error)
		clReleaseProgram(program);
	return created(program, error, errcode_ret);
}

/* Devices have no built-in kernels, so no name is right. */
cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count,
					     const cl_device_id *devices,
					     __unused const char *names, cl_int *errcode_ret)
{
	if (!object_is(context, OBJECT_CONTEXT))
		return created(NULL, CL_INVALID_CONTEXT, errcode_ret);
	return created(NULL, check_devices(context, count, devices) ?: CL_INVALID_VALUE,
		       errcode_ret);
}

cl_int clRetainProgram(cl_program program)
{
	return object_retain(program, OBJECT_PROGRAM, CL_INVALID_PROGRAM);
}

cl_int clReleaseProgram(cl_program program)
{
	return object_release(program, OBJECT_PROGRAM, CL_INVALID_PROGRAM);
}

/* It is for programs with destructors, which devices need not support. */
cl_int clSetProgramReleaseCallback(cl_program program,
				   __unused void (*notify)(cl_program program, void *data),
				   __unused void *data)
{
	return object_is(program, OBJECT_PROGRAM) ? CL_INVALID_OPERATION : CL_INVALID_PROGRAM;
}

cl_int clSetProgramSpecializationConstant(cl_program program, cl_uint id, size_t size,
					  const void *value)
{
	cl_int error = CL_OUT_OF_HOST_MEMORY;

	if (!object_is(program, OBJECT_PROGRAM) || program->origin != FROM_IL)
		return CL_INVALID_PROGRAM;
	pthread_mutex_lock(&program->lock);
	if (!program->specialised)
		program->specialised = duplicate(program->input, program->input_size);
	if (program->specialised)
		error = spirv_specialise(program->specialised, program->input_size, id, value,
					 size);
	pthread_mutex_unlock(&program->lock);
	return error;
}

static struct executable *runnable(const struct build *build)
{
	bool can_run = build->status == CL_BUILD_SUCCESS &&
		       build->executable->binary->type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;

	return can_run ? build->executable : NULL;
}

static struct executable *first_runnable_locked(cl_program program)
{
	struct executable *executable = NULL;

	for (cl_uint i = 0; i < program->member_count && !executable; i++)
		executable = runnable(&program->builds[program->members[i]]);
	return executable;
}

cl_int program_attach(cl_program program, struct entry **entries, cl_uint *count)
{
	struct executable *executable;

	pthread_mutex_lock(&program->lock);
	executable = program->building ? NULL : first_runnable_locked(program);
	program->attached += !!executable;
	pthread_mutex_unlock(&program->lock);
	if (!executable)
		return CL_INVALID_PROGRAM_EXECUTABLE;
	object_get(program);
	*entries = executable->entries;
	*count = executable->binary->kernel_count;
	return CL_SUCCESS;
}

void program_detach(cl_program program)
{
	pthread_mutex_lock(&program->lock);
	program->attached--;
	pthread_mutex_unlock(&program->lock);
	object_put(program);
}

struct entry *program_entry(cl_program program, struct entry *entry, unsigned int member)
{
	struct executable *executable = runnable(&program->builds[member]);

	if (executable == entry->executable)
		return entry;
	for (u32 i = 0; executable && i < executable->binary->kernel_count; i++) {
		struct entry *other = &executable->entries[i];

		if (!strcmp(other->name, entry->name))
			return other;
	}
	return NULL;
}

static cl_int answer_kernel_names(struct query query, const struct executable *executable)
{
	char *text = calloc(1, executable->binary->size), *end = text;
	cl_int error;

	if (!text)
		return CL_OUT_OF_HOST_MEMORY;
	for (u32 i = 0; i < executable->binary->kernel_count; i++) {
		size_t room = text + executable->binary->size - end;

		end += min_u64(
			snprintf(end, room, "%s%s", i ? ";" : "", executable->entries[i].name),
			room - 1);
	}
	error = answer_string(query, text);
	free(text);
	return error;
}

/* The caller's array is an input: it says where each binary goes. */
static cl_int answer_binaries_locked(struct query query, cl_program program)
{
	size_t size = program->member_count * sizeof(void *);
	void **places = query.value;

	if (places && query.room < size)
		return CL_INVALID_VALUE;
	for (cl_uint i = 0; places && i < program->member_count; i++) {
		const struct executable *executable =
			program->builds[program->members[i]].executable;

		if (places[i] && executable)
			memcpy(places[i], executable->binary, executable->binary->size);
	}
	return answer((struct query){ .size = query.size }, NULL, size);
}

static cl_int program_info_locked(cl_program program, cl_program_info name, struct query query)
{
	const struct executable *executable = first_runnable_locked(program);
	cl_uint count = program->member_count;
	cl_device_id devices[MAX_DEVICES];
	size_t sizes[MAX_DEVICES];

	for (cl_uint i = 0; i < count; i++) {
		const struct executable *own = program->builds[program->members[i]].executable;

		devices[i] = program->context->members[program->members[i]].device;
		sizes[i] = own ? own->binary->size : 0;
	}
	switch (name) {
	case CL_PROGRAM_REFERENCE_COUNT:
		return ANSWER(query, cl_uint, object_references(program));
	case CL_PROGRAM_CONTEXT:
		return ANSWER(query, cl_context, program->context);
	case CL_PROGRAM_NUM_DEVICES:
		return ANSWER(query, cl_uint, count);
	case CL_PROGRAM_DEVICES:
		return answer(query, devices, count * sizeof(*devices));
	case CL_PROGRAM_SOURCE:
		if (program->origin != FROM_SOURCE)
			return answer_string(query, "");
		return answer(query, program->input, program->input_size + 1);
	case CL_PROGRAM_IL:
		return answer(query, program->input,
			      program->origin == FROM_IL ? program->input_size : 0);
	case CL_PROGRAM_BINARY_SIZES:
		return answer(query, sizes, count * sizeof(*sizes));
	case CL_PROGRAM_BINARIES:
		return answer_binaries_locked(query, program);
	case CL_PROGRAM_NUM_KERNELS:
		return executable ? ANSWER(query, size_t, executable->binary->kernel_count) :
				    CL_INVALID_PROGRAM_EXECUTABLE;
	case CL_PROGRAM_KERNEL_NAMES:
		return executable ? answer_kernel_names(query, executable) :
				    CL_INVALID_PROGRAM_EXECUTABLE;
	case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
	case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
		return executable ? ANSWER(query, cl_bool, CL_FALSE) :
				    CL_INVALID_PROGRAM_EXECUTABLE;
	default:
		return CL_INVALID_VALUE;
	}
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t room, void *value,
			size_t *size)
{
	cl_int error;

	if (!object_is(program, OBJECT_PROGRAM))
		return CL_INVALID_PROGRAM;
	pthread_mutex_lock(&program->lock);
	error = program_info_locked(program, name, (struct query){ room, value, size });
	pthread_mutex_unlock(&program->lock);
	return error;
}

static cl_int build_info(const struct build *build, cl_program_build_info name, struct query query)
{
	const struct binary *binary = build->executable ? build->executable->binary : NULL;

	switch (name) {
	case CL_PROGRAM_BUILD_STATUS:
		return ANSWER(query, cl_build_status, build->status);
	case CL_PROGRAM_BUILD_OPTIONS:
		return answer_string(query, build->options ?: "");
	case CL_PROGRAM_BUILD_LOG:
		return answer_string(query, build->log ?: "");
	case CL_PROGRAM_BINARY_TYPE:
		return ANSWER(query, cl_program_binary_type,
			      binary ? binary->type : CL_PROGRAM_BINARY_TYPE_NONE);
	case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
		return ANSWER(query, size_t, binary ? binary->variables_size : 0);
	default:
		return CL_INVALID_VALUE;
	}
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name,
			     size_t room, void *value, size_t *size)
{
	cl_int error;
	int member;

	if (!object_is(program, OBJECT_PROGRAM))
		return CL_INVALID_PROGRAM;
	member = context_find(program->context, device);
	if (!program_has_member(program, member))
		return CL_INVALID_DEVICE;
	pthread_mutex_lock(&program->lock);
	error = build_info(&program->builds[member], name, (struct query){ room, value, size });
	pthread_mutex_unlock(&program->lock);
	return error;
}
