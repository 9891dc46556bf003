// SPDX-License-Identifier: MIT
#include "selftests/opencl/support.h"

#define FORMAT(order, type) (&(cl_image_format){ CL_##order, CL_##type })
#define DESC(type, ...) (&(cl_image_desc){ .image_type = CL_MEM_OBJECT_IMAGE##type, __VA_ARGS__ })
#define XYZ(...) ((size_t[3]){ __VA_ARGS__ })

static cl_mem new_image(const cl_image_format *format, const cl_image_desc *desc, void *contents)
{
	return MAKE(clCreateImage, context, contents ? CL_MEM_COPY_HOST_PTR : 0, format, desc,
		    contents);
}

/* The kernel's last argument is a buffer of 256 bytes, which this returns. */
static void *run(cl_kernel kernel, const size_t size[3], const void *first, const void *second)
{
	cl_mem result = buffer_of((char[256]){}, 256);

	SET_ARG(kernel, 0, first);
	SET_ARG(kernel, 1, second);
	SET_ARG(kernel, 2, result);
	OK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, size, NULL, NO_EVENTS));
	return read_buffer(result);
}

TEST(samplers_filter_and_address)
{
	static const struct {
		cl_bool normalized;
		cl_addressing_mode addressing;
		cl_filter_mode filter;
		float want;
	} cases[] = {
		{ CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, 2 },
		{ CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR, 1.75f },
		{ CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, 0 },
		{ CL_TRUE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, 4 },
		{ CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, 1.5f },
		{ CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_LINEAR, 3.5f },
	};
	cl_kernel kernel;
	cl_mem image;

	start();
	kernel = build_kernel(
		"constant sampler_t own = CLK_NORMALIZED_COORDS_TRUE |"
		"	CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;"
		"kernel void test(image1d_array_t in, sampler_t given, global float4 *out)"
		"{ out[0] = read_imagef(in, given, (float2)(1.25f, 7));"
		"  out[1] = read_imagef(in, own, (float2)(1.6f, 0.4f)); }",
		"");
	image = new_image(FORMAT(R, FLOAT), DESC(1D_ARRAY, 4, .image_array_size = 2),
			  (float[]){ 5, 6, 7, 8, 1, 2, 3, 4 });
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cl_sampler sampler = MAKE(clCreateSampler, context, cases[i].normalized,
					  cases[i].addressing, cases[i].filter);
		float *out = run(kernel, XYZ(1, 1, 1), image, sampler);

		CHECK(out[0] == cases[i].want && out[1] == 0 && out[3] == 1 && out[4] == 7);
		CHECK_EQ(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE),
			 cases[i].addressing);
	}
}

static const char copier[] =
	"kernel void test(ACCESS IMAGE in, write_only IMAGE to, global int *out)"
	"{ int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);"
	"  if (at.x < get_image_width(in)) write_imageui(to, at.AT, read_imageui(in, at.AT) + 1);"
	"  out[0] = get_image_width(to); out[1] = get_image_channel_order(in); }";

static void check_shape(const char *options, cl_image_desc *desc, const size_t size[3])
{
	size_t bytes = size[0] * size[1] * size[2] * 4;
	u8 *in = random_bytes(bytes, 1), *out = malloc(bytes);
	cl_mem images[2];
	int *facts;

	for (int i = 0; i < 2; i++) {
		if (desc->mem_object)
			desc->mem_object = buffer_of(out, bytes);
		images[i] = new_image(FORMAT(BGRA, UNSIGNED_INT8), desc, NULL);
	}
	OK(clEnqueueWriteImage(queue, images[0], CL_FALSE, XYZ(), size, 0, 0, in, NO_EVENTS));
	facts = run(build_kernel(copier, options), size, images[0], images[1]);
	CHECK(facts[0] == (int)size[0] && facts[1] == CL_BGRA);
	OK(clEnqueueReadImage(queue, images[1], CL_TRUE, XYZ(), size, 0, 0, out, NO_EVENTS));
	for (size_t i = 0; i < bytes; i++)
		CHECK_EQ(out[i], min_u64(in[i] + 1, 255));
}

#define OPTIONS(access, type, at) \
	"-cl-std=CL3.0 -DACCESS=" #access " -DIMAGE=image" #type "_t -DAT=" #at

TEST(kernels_read_and_write_every_shape)
{
	start();
	check_shape(OPTIONS(read_write, 1d, x), DESC(1D, 50), XYZ(50, 1, 1));
	check_shape(OPTIONS(read_only, 2d_array, xyzw),
		    DESC(2D_ARRAY, 20, 9, .image_array_size = 3), XYZ(20, 9, 3));
	check_shape(OPTIONS(read_write, 3d, xyzw), DESC(3D, 20, 9, 5), XYZ(20, 9, 5));
}

TEST(images_lie_in_buffers)
{
	cl_mem any;

	start();
	any = buffer_of("", 1);
	check_shape(OPTIONS(read_only, 1d_buffer, x), DESC(1D_BUFFER, 50, .mem_object = any),
		    XYZ(50, 1, 1));
	check_shape(OPTIONS(read_only, 2d, xy), DESC(2D, 64, 7, .mem_object = any), XYZ(64, 7, 1));
	REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage, context, 0, FORMAT(R, FLOAT),
		DESC(1D_BUFFER, 1, .mem_object = any), NULL);
}

TEST(a_kernel_reads_what_it_wrote)
{
	static const float want[] = { 0, 0, 0, 0.2f, 0.2f, 0, 0, -1 };
	cl_kernel kernel;
	float *got;

	start();
	kernel = build_kernel(
		"float4 trip(read_write image2d_t image)"
		"{ write_imagef(image, (int2)1, (float4)(0.2f, 9, 9, get_image_height(image) > 2 ? -3 : 0.2f));"
		"  atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);"
		"  return read_imagef(image, (int2)1); }"
		"kernel void test(read_write image2d_t a, read_write image2d_t b, global float4 *out)"
		"{ out[0] = trip(a); out[1] = trip(b); out[1].x = rint(out[1].x * 100) == 20 ? 0.2f : 9; }",
		"-cl-std=CL3.0");
	got = run(kernel, XYZ(1, 1, 1), new_image(FORMAT(A, UNORM_INT8), DESC(2D, 2, 2), NULL),
		  new_image(FORMAT(RA, SNORM_INT16), DESC(2D, 3, 3), NULL));
	for (size_t i = 0; i < ARRAY_SIZE(want); i++)
		CHECK(got[i] == want[i]);
}

TEST(images_are_filled_copied_and_mapped)
{
	static u16 host[6][10], got[5][8];
	size_t pitch;
	cl_mem first, second, buffer;
	u16 *mapped;

	start();
	first = MAKE(clCreateImage, context, CL_MEM_USE_HOST_PTR, FORMAT(A, UNORM_INT16),
		     DESC(2D, 8, 6, .image_row_pitch = sizeof(*host)), host);
	second = new_image(FORMAT(A, UNORM_INT16), DESC(3D, 8, 5, 2), (u16[80]){});
	buffer = buffer_of(got, sizeof(got));
	OK(clEnqueueFillImage(queue, first, (float[]){ 1, 1, 1, 0.2f }, XYZ(1, 1), XYZ(3, 2, 1),
			      NO_EVENTS));
	mapped = MAKE(clEnqueueMapImage, queue, first, CL_TRUE, CL_MAP_WRITE, XYZ(2, 2),
		      XYZ(4, 2, 1), &pitch, NULL, NO_EVENTS);
	CHECK(mapped == &host[2][2] && pitch == sizeof(*host) && mapped[1] == 13107 && !mapped[2]);
	mapped[2] = 7;
	OK(clEnqueueUnmapMemObject(queue, first, mapped, NO_EVENTS));
	OK(clEnqueueCopyImage(queue, first, second, XYZ(0, 1), XYZ(0, 0, 1), XYZ(8, 5, 1),
			      NO_EVENTS));
	OK(clEnqueueCopyImageToBuffer(queue, second, buffer, XYZ(0, 0, 1), XYZ(8, 5, 1), 0,
				      NO_EVENTS));
	for (int i = 0; i < 6; i++)
		got[i / 3][1 + i % 3] = 13107;
	got[1][4] = 7;
	CHECK(buffer_equals(buffer, got));
	CHECK_EQ(clEnqueueCopyImage(queue, first, first, XYZ(), XYZ(1), XYZ(2, 1, 1), NO_EVENTS),
		 CL_MEM_COPY_OVERLAP);
	CHECK_EQ(clEnqueueReadImage(queue, first, CL_TRUE, XYZ(1), XYZ(8, 1, 1), 0, 0, got,
				    NO_EVENTS),
		 CL_INVALID_VALUE);
}

TEST(a_read_outlives_its_image)
{
	u32 in = 42, out = 0;
	cl_event gate;
	cl_mem image;

	start();
	image = new_image(FORMAT(R, UNSIGNED_INT32), DESC(1D, 1), &in);
	gate = MAKE(clCreateUserEvent, context);
	OK(clEnqueueReadImage(queue, image, CL_FALSE, XYZ(), XYZ(1, 1, 1), 0, 0, &out, 1, &gate,
			      NULL));
	OK(clReleaseMemObject(image));
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	OK(clFinish(queue));
	CHECK_EQ(out, 42);
}

TEST(bad_images_are_refused)
{
	start();
	REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage, context, 0, FORMAT(BGRA, FLOAT),
		DESC(1D, 1), NULL);
	REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage, context, 0, FORMAT(R, FLOAT),
		DESC(2D, 1, 1, .image_row_pitch = 4), NULL);
	REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage, context, 0, FORMAT(R, FLOAT),
		DESC(2D, 1 << 20, 1), NULL);
	REFUSED(CL_INVALID_VALUE, clCreateSampler, context, CL_TRUE, CL_ADDRESS_NONE, 0);
}
