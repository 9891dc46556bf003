// SPDX-License-Identifier: MIT
#include <math.h>

#include "selftests/cuda/texture/fixture.h"

#define DESC(...) ((struct cudaTextureDesc){ __VA_ARGS__ })
#define AT(...) ((struct query){ .at = { __VA_ARGS__ } })

static union texel texel_at(cudaTextureObject_t texture, int form, struct query query)
{
	union texel texel;

	sample(texture, form, &query, &texel, 1);
	return texel;
}

/* The values in these tests are whole sixteenths. */
#define EXPECT_AT(texture, form, query, want) \
	EXPECT(texel_at(texture, form, query).real[0] * 16, (want) * 16)

static float *counting(size_t count, size_t first)
{
	float *values = malloc(count * sizeof(float));

	for (size_t i = 0; i < count; i++)
		values[i] = (float)(first + i);
	return values;
}

/* Toward the element at @at, whose last coordinate counts faces. */
static struct query toward(const float at[3], float side)
{
	float s = at[0] / side * 2 - 1, t = at[1] / side * 2 - 1;
	const struct query faces[] = { AT(1, -t, -s), AT(-1, -t, s), AT(s, 1, t),
				       AT(s, -1, -t), AT(s, -t, 1),  AT(-s, -t, -1) };
	struct query query = faces[(int)at[2] % 6];

	query.layer = (int)at[2] / 6;
	return query;
}

/* Read each element, of which the first holds @first. */
static void check_all(cudaTextureObject_t texture, int form, cudaArray_t array, unsigned int level,
		      size_t first)
{
	size_t count = array_bytes(array) / sizeof(float);
	struct query *queries = malloc(count * sizeof(*queries));
	union texel *texels = malloc(count * sizeof(*texels));
	struct cudaExtent size;

	OK(cudaArrayGetInfo(NULL, &size, NULL, array));
	for (size_t i = 0; i < count; i++) {
		size_t sides[] = { size.width, size.height ?: 1, size.depth ?: 1 };
		size_t index[] = { i % sides[0], i / sides[0] % sides[1], i / sides[0] / sides[1] };

		queries[i].layer = (int)index[2];
		for (int axis = 0; axis < 3; axis++)
			queries[i].at[axis] = (float)index[axis] + 0.5f;
		if (form % LEVEL >= CUBE)
			queries[i] = toward(queries[i].at, (float)size.width);
		for (int axis = 0; axis < 3 && form >= LEVEL && form % LEVEL < CUBE; axis++)
			queries[i].at[axis] /= (float)sides[axis];
		queries[i].level = (float)level;
	}
	sample(texture, form, queries, texels, count);
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(texels[i].real[0], first + i);
	free(queries);
	free(texels);
}

static cudaArray_t count_in(cudaArray_t array, size_t first)
{
	float *values = counting(array_bytes(array) / sizeof(float), first);

	array_write(array, values);
	free(values);
	return array;
}

static struct cudaResourceDesc resource_of_mipmap(cudaMipmappedArray_t mipmap)
{
	return (struct cudaResourceDesc){ cudaResourceTypeMipmappedArray,
					  .res.mipmap = { mipmap } };
}

static void check_shape(int form, struct cudaExtent size, unsigned int flags)
{
	struct cudaChannelFormatDesc format = FORMAT(Float, 32, 1);
	cudaArray_t array = count_in(new_array(format, size, flags, NULL), 0), levels[5];
	cudaMipmappedArray_t mipmap;
	cudaTextureObject_t texture;

	check_all(new_texture(resource_of(array), DESC(.normalizedCoords = form >= CUBE)), form,
		  array, 0, 0);
	OK(cudaMallocMipmappedArray(&mipmap, &format, size, 5, flags));
	for (unsigned int i = 0; i < 5; i++) {
		OK(cudaGetMipmappedArrayLevel(&levels[i], mipmap, i));
		count_in(levels[i], i << 20);
	}
	texture = new_texture(resource_of_mipmap(mipmap),
			      DESC(.normalizedCoords = 1, .maxMipmapLevelClamp = 4));
	for (unsigned int i = 0; i < 5; i++)
		check_all(texture, form + LEVEL, levels[i], i, i << 20);
	check_all(new_texture(resource_of(levels[2]), DESC(.normalizedCoords = form >= CUBE)), form,
		  levels[2], 0, 2 << 20);
}

TEST(every_element_of_a_line_is_read)
{
	check_shape(LINE, EXTENT(1000, 0, 0), 0);
	check_shape(LINES, EXTENT(100, 0, 5), cudaArrayLayered);
}

TEST(every_element_of_a_plane_is_read)
{
	check_shape(PLANE, EXTENT(100, 150, 0), 0);
	check_shape(PLANES, EXTENT(50, 70, 3), cudaArrayLayered);
	check_shape(PLANES, EXTENT(50, 17, 3), cudaArrayLayered);
}

TEST(every_element_of_a_volume_is_read)
{
	check_shape(VOLUME, EXTENT(35, 20, 19), 0);
	check_shape(VOLUME, EXTENT(35, 40, 1), 0);
}

TEST(every_element_of_a_cube_is_read)
{
	check_shape(CUBE, EXTENT(20, 20, 6), cudaArrayCubemap);
	check_shape(CUBES, EXTENT(20, 20, 6), cudaArrayCubemap | cudaArrayLayered);
	check_shape(CUBES, EXTENT(20, 20, 18), cudaArrayCubemap | cudaArrayLayered);
}

static struct cudaResourceDesc counting_memory(size_t count)
{
	struct cudaResourceDesc resource = { cudaResourceTypeLinear,
					     .res.linear = { NULL, FORMAT(Float, 32, 1),
							     count * sizeof(float) } };
	float *values = counting(count, 1);

	OK(cudaMalloc(&resource.res.linear.devPtr, count * sizeof(float)));
	OK(cudaMemcpy(resource.res.linear.devPtr, values, count * sizeof(float),
		      cudaMemcpyDefault));
	free(values);
	return resource;
}

TEST(plain_memory_is_read)
{
	struct cudaResourceDesc resource = counting_memory(200000);
	cudaTextureObject_t texture = new_texture(resource, DESC());

	EXPECT_AT(texture, FETCH, AT(0), 1);
	EXPECT_AT(texture, FETCH, AT(199999), 200000);
	EXPECT_AT(texture, FETCH, AT(200000), 0);
	EXPECT_AT(texture, FETCH, AT(-1), 0);
	resource.resType = cudaResourceTypePitch2D;
	resource.res.pitch2D.width = 20;
	resource.res.pitch2D.height = 10;
	resource.res.pitch2D.pitchInBytes = 96;
	texture = new_texture(resource, DESC(.filterMode = cudaFilterModeLinear));
	EXPECT_AT(texture, PLANE, AT(3.5f, 2.5f), 52);
	EXPECT_AT(texture, PLANE, AT(3.75f, 3), 64.25);
	EXPECT_AT(texture, PLANE, AT(99, 99), 236);
}

TEST(edges_follow_the_address_mode)
{
	static const float values[] = { 1, 2, 3, 4 };
	static const float want[][4] = {
		[cudaAddressModeWrap] = { 3, 4, 1, 2.5f },
		[cudaAddressModeClamp] = { 1, 1, 4, 4 },
		[cudaAddressModeMirror] = { 2, 1, 4, 4 },
		[cudaAddressModeBorder] = { 9, 9, 9, 6.5f },
	};
	static const float places[] = { -0.375f, -0.125f, 1.125f, 1 };
	cudaArray_t array = new_array(FORMAT(Float, 32, 1), EXTENT(4, 1, 0), 0, values);

	for (enum cudaTextureAddressMode mode = 0; mode <= cudaAddressModeBorder; mode++) {
		cudaTextureObject_t texture = new_texture(
			resource_of(array), DESC({ mode, mode }, cudaFilterModeLinear,
						 .borderColor = { 9 }, .normalizedCoords = 1));

		for (int i = 0; i < 4; i++)
			EXPECT_AT(texture, PLANE, AT(places[i], 0.5f), want[mode][i]);
		OK(cudaDestroyTextureObject(texture));
	}
}

static union texel read_as(struct cudaChannelFormatDesc format, const void *element,
			   struct cudaTextureDesc desc)
{
	cudaArray_t array = new_array(format, EXTENT(1, 1, 0), 0, element);

	return texel_at(new_texture(resource_of(array), desc), PLANE, AT(0.5f, 0.5f));
}

TEST(formats_are_converted)
{
	struct cudaTextureDesc normalized = { .readMode = cudaReadModeNormalizedFloat };
	static const uint8_t bytes[] = { 255, 51, 128, 127 };
	static const uint16_t halves[] = { 0x3c00, 0xc100 };
	union texel texel = read_as(FORMAT(Signed, 8, 4), bytes, DESC());

	CHECK(texel.integer[0] == -1 && texel.integer[1] == 51 && texel.integer[2] == -128);
	texel = read_as(FORMAT(Unsigned, 16, 2), halves, DESC());
	CHECK(texel.integer[0] == 0x3c00 && texel.integer[1] == 0xc100);
	texel = read_as(FORMAT(Float, 16, 2), halves, DESC());
	CHECK(texel.real[0] == 1 && texel.real[1] == -2.5f);
	texel = read_as(FORMAT(Unsigned, 8, 4), bytes, normalized);
	CHECK(texel.real[0] == 1 && texel.real[1] == 0.2f);
	texel = read_as(FORMAT(Signed, 8, 4), bytes, normalized);
	CHECK(texel.real[2] == -1 && texel.real[3] == 1);
	normalized.sRGB = 1;
	texel = read_as(FORMAT(Unsigned, 8, 4), bytes, normalized);
	CHECK(fabsf(texel.real[2] - 0.2158f) < 0.001f && fabsf(texel.real[3] - 0.498f) < 0.001f);
}

TEST(four_neighbours_are_gathered)
{
	static const float values[] = { 0, 1, 0, 2, 0, 3, 0, 4 };
	cudaArray_t array =
		new_array(FORMAT(Float, 32, 2), EXTENT(2, 2, 0), cudaArrayTextureGather, values);
	union texel texel = texel_at(new_texture(resource_of(array), DESC()), GATHER, AT(1, 1));

	CHECK(texel.real[0] == 3 && texel.real[1] == 4 && texel.real[2] == 2 && texel.real[3] == 1);
}

TEST(levels_are_chosen_and_blended)
{
	struct cudaChannelFormatDesc format = FORMAT(Float, 32, 1);
	struct cudaTextureDesc desc = { .normalizedCoords = 1,
					.mipmapFilterMode = cudaFilterModeLinear,
					.maxMipmapLevelClamp = 3,
					.disableTrilinearOptimization = 1 };
	struct cudaResourceViewDesc view = { cudaResViewFormatFloat1, 16, 16, .firstMipmapLevel = 1,
					     .lastMipmapLevel = 2 };
	struct cudaResourceDesc resource;
	cudaMipmappedArray_t mipmap;
	cudaTextureObject_t texture;
	cudaArray_t level;

	OK(cudaMallocMipmappedArray(&mipmap, &format, EXTENT(16, 16, 0), 5, 0));
	for (unsigned int i = 0; i < 5; i++) {
		OK(cudaGetMipmappedArrayLevel(&level, mipmap, i));
		count_in(level, i * 16);
	}
	resource = resource_of_mipmap(mipmap);
	texture = new_texture(resource, desc);
	EXPECT_AT(texture, PLANE + LEVEL, (struct query){ .level = 1.25f }, 20);
	EXPECT_AT(texture, PLANE + LEVEL, (struct query){ .level = 9 }, 48);
	EXPECT_AT(texture, PLANE + GRADIENTS, (struct query){ .dx = { 0.25f } }, 32);
	OK(cudaCreateTextureObject(&texture, &resource, &desc, &view));
	EXPECT_AT(texture, PLANE + LEVEL, (struct query){ .level = 0 }, 16);
	EXPECT_AT(texture, PLANE + LEVEL, (struct query){ .level = 3 }, 32);
}

TEST(objects_describe_themselves)
{
	cudaArray_t array = new_array(FORMAT(Unsigned, 8, 2), EXTENT(5, 6, 7), 0, NULL);
	struct cudaTextureDesc desc = { { cudaAddressModeMirror },
					cudaFilterModeLinear,
					cudaReadModeNormalizedFloat,
					.normalizedCoords = 1 };
	cudaTextureObject_t texture = new_texture(resource_of(array), desc);
	union texel sizes = texel_at(texture, SIZES, AT(0));
	struct cudaResourceDesc resource;

	CHECK(!memcmp(sizes.integer, (int[]){ 5, 6, 7 }, 3 * sizeof(int)));
	EXPECT(sizes.integer[3], 1);
	OK(cudaGetTextureObjectResourceDesc(&resource, texture));
	CHECK(resource.resType == cudaResourceTypeArray && resource.res.array.array == array);
	desc = DESC();
	OK(cudaGetTextureObjectTextureDesc(&desc, texture));
	EXPECT(desc.addressMode[0], cudaAddressModeMirror);
	EXPECT(desc.filterMode, cudaFilterModeLinear);
	EXPECT(desc.readMode, cudaReadModeNormalizedFloat);
	EXPECT(desc.normalizedCoords, 1);
}

TEST(a_reused_number_shows_its_new_texture)
{
	struct cudaResourceDesc resource = counting_memory(128 * 50);

	for (int i = 0; i < 50; i++) {
		struct cudaResourceDesc part = resource;
		cudaTextureObject_t texture;

		part.res.linear.devPtr = (float *)resource.res.linear.devPtr + 128 * i;
		part.res.linear.sizeInBytes = 512;
		texture = new_texture(part, DESC());
		EXPECT_AT(texture, FETCH, AT(1), 128 * i + 2);
		OK(cudaDestroyTextureObject(texture));
	}
}

static cudaError_t try_texture(struct cudaResourceDesc resource, struct cudaTextureDesc desc)
{
	cudaTextureObject_t texture;

	return cudaCreateTextureObject(&texture, &resource, &desc, NULL);
}

TEST(bad_textures_are_refused)
{
	cudaArray_t words = new_array(FORMAT(Signed, 32, 1), EXTENT(4, 4, 0), 0, NULL);
	struct cudaResourceDesc memory = counting_memory(1024), odd = memory;

	EXPECT(try_texture(resource_of(words), DESC(.filterMode = cudaFilterModeLinear)),
	       cudaErrorInvalidFilterSetting);
	EXPECT(try_texture(resource_of(words), DESC(.readMode = cudaReadModeNormalizedFloat)),
	       cudaErrorInvalidNormSetting);
	EXPECT(try_texture(resource_of(NULL), DESC()), cudaErrorInvalidResourceHandle);
	odd.res.linear.devPtr = (char *)memory.res.linear.devPtr + 4;
	odd.res.linear.sizeInBytes = 16;
	EXPECT(try_texture(odd, DESC()), cudaErrorInvalidValue);
	memory.resType = cudaResourceTypePitch2D;
	memory.res.pitch2D.width = memory.res.pitch2D.height = 4;
	memory.res.pitch2D.pitchInBytes = 48;
	EXPECT(try_texture(memory, DESC()), cudaErrorInvalidValue);
	EXPECT(cudaDestroyTextureObject(0), cudaSuccess);
}
