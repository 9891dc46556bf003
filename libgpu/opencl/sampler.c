// SPDX-License-Identifier: MIT
#include "libgpu/opencl/image.h"

enum {
	NORMALIZED,
	ADDRESSING,
	FILTER,
	SETTINGS,
};

struct _cl_sampler {
	struct object object;
	cl_context context;
	cl_uint settings[SETTINGS];
	size_t properties_size;
	cl_sampler_properties properties[2 * SETTINGS + 1];
};

/* In the order of their names, from CL_SAMPLER_NORMALIZED_COORDS. */
static const struct {
	cl_uint least, most, usual;
} settings[SETTINGS] = {
	[NORMALIZED] = { CL_FALSE, CL_TRUE, CL_TRUE },
	[ADDRESSING] = { CL_ADDRESS_NONE, CL_ADDRESS_MIRRORED_REPEAT, CL_ADDRESS_CLAMP },
	[FILTER] = { CL_FILTER_NEAREST, CL_FILTER_LINEAR, CL_FILTER_NEAREST },
};

static void destroy(struct object *object)
{
	object_put(((cl_sampler)object)->context);
	free(object);
}

static cl_int read_properties(cl_sampler sampler, const cl_sampler_properties *list)
{
	size_t count = 0;

	for (unsigned int seen = 0; list[count]; count += 2) {
		cl_sampler_properties which = list[count] - CL_SAMPLER_NORMALIZED_COORDS;

		if (which >= SETTINGS || seen >> which & 1 ||
		    list[count + 1] < settings[which].least ||
		    list[count + 1] > settings[which].most)
			return CL_INVALID_VALUE;
		seen |= 1 << which;
		sampler->settings[which] = list[count + 1];
	}
	sampler->properties_size = (count + 1) * sizeof(*list);
	memcpy(sampler->properties, list, sampler->properties_size);
	return CL_SUCCESS;
}

cl_sampler clCreateSamplerWithProperties(cl_context context,
					 const cl_sampler_properties *properties,
					 cl_int *errcode_ret)
{
	cl_sampler sampler;

	if (!object_is(context, OBJECT_CONTEXT))
		return created(NULL, CL_INVALID_CONTEXT, errcode_ret);
	sampler = calloc(1, sizeof(*sampler));
	if (!sampler)
		return created(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
	object_init(&sampler->object, OBJECT_SAMPLER, destroy);
	sampler->context = object_get(context);
	for (int i = 0; i < SETTINGS; i++)
		sampler->settings[i] = settings[i].usual;
	return object_created(sampler, properties ? read_properties(sampler, properties) : 0,
			      errcode_ret);
}

cl_sampler clCreateSampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
			   cl_filter_mode filter, cl_int *errcode_ret)
{
	const cl_sampler_properties list[] = { CL_SAMPLER_NORMALIZED_COORDS,
					       normalized,
					       CL_SAMPLER_ADDRESSING_MODE,
					       addressing,
					       CL_SAMPLER_FILTER_MODE,
					       filter,
					       0 };
	cl_sampler sampler = clCreateSamplerWithProperties(context, list, errcode_ret);

	if (sampler)
		sampler->properties_size = 0;
	return sampler;
}

cl_int clRetainSampler(cl_sampler sampler)
{
	return object_retain(sampler, OBJECT_SAMPLER, CL_INVALID_SAMPLER);
}

cl_int clReleaseSampler(cl_sampler sampler)
{
	return object_release(sampler, OBJECT_SAMPLER, CL_INVALID_SAMPLER);
}

cl_int clGetSamplerInfo(cl_sampler sampler, cl_sampler_info name, size_t room, void *value,
			size_t *size)
{
	struct query query = { room, value, size };

	if (!object_is(sampler, OBJECT_SAMPLER))
		return CL_INVALID_SAMPLER;
	switch (name) {
	case CL_SAMPLER_REFERENCE_COUNT:
		return ANSWER(query, cl_uint, object_references(sampler));
	case CL_SAMPLER_CONTEXT:
		return ANSWER(query, cl_context, sampler->context);
	case CL_SAMPLER_NORMALIZED_COORDS ... CL_SAMPLER_FILTER_MODE:
		return ANSWER(query, cl_uint,
			      sampler->settings[name - CL_SAMPLER_NORMALIZED_COORDS]);
	case CL_SAMPLER_PROPERTIES:
		return answer(query, sampler->properties, sampler->properties_size);
	default:
		return CL_INVALID_VALUE;
	}
}

cl_int sampler_put(cl_context context, cl_sampler sampler, void *param)
{
	u64 word;

	if (!object_is(sampler, OBJECT_SAMPLER) || sampler->context != context)
		return CL_INVALID_SAMPLER;
	word = sampler_index(sampler->settings[NORMALIZED],
			     sampler->settings[ADDRESSING] - CL_ADDRESS_NONE,
			     sampler->settings[FILTER] == CL_FILTER_LINEAR);
	memcpy(param, &word, sizeof(word));
	return CL_SUCCESS;
}
