// SPDX-License-Identifier: MIT
/*
 * heddle-mathbench [BUILD OPTIONS]: how long OpenCL C's maths functions take on the first device
 * of each platform that the loader finds, by the device's clock. The first platform's speed is
 * also given as a multiple of the second's.
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "libgpu/util/util.h"

enum {
	MAX_PLATFORMS = 2,
	ITEMS_PER_UNIT = 8192,
	GROUP = 256,
	CALLS = 128,
	RUNS = 5
};

/* x is between 0 and 1, y between 1 and 9, i counts the calls, and p is a vector of three. */
static const char *const expressions[] = {
	"acos(x)",     "acosh(y)",
	"asin(x)",     "asinh(y)",
	"atan(y)",     "atan2(y, x)",
	"atanh(x)",    "cbrt(y)",
	"cos(y)",      "cosh(y)",
	"erf(y)",      "erfc(y)",
	"exp(y)",      "exp10(y)",
	"exp2(y)",     "expm1(y)",
	"fmod(y, x)",  "hypot(y, x)",
	"ldexp(x, i)", "length(p)",
	"lgamma(y)",   "log(y)",
	"log10(y)",    "log1p(y)",
	"log2(y)",     "normalize(p).x",
	"pow(y, x)",   "pown(y, i % 8)",
	"powr(y, x)",  "remainder(y, x)",
	"round(y)",    "rsqrt(y)",
	"sin(y)",      "sincos(y, &x) + x",
	"sinh(y)",     "sinpi(y)",
	"sqrt(y)",     "tan(y)",
	"tanh(y)",     "tgamma(y)",
	"x / y",
};

#define KERNEL                                                        \
	"kernel void time_%zu(global T *out, int calls) {\n"          \
	"	T sum = 0, at = (T)(get_global_id(0) %% 997 + 1) / 2048;\n" \
	"	for (int i = 0; i < calls; i++, at += 0x1p-9f) {\n"         \
	"		T x = at, y = 1 + 8 * at;\n"                               \
	"		T3 p = (T3)(x, y, x + y);\n"                               \
	"		sum += %s;\n"                                              \
	"	}\n"                                                        \
	"	out[get_global_id(0)] = sum;\n"                             \
	"}\n"

struct contender {
	cl_device_id device;
	cl_context context;
	cl_command_queue queue;
	cl_program program;
	cl_mem out;
	size_t items;
};

#define CALL(function, ...)                                              \
	do {                                                             \
		cl_int error = function(__VA_ARGS__);                    \
		if (error)                                               \
			errx(EXIT_FAILURE, #function " gave %d", error); \
	} while (0)

/* A failure to make an object shows in the first call that uses it. */
static void open_contender(struct contender *c, cl_platform_id platform)
{
	static const cl_queue_properties timed[] = { CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE,
						     0 };
	char name[256];
	cl_uint units;

	CALL(clGetPlatformInfo, platform, CL_PLATFORM_NAME, sizeof(name), name, NULL);
	CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &c->device, NULL);
	CALL(clGetDeviceInfo, c->device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(units), &units, NULL);
	c->items = units * ITEMS_PER_UNIT;
	c->context = clCreateContext(NULL, 1, &c->device, NULL, NULL, NULL);
	c->queue = clCreateCommandQueueWithProperties(c->context, c->device, timed, NULL);
	c->out = clCreateBuffer(c->context, 0, c->items * sizeof(double), NULL, NULL);
	printf(" %12.12s", name);
}

static void build(struct contender *c, const char *type, const char *options)
{
	char *source;
	size_t size;
	FILE *text = open_memstream(&source, &size);

	if (!text)
		err(EXIT_FAILURE, NULL);
	fprintf(text, "#define T %s\n#define T3 %s3\n", type, type);
	for (size_t i = 0; i < ARRAY_SIZE(expressions); i++)
		fprintf(text, KERNEL, i, expressions[i]);
	fclose(text);
	c->program = clCreateProgramWithSource(c->context, 1, (const char **)&source, &size, NULL);
	free(source);
	CALL(clBuildProgram, c->program, 0, NULL, options, NULL, NULL);
}

/* Picoseconds for each call, in the best run. */
static double measure(const struct contender *c, size_t function)
{
	const size_t group = GROUP;
	const int calls = CALLS;
	u64 best = UINT64_MAX;
	cl_kernel kernel;
	char name[64];

	snprintf(name, sizeof(name), "time_%zu", function);
	kernel = clCreateKernel(c->program, name, NULL);
	CALL(clSetKernelArg, kernel, 0, sizeof(c->out), &c->out);
	CALL(clSetKernelArg, kernel, 1, sizeof(calls), &calls);
	for (int i = 0; i < RUNS; i++) {
		cl_ulong start, end;
		cl_event event;

		CALL(clEnqueueNDRangeKernel, c->queue, kernel, 1, NULL, &c->items, &group, 0, NULL,
		     &event);
		CALL(clWaitForEvents, 1, &event);
		CALL(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof(start),
		     &start, NULL);
		CALL(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof(end), &end,
		     NULL);
		CALL(clReleaseEvent, event);
		best = min_u64(best, end - start);
	}
	CALL(clReleaseKernel, kernel);
	return 1e3 * best / c->items / CALLS;
}

static void compare(struct contender *contenders, size_t count, const char *type,
		    const char *options)
{
	double log_sum = 0;

	for (size_t i = 0; i < count; i++)
		build(&contenders[i], type, options);
	for (size_t f = 0; f < ARRAY_SIZE(expressions); f++) {
		double times[MAX_PLATFORMS] = {};

		printf("%-6s %-17s", type, expressions[f]);
		for (size_t i = 0; i < count; i++) {
			times[i] = measure(&contenders[i], f);
			printf(" %12.2f", times[i]);
		}
		printf(count > 1 ? " %6.2fx\n" : "\n", times[1] / times[0]);
		log_sum += log(times[1] / times[0]);
	}
	if (count > 1)
		printf("%-6s %-43s %6.2fx\n", type, "geometric mean",
		       exp(log_sum / (int)ARRAY_SIZE(expressions)));
}

int main(int argc, char **argv)
{
	struct contender contenders[MAX_PLATFORMS];
	cl_platform_id platforms[MAX_PLATFORMS];
	cl_uint count;

	if (argc > 2)
		errx(EXIT_FAILURE, "put the build options in one argument");
	CALL(clGetPlatformIDs, MAX_PLATFORMS, platforms, &count);
	count = min_u64(count, MAX_PLATFORMS);
	printf("%-24s", "ps per call");
	for (cl_uint i = 0; i < count; i++)
		open_contender(&contenders[i], platforms[i]);
	putchar('\n');
	compare(contenders, count, "float", argv[1]);
	compare(contenders, count, "double", argv[1]);
	return 0;
}
