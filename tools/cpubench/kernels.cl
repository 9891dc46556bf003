// SPDX-License-Identifier: MIT
/* The benchmark's kernels, as in kernels.cu. */

#define TILE 16
#define BLOCK 256

__kernel void empty(__global float *out, int n)
{
}

__kernel void triad(__global const float *a, __global const float *b, __global float *out, int n)
{
	int i = get_global_id(0);

	if (i < n)
		out[i] = a[i] + 3.0f * b[i];
}

__kernel void stencil(__global const float *in, __global float *out, int n)
{
	int x = get_global_id(0), y = get_global_id(1);
	int i = y * n + x;

	if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
		out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

__kernel void convolve(__global const float *in, __global const float *weights, __global float *out,
		       int n)
{
	int x = get_global_id(0), y = get_global_id(1);
	float sum = 0;

	for (int dy = -2; dy <= 2; dy++) {
		for (int dx = -2; dx <= 2; dx++) {
			int column = min(max(x + dx, 0), n - 1), row = min(max(y + dy, 0), n - 1);

			sum += in[row * n + column] * weights[(dy + 2) * 5 + dx + 2];
		}
	}
	out[y * n + x] = sum;
}

__kernel void matmul(__global const float *a, __global const float *b, __global float *out, int n)
{
	int x = get_global_id(0), y = get_global_id(1);
	float sum = 0;

	if (x >= n || y >= n)
		return;
	for (int k = 0; k < n; k++)
		sum += a[y * n + k] * b[k * n + x];
	out[y * n + x] = sum;
}

__kernel void matmul_tiled(__global const float *a, __global const float *b, __global float *out,
			   int n)
{
	__local float as[TILE][TILE], bs[TILE][TILE];
	int tx = get_local_id(0), ty = get_local_id(1);
	int x = get_group_id(0) * TILE + tx, y = get_group_id(1) * TILE + ty;
	float sum = 0;

	for (int t = 0; t < n; t += TILE) {
		as[ty][tx] = a[y * n + t + tx];
		bs[ty][tx] = b[(t + ty) * n + x];
		barrier(CLK_LOCAL_MEM_FENCE);
		for (int k = 0; k < TILE; k++)
			sum += as[ty][k] * bs[k][tx];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	out[y * n + x] = sum;
}

__kernel void matvec(__global const float *a, __global const float *v, __global float *out, int n)
{
	int row = get_global_id(0);
	float sum = 0;

	if (row >= n)
		return;
	for (int k = 0; k < n; k++)
		sum += a[row * n + k] * v[k];
	out[row] = sum;
}

__kernel void transpose(__global const float *in, __global float *out, int n)
{
	__local float tile[32][33];
	int tx = get_local_id(0), ty = get_local_id(1);

	for (int j = 0; j < 32; j += 8)
		tile[ty + j][tx] =
			in[(get_group_id(1) * 32 + ty + j) * n + get_group_id(0) * 32 + tx];
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int j = 0; j < 32; j += 8)
		out[(get_group_id(0) * 32 + ty + j) * n + get_group_id(1) * 32 + tx] =
			tile[tx][ty + j];
}

__kernel void reduce(__global const float *in, __global float *out, int n)
{
	__local float sums[BLOCK];
	int t = get_local_id(0), i = get_global_id(0);

	sums[t] = i < n ? in[i] : 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int s = get_local_size(0) / 2; s > 0; s >>= 1) {
		if (t < s)
			sums[t] += sums[t + s];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	if (t == 0)
		out[get_group_id(0)] = sums[0];
}

__kernel void scan(__global const int *in, __global int *out, int n)
{
	__local int sums[BLOCK];
	int t = get_local_id(0), i = get_global_id(0);

	sums[t] = in[i];
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int d = 1; d < get_local_size(0); d *= 2) {
		int before = t >= d ? sums[t - d] : 0;

		barrier(CLK_LOCAL_MEM_FENCE);
		sums[t] += before;
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	out[i] = sums[t];
}

__kernel void bitonic(__global const int *in, __global int *out, int n)
{
	__local int keys[BLOCK];
	int t = get_local_id(0), i = get_global_id(0);

	keys[t] = in[i];
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int k = 2; k <= get_local_size(0); k *= 2) {
		for (int j = k / 2; j > 0; j /= 2) {
			int other = t ^ j;

			if (other > t) {
				int a = keys[t], b = keys[other];

				if ((a > b) == ((t & k) == 0)) {
					keys[t] = b;
					keys[other] = a;
				}
			}
			barrier(CLK_LOCAL_MEM_FENCE);
		}
	}
	out[i] = keys[t];
}

__kernel void histogram(__global const int *in, __global int *out, int n)
{
	__local int bins[BLOCK];
	int t = get_local_id(0);

	bins[t] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int i = get_global_id(0); i < n; i += get_global_size(0))
		atomic_add(&bins[in[i] & 255], 1);
	barrier(CLK_LOCAL_MEM_FENCE);
	atomic_add(&out[t], bins[t]);
}

__kernel void count_odd(__global const int *in, __global int *out, int n)
{
	int i = get_global_id(0);

	if (i < n && (in[i] & 1))
		atomic_add(out, 1);
}

__kernel void mandelbrot(__global int *out, int n)
{
	int x = get_global_id(0), y = get_global_id(1);
	float cr = x * 3.0f / n - 2.0f, ci = y * 3.0f / n - 1.5f, zr = 0, zi = 0;
	int steps = 0;

	while (steps < 256 && zr * zr + zi * zi < 4.0f) {
		float t = zr * zr - zi * zi + cr;

		zi = 2.0f * zr * zi + ci;
		zr = t;
		steps++;
	}
	out[y * n + x] = steps;
}

__kernel void search(__global const int *sorted, __global const int *keys, __global int *out, int n)
{
	int i = get_global_id(0), key = keys[i], low = 0, high = n;

	while (low < high) {
		int middle = (low + high) / 2;

		if (sorted[middle] < key)
			low = middle + 1;
		else
			high = middle;
	}
	out[i] = low;
}

__kernel void spmv(__global const int *starts, __global const int *columns,
		   __global const float *values, __global const float *v, __global float *out,
		   int n)
{
	int row = get_global_id(0);
	float sum = 0;

	if (row >= n)
		return;
	for (int j = starts[row]; j < starts[row + 1]; j++)
		sum += values[j] * v[columns[j]];
	out[row] = sum;
}

__kernel void kmeans(__global const float *points, __global const float *centres, __global int *out,
		     int n)
{
	int i = get_global_id(0), best = 0;
	float nearest = 1e30f;

	for (int c = 0; c < n; c++) {
		float squares = 0;

		for (int k = 0; k < 8; k++) {
			float d = points[i * 8 + k] - centres[c * 8 + k];

			squares += d * d;
		}
		if (squares < nearest) {
			nearest = squares;
			best = c;
		}
	}
	out[i] = best;
}

__kernel void nbody(__global const float4 *bodies, __global float *out, int n)
{
	__local float4 tile[BLOCK];
	int t = get_local_id(0), i = get_global_id(0);
	float4 own = bodies[i];
	float ax = 0, ay = 0, az = 0;

	for (int first = 0; first < n; first += BLOCK) {
		tile[t] = bodies[first + t];
		barrier(CLK_LOCAL_MEM_FENCE);
		for (int j = 0; j < BLOCK; j++) {
			float dx = tile[j].x - own.x, dy = tile[j].y - own.y,
			      dz = tile[j].z - own.z;
			float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
			float pull = tile[j].w * inverse * inverse * inverse;

			ax += dx * pull;
			ay += dy * pull;
			az += dz * pull;
		}
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	out[i] = ax * ax + ay * ay + az * az;
}

float normal_below(float d)
{
	float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
	float tail = 0.39894228f * exp(-0.5f * d * d) * k *
		     (0.31938153f +
		      k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));

	return d > 0 ? 1.0f - tail : tail;
}

__kernel void black_scholes(__global const float *a, __global const float *b, __global float *out,
			    int n)
{
	int i = get_global_id(0);
	float price = 10.0f + 20.0f * a[i], years = 0.5f + 2.0f * b[i], spread = 0.3f * sqrt(years);
	float d = (log(price / 20.0f) + 0.065f * years) / spread;

	out[i] = price * normal_below(d) - 20.0f * exp(-0.02f * years) * normal_below(d - spread);
}

__kernel void fourier(__global const float *in, __global float *out, int n)
{
	int i = get_global_id(0);
	float sum = 0;

	for (int k = 1; k <= n; k++)
		sum += sin(k * in[i]) * cos(in[i] / k);
	out[i] = sum;
}
