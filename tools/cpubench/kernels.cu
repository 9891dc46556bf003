// SPDX-License-Identifier: MIT
/* The benchmark's kernels, as a GPU programmer writes them. kernels.cl has the same in OpenCL C. */

#define TILE 16
#define BLOCK 256

extern "C" __global__ void empty(float *out, int n)
{
}

extern "C" __global__ void triad(const float *a, const float *b, float *out, int n)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;

	if (i < n)
		out[i] = a[i] + 3.0f * b[i];
}

extern "C" __global__ void stencil(const float *in, float *out, int n)
{
	int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
	int i = y * n + x;

	if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
		out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

extern "C" __global__ void convolve(const float *in, const float *weights, float *out, int n)
{
	int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
	float sum = 0;

	for (int dy = -2; dy <= 2; dy++) {
		for (int dx = -2; dx <= 2; dx++) {
			int column = min(max(x + dx, 0), n - 1), row = min(max(y + dy, 0), n - 1);

			sum += in[row * n + column] * weights[(dy + 2) * 5 + dx + 2];
		}
	}
	out[y * n + x] = sum;
}

extern "C" __global__ void matmul(const float *a, const float *b, float *out, int n)
{
	int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
	float sum = 0;

	if (x >= n || y >= n)
		return;
	for (int k = 0; k < n; k++)
		sum += a[y * n + k] * b[k * n + x];
	out[y * n + x] = sum;
}

extern "C" __global__ void matmul_tiled(const float *a, const float *b, float *out, int n)
{
	__shared__ float as[TILE][TILE], bs[TILE][TILE];
	int tx = threadIdx.x, ty = threadIdx.y;
	int x = blockIdx.x * TILE + tx, y = blockIdx.y * TILE + ty;
	float sum = 0;

	for (int t = 0; t < n; t += TILE) {
		as[ty][tx] = a[y * n + t + tx];
		bs[ty][tx] = b[(t + ty) * n + x];
		__syncthreads();
		for (int k = 0; k < TILE; k++)
			sum += as[ty][k] * bs[k][tx];
		__syncthreads();
	}
	out[y * n + x] = sum;
}

extern "C" __global__ void matvec(const float *a, const float *v, float *out, int n)
{
	int row = blockIdx.x * blockDim.x + threadIdx.x;
	float sum = 0;

	if (row >= n)
		return;
	for (int k = 0; k < n; k++)
		sum += a[row * n + k] * v[k];
	out[row] = sum;
}

extern "C" __global__ void transpose(const float *in, float *out, int n)
{
	__shared__ float tile[32][33];
	int tx = threadIdx.x, ty = threadIdx.y;

	for (int j = 0; j < 32; j += 8)
		tile[ty + j][tx] = in[(blockIdx.y * 32 + ty + j) * n + blockIdx.x * 32 + tx];
	__syncthreads();
	for (int j = 0; j < 32; j += 8)
		out[(blockIdx.x * 32 + ty + j) * n + blockIdx.y * 32 + tx] = tile[tx][ty + j];
}

extern "C" __global__ void reduce(const float *in, float *out, int n)
{
	__shared__ float sums[BLOCK];
	int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;

	sums[t] = i < n ? in[i] : 0;
	__syncthreads();
	for (int s = blockDim.x / 2; s > 0; s >>= 1) {
		if (t < s)
			sums[t] += sums[t + s];
		__syncthreads();
	}
	if (t == 0)
		out[blockIdx.x] = sums[0];
}

extern "C" __global__ void scan(const int *in, int *out, int n)
{
	__shared__ int sums[BLOCK];
	int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;

	sums[t] = in[i];
	__syncthreads();
	for (int d = 1; d < blockDim.x; d *= 2) {
		int before = t >= d ? sums[t - d] : 0;

		__syncthreads();
		sums[t] += before;
		__syncthreads();
	}
	out[i] = sums[t];
}

extern "C" __global__ void bitonic(const int *in, int *out, int n)
{
	__shared__ int keys[BLOCK];
	int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;

	keys[t] = in[i];
	__syncthreads();
	for (int k = 2; k <= blockDim.x; k *= 2) {
		for (int j = k / 2; j > 0; j /= 2) {
			int other = t ^ j;

			if (other > t) {
				int a = keys[t], b = keys[other];

				if ((a > b) == ((t & k) == 0)) {
					keys[t] = b;
					keys[other] = a;
				}
			}
			__syncthreads();
		}
	}
	out[i] = keys[t];
}

extern "C" __global__ void histogram(const int *in, int *out, int n)
{
	__shared__ int bins[BLOCK];
	int t = threadIdx.x;

	bins[t] = 0;
	__syncthreads();
	for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x)
		atomicAdd(&bins[in[i] & 255], 1);
	__syncthreads();
	atomicAdd(&out[t], bins[t]);
}

extern "C" __global__ void count_odd(const int *in, int *out, int n)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;

	if (i < n && (in[i] & 1))
		atomicAdd(out, 1);
}

extern "C" __global__ void mandelbrot(int *out, int n)
{
	int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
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

extern "C" __global__ void search(const int *sorted, const int *keys, int *out, int n)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x, key = keys[i], low = 0, high = n;

	while (low < high) {
		int middle = (low + high) / 2;

		if (sorted[middle] < key)
			low = middle + 1;
		else
			high = middle;
	}
	out[i] = low;
}

extern "C" __global__ void spmv(const int *starts, const int *columns, const float *values,
				const float *v, float *out, int n)
{
	int row = blockIdx.x * blockDim.x + threadIdx.x;
	float sum = 0;

	if (row >= n)
		return;
	for (int j = starts[row]; j < starts[row + 1]; j++)
		sum += values[j] * v[columns[j]];
	out[row] = sum;
}

extern "C" __global__ void kmeans(const float *points, const float *centres, int *out, int n)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x, best = 0;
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

extern "C" __global__ void nbody(const float4 *bodies, float *out, int n)
{
	__shared__ float4 tile[BLOCK];
	int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
	float4 own = bodies[i];
	float ax = 0, ay = 0, az = 0;

	for (int first = 0; first < n; first += BLOCK) {
		tile[t] = bodies[first + t];
		__syncthreads();
		for (int j = 0; j < BLOCK; j++) {
			float dx = tile[j].x - own.x, dy = tile[j].y - own.y,
			      dz = tile[j].z - own.z;
			float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
			float pull = tile[j].w * inverse * inverse * inverse;

			ax += dx * pull;
			ay += dy * pull;
			az += dz * pull;
		}
		__syncthreads();
	}
	out[i] = ax * ax + ay * ay + az * az;
}

__device__ float normal_below(float d)
{
	float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
	float tail = 0.39894228f * expf(-0.5f * d * d) * k *
		     (0.31938153f +
		      k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));

	return d > 0 ? 1.0f - tail : tail;
}

extern "C" __global__ void black_scholes(const float *a, const float *b, float *out, int n)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	float price = 10.0f + 20.0f * a[i], years = 0.5f + 2.0f * b[i],
	      spread = 0.3f * sqrtf(years);
	float d = (logf(price / 20.0f) + 0.065f * years) / spread;

	out[i] = price * normal_below(d) - 20.0f * expf(-0.02f * years) * normal_below(d - spread);
}

extern "C" __global__ void fourier(const float *in, float *out, int n)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	float sum = 0;

	for (int k = 1; k <= n; k++)
		sum += sinf(k * in[i]) * cosf(in[i] / k);
	out[i] = sum;
}
