// SPDX-License-Identifier: MIT
#include "selftests/cuda/texture/fixture.h"

static void check_increment(cudaArray_t array, int form)
{
	size_t bytes = array_bytes(array);
	uint32_t *in = malloc(bytes), *out = malloc(bytes);
	cudaSurfaceObject_t surface = new_surface(array);
	struct cudaResourceDesc resource;
	struct cudaExtent size;

	fill_random(in, bytes, bytes);
	array_write(array, in);
	OK(cudaArrayGetInfo(NULL, &size, NULL, array));
	increment(surface, form, size, 0);
	increment(surface, form, size, 0);
	array_read(array, out);
	for (size_t i = 0; i < bytes / sizeof(*in); i++)
		CHECK_EQ(out[i], in[i] + 2);
	OK(cudaGetSurfaceObjectResourceDesc(&resource, surface));
	CHECK(resource.res.array.array == array);
	OK(cudaDestroySurfaceObject(surface));
	free(in);
	free(out);
}

/* In a plain array, and in two levels of a mipmap. */
static void check_shape(int form, struct cudaExtent size, unsigned int flags)
{
	struct cudaChannelFormatDesc format = FORMAT(Unsigned, 32, 1);
	cudaMipmappedArray_t mipmap;
	cudaArray_t level;

	flags |= cudaArraySurfaceLoadStore;
	check_increment(new_array(format, size, flags, NULL), form);
	OK(cudaMallocMipmappedArray(&mipmap, &format, size, 4, flags));
	for (unsigned int i = 0; i < 4; i += 3) {
		OK(cudaGetMipmappedArrayLevel(&level, mipmap, i));
		check_increment(level, form);
	}
}

TEST(kernels_write_lines)
{
	check_shape(LINE, EXTENT(1000, 0, 0), 0);
	check_shape(LINES, EXTENT(100, 0, 5), cudaArrayLayered);
}

TEST(kernels_write_planes)
{
	check_shape(PLANE, EXTENT(100, 150, 0), 0);
	check_shape(PLANES, EXTENT(50, 70, 3), cudaArrayLayered);
}

TEST(kernels_write_volumes_and_cubes)
{
	check_shape(VOLUME, EXTENT(35, 20, 19), 0);
	check_shape(CUBE, EXTENT(20, 20, 6), cudaArrayCubemap);
	check_shape(CUBES, EXTENT(20, 20, 12), cudaArrayCubemap | cudaArrayLayered);
}

static void check_bounds(struct cudaChannelFormatDesc format)
{
	unsigned char want[7 * 5 * 16], got[sizeof(want)];
	cudaArray_t array = new_array(format, EXTENT(7, 5, 0), cudaArraySurfaceLoadStore, NULL);
	cudaSurfaceObject_t surface = new_surface(array);
	int size = (int)array_bytes(array) / 35;
	static const struct {
		int x, y, nearest;
		bool within;
	} places[] = { { 3, 2, 17, true },
		       { -1, 1, 7, false },
		       { 7, 1, 13, false },
		       { 2, -9, 2, false },
		       { 2, 5, 30, false } };

	fill_random(want, sizeof(want), size);
	array_write(array, want);
	for (size_t i = 0; i < 2 * sizeof(places) / sizeof(*places); i++) {
		union texel texel = invert(surface, places[i / 2].x, places[i / 2].y, size, i % 2);
		unsigned char *element = want + places[i / 2].nearest * size;

		for (int at = 0; at < size; at++) {
			bool reached = i % 2 || places[i / 2].within;

			CHECK_EQ(((unsigned char *)&texel)[at], reached ? element[at] : 0);
			element[at] ^= reached ? 0xff : 0;
		}
	}
	array_read(array, got);
	CHECK(!memcmp(got, want, 35 * size));
}

TEST(accesses_outside_a_surface_clamp_or_do_nothing)
{
	check_bounds(FORMAT(Unsigned, 8, 1));
	check_bounds(FORMAT(Unsigned, 8, 2));
	check_bounds(FORMAT(Float, 32, 1));
	check_bounds(FORMAT(Signed, 16, 4));
	check_bounds(FORMAT(Unsigned, 32, 4));
}

TEST(an_access_outside_a_surface_traps)
{
	cudaArray_t array =
		new_array(FORMAT(Signed, 32, 1), EXTENT(8, 8, 0), cudaArraySurfaceLoadStore, NULL);

	increment(new_surface(array), PLANE, EXTENT(8, 9, 0), 0);
	CHECK(cudaDeviceSynchronize() != cudaSuccess);
}

TEST(a_texture_sees_what_an_earlier_kernel_wrote)
{
	static const int zeros[64];
	struct cudaExtent size = { 8, 8, 0 };
	cudaArray_t array =
		new_array(FORMAT(Signed, 32, 1), size, cudaArraySurfaceLoadStore, zeros);
	cudaTextureObject_t texture = new_texture(resource_of(array), (struct cudaTextureDesc){});
	cudaSurfaceObject_t surface = new_surface(array);
	union texel texel;

	for (int round = 1; round < 10; round++) {
		increment(surface, PLANE, size, 0);
		sample(texture, PLANE, &(struct query){ .at = { 3, 4 } }, &texel, 1);
		CHECK_EQ(texel.integer[0], round);
	}
}
