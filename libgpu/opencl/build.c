// SPDX-License-Identifier: MIT
/*
 * Building, compiling and linking, which all finish before they return. A program's lock is not
 * held while the compiler runs: its `building` keeps other builds and new kernels out.
 */
#include "libgpu/opencl/build.h"

#include "libgpu/util/diag.h"

typedef void program_callback(cl_program program, void *data);

struct task {
	enum part_kind action;
	const char *options;
	cl_program program;
	/* The embedded headers when compiling, and the objects and libraries when linking. */
	const cl_program *inputs;
	const char **input_names;
	cl_uint input_count;
};

struct outcome {
	cl_int error;
	const char *log;
	struct executable *executable;
};

static const struct {
	cl_int failure, bad_options;
} errors[] = {
	[PART_BUILD] = { CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS },
	[PART_COMPILE] = { CL_COMPILE_PROGRAM_FAILURE, CL_INVALID_COMPILER_OPTIONS },
	[PART_LINK] = { CL_LINK_PROGRAM_FAILURE, CL_INVALID_LINKER_OPTIONS },
};

static bool is_linkable(const struct executable *executable)
{
	return executable && executable->binary->type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

static struct executable *get_executable(cl_program program, unsigned int member)
{
	struct executable *executable;

	pthread_mutex_lock(&program->lock);
	executable = executable_get(program->builds[member].executable);
	pthread_mutex_unlock(&program->lock);
	return executable;
}

static void add_bitcode(FILE *to, cl_program program, unsigned int member)
{
	struct executable *executable = get_executable(program, member);
	const struct binary *binary = executable ? executable->binary : NULL;

	part_add(to, PART_BITCODE, binary ? binary_at(binary, binary->code) : "",
		 binary ? binary->size - binary->code : 0);
	executable_put(executable);
}

static bool write_request(const struct task *task, unsigned int member, struct parts *request)
{
	FILE *to = open_memstream(&request->bytes, &request->size);
	cl_program program = task->program;
	bool failed;

	if (!to)
		return false;
	part_add(to, task->action, task->options, strlen(task->options));
	if (program->origin == FROM_BINARY)
		add_bitcode(to, program, member);
	pthread_mutex_lock(&program->lock);
	if (program->input)
		part_add(to, program->origin == FROM_IL ? PART_SPIRV : PART_SOURCE,
			 program->specialised ?: program->input, program->input_size);
	pthread_mutex_unlock(&program->lock);
	for (cl_uint i = 0; i < task->input_count; i++) {
		if (task->action == PART_LINK) {
			add_bitcode(to, task->inputs[i], member);
			continue;
		}
		part_add(to, PART_HEADER_NAME, task->input_names[i], strlen(task->input_names[i]));
		part_add(to, PART_HEADER, task->inputs[i]->input, task->inputs[i]->input_size);
	}
	failed = ferror(to);
	return !fclose(to) && !failed;
}

/* The log is in @reply, or NULL if it is diag_get(). */
static struct outcome run_compiler(const struct task *task, struct parts request,
				   struct parts *reply)
{
	struct outcome outcome = { .error = errors[task->action].failure };
	const struct part *log, *binary;

	if (!compile(request, reply))
		return outcome;
	log = part_find(*reply, PART_LOG, NULL);
	binary = part_find(*reply, PART_BINARY, NULL);
	if (part_find(*reply, PART_BAD_OPTIONS, NULL))
		outcome.error = errors[task->action].bad_options;
	else if (binary)
		outcome.error = executable_create(binary->bytes, binary->size, &outcome.executable);
	outcome.log = log && !(binary && outcome.error) ? log->bytes : NULL;
	return outcome;
}

/* Load the code now, so that what the device refuses is in the log. */
static cl_int record(const struct task *task, unsigned int member, struct outcome outcome)
{
	cl_program program = task->program;
	struct build *build = &program->builds[member], old;
	const char *cause = outcome.log ? NULL : diag_get();
	char *log;

	if (!outcome.error && !is_linkable(outcome.executable) &&
	    executable_load(outcome.executable, program->context->members[member].gpu)) {
		outcome.error = errors[task->action].failure;
		cause = gpu_error_message();
	}
	if (asprintf(&log, cause ? "%serror: %s\n" : "%s%.0s", outcome.log ?: "", cause ?: "") < 0)
		log = NULL;
	pthread_mutex_lock(&program->lock);
	old = *build;
	*build = (struct build){ outcome.error ? CL_BUILD_ERROR : CL_BUILD_SUCCESS,
				 strdup(task->options), log, NULL };
	if (!outcome.error || program->origin == FROM_BINARY)
		build->executable =
			executable_get(outcome.error ? old.executable : outcome.executable);
	pthread_mutex_unlock(&program->lock);
	free(old.options);
	free(old.log);
	executable_put(old.executable);
	return outcome.error;
}

static bool same_parts(struct parts a, struct parts b)
{
	return a.bytes && a.size == b.size && !memcmp(a.bytes, b.bytes, a.size);
}

/* Devices with the same inputs, which is nearly always all of them, share one executable. */
static cl_int run(const struct task *task, u64 members)
{
	struct parts last = {}, reply = {};
	struct outcome outcome = {};
	cl_int first_error = CL_SUCCESS;

	for (; members; members &= members - 1) {
		unsigned int member = __builtin_ctzll(members);
		struct executable *given = task->program->builds[member].executable;
		struct parts request = {};
		cl_int error;

		if (task->program->origin == FROM_BINARY && !is_linkable(given)) {
			error = record(task, member, (struct outcome){ CL_SUCCESS, "", given });
		} else if (!write_request(task, member, &request)) {
			error = record(task, member,
				       (struct outcome){ CL_OUT_OF_HOST_MEMORY, "", NULL });
		} else {
			if (!same_parts(last, request)) {
				executable_put(outcome.executable);
				free(reply.bytes);
				reply = (struct parts){};
				outcome = run_compiler(task, request, &reply);
			}
			error = record(task, member, outcome);
		}
		free(last.bytes);
		last = request;
		first_error = first_error ?: error;
	}
	executable_put(outcome.executable);
	free(reply.bytes);
	free(last.bytes);
	return first_error;
}

static cl_int choose_members(cl_program program, cl_uint count, const cl_device_id *devices,
			     u64 *members)
{
	if (!count != !devices)
		return CL_INVALID_VALUE;
	*members = 0;
	for (cl_uint i = 0; i < (count ?: program->member_count); i++) {
		int member =
			count ? context_find(program->context, devices[i]) : program->members[i];

		if (member < 0 || !program_has_member(program, member))
			return CL_INVALID_DEVICE;
		*members |= UINT64_C(1) << member;
	}
	return CL_SUCCESS;
}

static cl_int begin(cl_program program, u64 members)
{
	cl_int error = CL_INVALID_OPERATION;

	pthread_mutex_lock(&program->lock);
	if (!program->building && !program->attached) {
		program->building = true;
		for (; members; members &= members - 1)
			program->builds[__builtin_ctzll(members)].status = CL_BUILD_IN_PROGRESS;
		error = CL_SUCCESS;
	}
	pthread_mutex_unlock(&program->lock);
	return error;
}

static cl_int perform(const struct task *task, u64 members, program_callback *notify, void *data)
{
	cl_program program = task->program;
	cl_int error = begin(program, members);

	if (error)
		return error;
	object_get(program);
	error = run(task, members);
	pthread_mutex_lock(&program->lock);
	program->building = false;
	pthread_mutex_unlock(&program->lock);
	if (notify && error != CL_INVALID_LINKER_OPTIONS)
		notify(program, data);
	object_put(program);
	return error;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
		      const char *options, void (*notify)(cl_program program, void *data),
		      void *data)
{
	struct task task = { .action = PART_BUILD, .options = options ?: "", .program = program };
	cl_int error;
	u64 members;

	if (!object_is(program, OBJECT_PROGRAM))
		return CL_INVALID_PROGRAM;
	if (!notify && data)
		return CL_INVALID_VALUE;
	error = choose_members(program, count, devices, &members);
	if (error || program->origin == FROM_LINK)
		return error ?: CL_INVALID_OPERATION;
	return perform(&task, members, notify, data);
}

cl_int clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices,
			const char *options, cl_uint header_count, const cl_program *headers,
			const char **names, void (*notify)(cl_program program, void *data),
			void *data)
{
	struct task task = { PART_COMPILE, options ?: "", program, headers, names, header_count };
	cl_int error;
	u64 members;

	if (!object_is(program, OBJECT_PROGRAM))
		return CL_INVALID_PROGRAM;
	if ((!notify && data) || !header_count != !headers || !header_count != !names)
		return CL_INVALID_VALUE;
	error = choose_members(program, count, devices, &members);
	if (error || !program->input)
		return error ?: CL_INVALID_OPERATION;
	/* SPIR-V includes nothing. */
	if (program->origin == FROM_IL)
		task.input_count = 0;
	for (cl_uint i = 0; i < task.input_count; i++) {
		if (!object_is(headers[i], OBJECT_PROGRAM))
			return CL_INVALID_PROGRAM;
		if (!names[i] || !*names[i])
			return CL_INVALID_VALUE;
		if (headers[i]->origin != FROM_SOURCE)
			return CL_INVALID_OPERATION;
	}
	return perform(&task, members, notify, data);
}

/* A device is linked for if all inputs are compiled for it, and left out if none is. */
static cl_int choose_linkable(const struct task *task, u64 *members)
{
	*members = 0;
	for (cl_uint i = 0; i < task->program->member_count; i++) {
		unsigned int member = task->program->members[i], ready = 0;

		for (cl_uint j = 0; j < task->input_count; j++) {
			struct executable *input = get_executable(task->inputs[j], member);

			ready += is_linkable(input);
			executable_put(input);
		}
		if (ready && ready < task->input_count)
			return CL_INVALID_OPERATION;
		*members |= (u64) !!ready << member;
	}
	return *members ? CL_SUCCESS : CL_INVALID_OPERATION;
}

cl_program clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
			 const char *options, cl_uint input_count, const cl_program *inputs,
			 void (*notify)(cl_program program, void *data), void *data,
			 cl_int *errcode_ret)
{
	struct task task = { PART_LINK, options ?: "", NULL, inputs, NULL, input_count };
	cl_int error;
	u64 members;

	if (!object_is(context, OBJECT_CONTEXT))
		return created(NULL, CL_INVALID_CONTEXT, errcode_ret);
	error = (!notify && data) || !input_count || !inputs ?
			CL_INVALID_VALUE :
			check_devices(context, count, devices);
	for (cl_uint i = 0; i < input_count && !error; i++)
		if (!object_is(inputs[i], OBJECT_PROGRAM) || inputs[i]->context != context)
			error = CL_INVALID_PROGRAM;
	task.program = error ? NULL : program_new(context, count, devices);
	if (!task.program)
		return created(NULL, error ?: CL_OUT_OF_HOST_MEMORY, errcode_ret);
	task.program->origin = FROM_LINK;
	error = choose_linkable(&task, &members) ?: perform(&task, members, notify, data);
	if (error && error != CL_LINK_PROGRAM_FAILURE) {
		clReleaseProgram(task.program);
		return created(NULL, error, errcode_ret);
	}
	/* The program of a link that failed has its log. */
	created(NULL, error, errcode_ret);
	return task.program;
}
