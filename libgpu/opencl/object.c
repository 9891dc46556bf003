// SPDX-License-Identifier: MIT
#include "libgpu/opencl/opencl.h"

#define USER_REFERENCE (UINT64_C(1) << 32)

struct destructor {
	struct destructor *next;
	void (*function)(void *handle, void *data);
	void *data;
};

void object_init(struct object *object, enum object_type type, void (*destroy)(struct object *))
{
	object->dispatch = &dispatch_table;
	object->type = type;
	object->destroy = destroy;
	atomic_init(&object->counts, USER_REFERENCE);
}

static void drop(struct object *object, u64 count)
{
	if (atomic_fetch_sub(&object->counts, count) != count)
		return;
	/* So that a stale handle is likely to be refused. */
	*(volatile enum object_type *)&object->type = 0;
	object->destroy(object);
}

void *object_get(void *handle)
{
	struct object *object = handle;

	if (object)
		atomic_fetch_add_explicit(&object->counts, 1, memory_order_relaxed);
	return object;
}

void object_put(void *handle)
{
	if (handle)
		drop(handle, 1);
}

cl_int object_retain(void *handle, enum object_type type, cl_int invalid)
{
	struct object *object = handle;

	if (!object_is(handle, type))
		return invalid;
	object->counts += USER_REFERENCE;
	return CL_SUCCESS;
}

cl_int object_release(void *handle, enum object_type type, cl_int invalid)
{
	if (!object_is(handle, type) || !object_references(handle))
		return invalid;
	drop(handle, USER_REFERENCE);
	return CL_SUCCESS;
}

void *object_created(void *handle, cl_int error, cl_int *errcode_ret)
{
	if (error)
		drop(handle, USER_REFERENCE);
	return created(handle, error, errcode_ret);
}

cl_uint object_references(const void *handle)
{
	const struct object *object = handle;

	return object->counts / USER_REFERENCE;
}

cl_int destructor_add(struct destructor *_Atomic *stack, void *function, void *data)
{
	struct destructor *destructor;

	if (!function)
		return CL_INVALID_VALUE;
	destructor = malloc(sizeof(*destructor));
	if (!destructor)
		return CL_OUT_OF_HOST_MEMORY;
	*destructor = (struct destructor){ *stack, function, data };
	while (!atomic_compare_exchange_weak(stack, &destructor->next, destructor))
		;
	return CL_SUCCESS;
}

void destructors_run(struct destructor *stack, void *handle)
{
	for (struct destructor *next; stack; stack = next) {
		next = stack->next;
		stack->function(handle, stack->data);
		free(stack);
	}
}

cl_int answer_string(struct query query, const char *text)
{
	return answer(query, text, strlen(text) + 1);
}

cl_int answer_names(struct query query, const cl_name_version *names, size_t count)
{
	char *text = calloc(count + 1, sizeof(names->name)), *end = text;
	cl_int error;

	if (!text)
		return CL_OUT_OF_HOST_MEMORY;
	for (size_t i = 0; i < count; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), names[i].name);
	error = answer_string(query, text);
	free(text);
	return error;
}
