// SPDX-License-Identifier: MIT
/* Draw a Julia set, check every pixel against the host, and save the picture. */
#include <math.h>
#include <png.h>

#include <vector>

#include "check.h"

const int WIDTH = 1280, HEIGHT = 720, MAX_STEPS = 400, TILE = 16;

__host__ __device__ unsigned char shade(float depth, float phase)
{
	return 255 * fminf(depth * 2.5f, 1) * (0.5f + 0.5f * cosf(9 * depth + phase));
}

/*
 * The orbit magnifies any difference in rounding. So each fused multiply-add is written out, which
 * leaves neither compiler a choice.
 */
__host__ __device__ uchar3 pixel(int column, int row)
{
	const float scale = 3.3f / WIDTH;
	float x = fmaf(column, scale, -WIDTH / 2 * scale),
	      y = fmaf(row, scale, -HEIGHT / 2 * scale);

	for (int step = 0; step < MAX_STEPS; step++) {
		float square = fmaf(x, x, y * y), next_x = fmaf(x, x, fmaf(-y, y, -0.8f));

		if (square > 256) {
			float depth = sqrtf((step + 4 - log2f(log2f(square))) / MAX_STEPS);

			return { shade(depth, 2.2f), shade(depth, 2.9f), shade(depth, 3.8f) };
		}
		y = fmaf(2 * x, y, 0.156f);
		x = next_x;
	}
	return { 0, 0, 0 };
}

__global__ void draw(uchar3 *picture)
{
	int column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;

	picture[row * WIDTH + column] = pixel(column, row);
}

/* The host's cosine and logarithm differ from the device's in their last bits. */
static bool matches(uchar3 a, uchar3 b)
{
	return abs(a.x - b.x) <= 1 && abs(a.y - b.y) <= 1 && abs(a.z - b.z) <= 1;
}

static bool save(const char *path, const uchar3 *picture)
{
	png_image image = {};

	image.version = PNG_IMAGE_VERSION;
	image.width = WIDTH;
	image.height = HEIGHT;
	image.format = PNG_FORMAT_RGB;
	if (png_image_write_to_file(&image, path, 0, picture, 0, NULL))
		return true;
	fprintf(stderr, "%s: %s\n", path, image.message);
	return false;
}

int main(int argc, char **argv)
{
	const char *path = argc > 1 ? argv[1] : "julia.png";
	std::vector<uchar3> picture(WIDTH * HEIGHT);
	const size_t size = picture.size() * sizeof(uchar3);
	cudaDeviceProp properties;
	uchar3 *device_picture;

	CHECK(cudaGetDeviceProperties(&properties, 0));
	CHECK(cudaMalloc(&device_picture, size));
	draw<<<dim3(WIDTH / TILE, HEIGHT / TILE), dim3(TILE, TILE)>>>(device_picture);
	CHECK(cudaGetLastError());
	CHECK(cudaMemcpy(picture.data(), device_picture, size, cudaMemcpyDeviceToHost));
	CHECK(cudaFree(device_picture));
	printf("Drew a Julia set of %d x %d pixels on: %s\n", WIDTH, HEIGHT, properties.name);

	for (int i = 0; i < WIDTH * HEIGHT; i++) {
		if (!matches(picture[i], pixel(i % WIDTH, i / WIDTH))) {
			fprintf(stderr, "pixel %d, %d is not the host's\n", i % WIDTH, i / WIDTH);
			return 1;
		}
	}
	if (!save(path, picture.data()))
		return 1;
	printf("Every pixel matches the host's. The picture is in %s\n", path);
	return 0;
}
