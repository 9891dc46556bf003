// SPDX-License-Identifier: MIT
#include "selftests/opencl/support.h"

static const size_t sizes[] = { 1, 1000, 8 * KiB + 1, 300 * KiB, 5 * MiB };
static const cl_mem_flags placements[] = { CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR,
					   CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR };

static cl_mem sub_buffer(cl_mem parent, cl_mem_flags flags, size_t origin, size_t size)
{
	return MAKE(clCreateSubBuffer, parent, flags, CL_BUFFER_CREATE_TYPE_REGION,
		    (&(cl_buffer_region){ origin, size }));
}

TEST(reads_writes_and_copies)
{
	start();
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		size_t size = sizes[i / 2];
		u8 *want = random_bytes(size + 10, 1), *data = random_bytes(size, 2);
		u8 *got = random_bytes(size, 3);
		cl_mem a = buffer_of(want, size + 10), b = buffer_of(want, size + 10);

		OK(clEnqueueWriteBuffer(queue, a, i % 2, 3, size, data, NO_EVENTS));
		OK(clEnqueueCopyBuffer(queue, a, b, 3, 7, size, NO_EVENTS));
		OK(clEnqueueReadBuffer(queue, b, i % 2, 7, size, got, NO_EVENTS));
		OK(clReleaseMemObject(a));
		if (i % 2 == 0)
			OK(clFinish(queue));
		CHECK(!memcmp(got, data, size));
		memcpy(want + 7, data, size);
		CHECK(buffer_equals(b, want));
	}
}

/* The write must not read its source before the read has filled it. */
TEST(host_memory_is_used_in_order)
{
	cl_command_queue other;
	cl_mem slow;

	start();
	other = new_queue(0);
	slow = MAKE(clCreateBuffer, context, 0, 32 * MiB, NULL);
	for (size_t i = 0; i < 4 * ARRAY_SIZE(sizes); i++) {
		size_t size = sizes[i / 4];
		u8 *want = random_bytes(size, 1), *middle = random_bytes(size, 2);
		cl_mem from = buffer_of(want, size), to = buffer_of(middle, size);
		cl_command_queue writer = i & 1 ? other : queue;
		cl_event read;

		OK(clEnqueueFillBuffer(queue, slow, &i, sizeof(i), 0, 32 * MiB, NO_EVENTS));
		OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, size, middle, 0, NULL, &read));
		OK(clFlush(queue));
		OK(clEnqueueWriteBuffer(writer, to, !!(i & 2), 0, size, middle, 1, &read, NULL));
		OK(clFinish(writer));
		CHECK(buffer_equals(to, want));
	}
}

TEST(fills_of_every_width)
{
	size_t size = 300 * KiB;
	u8 *want = random_bytes(size, 1);
	cl_mem buffer;

	start();
	buffer = buffer_of(want, size);
	for (size_t width = 1; width <= 128; width *= 2) {
		for (size_t count = 1; count <= 2049; count += 1024) {
			u8 *pattern = random_bytes(width, width + count);

			for (size_t i = 0; i < count; i++)
				memcpy(want + (3 + i) * width, pattern, width);
			OK(clEnqueueFillBuffer(queue, buffer, pattern, width, 3 * width,
					       count * width, NO_EVENTS));
			memset(pattern, 0, width);
			CHECK(buffer_equals(buffer, want));
			free(pattern);
		}
	}
}

TEST(rectangles)
{
	const size_t region[] = { 5, 4, 3 }, at[] = { 1, 2, 1 }, zero[3] = { 0 };
	u8 *data = random_bytes(4096, 1), *want = random_bytes(4096, 2), packed[60];
	cl_mem a, b;

	start();
	a = buffer_of(want, 4096);
	b = buffer_of(want, 4096);
	OK(clEnqueueWriteBufferRect(queue, a, CL_FALSE, zero, at, region, 0, 0, 16, 128, data,
				    NO_EVENTS));
	OK(clEnqueueCopyBufferRect(queue, a, b, zero, at, region, 0, 0, 10, 100, NO_EVENTS));
	OK(clEnqueueReadBufferRect(queue, b, CL_TRUE, at, zero, region, 10, 100, 0, 0, packed,
				   NO_EVENTS));
	for (size_t i = 0; i < sizeof(packed); i++) {
		size_t x = at[0] + i % 5, y = at[1] + i / 5 % 4, z = at[2] + i / 20;

		CHECK_EQ(packed[i], data[x + 16 * y + 128 * z]);
		want[x + 10 * y + 100 * z] = packed[i];
	}
	CHECK(buffer_equals(b, want));

	/* Boxes may interleave, but not meet. */
	OK(clEnqueueCopyBufferRect(queue, b, b, at, (size_t[]){ 6, 2, 1 }, region, 16, 128, 16, 128,
				   NO_EVENTS));
	CHECK_EQ(clEnqueueCopyBufferRect(queue, b, b, at, (size_t[]){ 5, 5, 3 }, region, 16, 128,
					 16, 128, NO_EVENTS),
		 CL_MEM_COPY_OVERLAP);
	CHECK_EQ(clEnqueueReadBufferRect(queue, b, CL_TRUE, at, zero, region, 4, 0, 0, 0, packed,
					 NO_EVENTS),
		 CL_INVALID_VALUE);
	CHECK_EQ(clEnqueueReadBufferRect(queue, b, CL_TRUE, at, zero, region, 16, 2048, 0, 0,
					 packed, NO_EVENTS),
		 CL_INVALID_VALUE);
}

static void check_map(cl_mem buffer, u8 *want, size_t offset, size_t size, cl_map_flags flags)
{
	u8 *host = INFO(void *, clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR);
	u8 *mapped =
		MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, flags, offset, size, NO_EVENTS);

	CHECK(!host || mapped == host + offset);
	if (!INFO(size_t, clGetMemObjectInfo, buffer, CL_MEM_OFFSET))
		CHECK_EQ(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 1);
	if (flags != CL_MAP_WRITE_INVALIDATE_REGION)
		CHECK(!memcmp(mapped, want + offset, size));
	for (size_t i = 0; flags != CL_MAP_READ && i < size; i++)
		mapped[i] = want[offset + i] += 1 + i % 7;
	CHECK_EQ(clEnqueueUnmapMemObject(queue, buffer, mapped + 1, NO_EVENTS), CL_INVALID_VALUE);
	OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
	CHECK(buffer_equals(buffer, want));
}

TEST(maps)
{
	const cl_map_flags flags[] = { CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION };
	size_t size = 256 * KiB;

	start();
	for (size_t i = 0; i < ARRAY_SIZE(placements) * ARRAY_SIZE(flags); i++) {
		u8 *want = random_bytes(size, i);
		cl_mem buffer = MAKE(clCreateBuffer, context, placements[i / 3], size,
				     random_bytes(size, i));
		cl_mem part = sub_buffer(buffer, 0, 4 * KiB, 200 * KiB);

		OK(clEnqueueFillBuffer(queue, buffer, "x", 1, 100, 9000, NO_EVENTS));
		memset(want + 100, 'x', 9000);
		check_map(buffer, want, 50, 100, flags[i % 3]);
		check_map(part, want + 4 * KiB, 1, 150 * KiB, flags[i % 3]);
		check_map(buffer, want, 0, size, flags[i % 3]);
		check_map(part, want + 4 * KiB, 9, 10, flags[i % 3]);
	}
}

TEST(sub_buffers_inherit_and_alias)
{
	u8 *want = random_bytes(16 * KiB, 1);
	cl_mem parent, part;

	start();
	parent = MAKE(clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, 16 * KiB,
		      want);
	part = sub_buffer(parent, 0, 4 * KiB, 100);
	CHECK_EQ(INFO(cl_mem_flags, clGetMemObjectInfo, part, CL_MEM_FLAGS),
		 CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR);
	CHECK_EQ(INFO(size_t, clGetMemObjectInfo, part, CL_MEM_OFFSET), 4 * KiB);
	REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, parent, CL_MEM_READ_WRITE,
		CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){ 0, 1 }));
	REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION,
		(&(cl_buffer_region){ 4 * KiB, 13 * KiB }));
	REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, parent, 0,
		CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){ 4, 1 }));
	REFUSED(CL_INVALID_MEM_OBJECT, clCreateSubBuffer, part, 0, CL_BUFFER_CREATE_TYPE_REGION,
		(&(cl_buffer_region){ 0, 1 }));
	CHECK_EQ(clEnqueueCopyBuffer(queue, part, sub_buffer(parent, 0, 0, 8 * KiB), 0, 4 * KiB - 1,
				     2, NO_EVENTS),
		 CL_MEM_COPY_OVERLAP);
	OK(clReleaseMemObject(parent));
	CHECK(buffer_equals(part, want + 4 * KiB));
}

static atomic_int destroyed;

static void note_destruction(__unused cl_mem mem, void *turn)
{
	CHECK_EQ(destroyed++, (intptr_t)turn);
}

TEST(destructors_run_backwards_after_the_commands)
{
	u8 *want = random_bytes(100, 1), got[100];
	cl_event gate;
	cl_mem buffer;

	start();
	gate = MAKE(clCreateUserEvent, context);
	buffer = buffer_of(want, sizeof(got));
	OK(clSetMemObjectDestructorCallback(buffer, note_destruction, (void *)1));
	OK(clSetMemObjectDestructorCallback(buffer, note_destruction, (void *)0));
	OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof(got), got, 1, &gate, NULL));
	OK(clReleaseMemObject(buffer));
	CHECK_EQ(destroyed, 0);
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	await_count(&destroyed, 2);
	CHECK(!memcmp(got, want, sizeof(got)));
}

TEST(bad_buffer_calls)
{
	char bytes[16] = { 0 };
	cl_mem buffer, hidden;

	start();
	REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
	REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, SIZE_MAX, NULL);
	REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, 0, 16, bytes);
	REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 16, NULL);
	REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_READ_WRITE, 16,
		NULL);
	buffer = buffer_of(bytes, 16);
	hidden = MAKE(clCreateBuffer, context, CL_MEM_HOST_WRITE_ONLY, 16, NULL);
	CHECK_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 1, 16, bytes, NO_EVENTS),
		 CL_INVALID_VALUE);
	CHECK_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, SIZE_MAX, 2, bytes, NO_EVENTS),
		 CL_INVALID_VALUE);
	CHECK_EQ(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 16, NULL, NO_EVENTS),
		 CL_INVALID_VALUE);
	CHECK_EQ(clEnqueueReadBuffer(queue, NULL, CL_TRUE, 0, 16, bytes, NO_EVENTS),
		 CL_INVALID_MEM_OBJECT);
	CHECK_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 16, bytes, 1, NULL, NULL),
		 CL_INVALID_EVENT_WAIT_LIST);
	CHECK_EQ(clEnqueueReadBuffer(queue, hidden, CL_TRUE, 0, 16, bytes, NO_EVENTS),
		 CL_INVALID_OPERATION);
	REFUSED(CL_INVALID_OPERATION, clEnqueueMapBuffer, queue, hidden, CL_TRUE, CL_MAP_READ, 0,
		16, NO_EVENTS);
	CHECK_EQ(clEnqueueFillBuffer(queue, buffer, bytes, 3, 0, 12, NO_EVENTS), CL_INVALID_VALUE);
	CHECK_EQ(clEnqueueFillBuffer(queue, buffer, bytes, 4, 2, 12, NO_EVENTS), CL_INVALID_VALUE);
	start();
	CHECK_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 16, bytes, NO_EVENTS),
		 CL_INVALID_CONTEXT);
}
