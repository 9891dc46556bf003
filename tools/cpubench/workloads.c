// SPDX-License-Identifier: MIT
/* Each kernel's inputs, and the results that it must give. */
#include <math.h>

#include "tools/cpubench/cpubench.h"

#define K 1024
#define M (K * K)
#define BLOCK 256
#define SPARSE_ROWS (128 * K)
#define SPARSE_ROW_PITCH 16

static u32 mix(u32 x)
{
	x = (x ^ x >> 16) * 0x7feb352d + 1;
	x = (x ^ x >> 15) * 0x846ca68b;
	return x ^ x >> 16;
}

static union word fraction(u32 i)
{
	return (union word){ .f = (mix(i) >> 8) * 0x1p-24f };
}

static union word other_fraction(u32 i)
{
	return fraction(~i);
}

static union word number(u32 i)
{
	return (union word){ .i = mix(i) % M };
}

static union word rising(u32 i)
{
	return (union word){ .i = 16 * i + mix(i) % 16 };
}

/* In each 16 rows, one has some 150 entries and the others from 0 to 15. */
static union word row_start(u32 i)
{
	int start = i / 16 * 16 * SPARSE_ROW_PITCH;

	for (u32 row = i & -16; row < i; row++)
		start += mix(row) % 16;
	return (union word){ .i = start };
}

static union word column(u32 i)
{
	return (union word){ .i = (i / SPARSE_ROW_PITCH + mix(i) % (4 * K)) % SPARSE_ROWS };
}

static double triad(union word *const *in, __unused int n, int i)
{
	return in[0][i].f + 3.0 * in[1][i].f;
}

static double stencil(union word *const *in, int n, int i)
{
	const union word *at = &in[0][i];

	if (i % n % (n - 1) == 0 || i / n % (n - 1) == 0)
		return 0;
	return 0.2 * (at[0].f + at[-1].f + at[1].f + at[-n].f + at[n].f);
}

static int clamp(int value, int n)
{
	return value < 0 ? 0 : value < n ? value : n - 1;
}

static double convolve(union word *const *in, int n, int i)
{
	double sum = 0;

	for (int k = 0; k < 25; k++)
		sum += in[0][clamp(i / n + k / 5 - 2, n) * n + clamp(i % n + k % 5 - 2, n)].f *
		       in[1][k].f;
	return sum;
}

static double dot(const union word *a, const union word *b, int stride, int count)
{
	double sum = 0;

	for (int k = 0; k < count; k++)
		sum += (double)a[k].f * b[k * stride].f;
	return sum;
}

static double matmul(union word *const *in, int n, int i)
{
	return dot(&in[0][i / n * n], &in[1][i % n], n, n);
}

static double matvec(union word *const *in, int n, int i)
{
	return dot(&in[0][i * n], in[1], 1, n);
}

static double transpose(union word *const *in, int n, int i)
{
	return in[0][i % n * n + i / n].f;
}

static double reduce(union word *const *in, __unused int n, int i)
{
	return dot(&in[0][i * BLOCK], &(union word){ .f = 1 }, 0, BLOCK);
}

static double scan(union word *const *in, __unused int n, int i)
{
	double sum = 0;

	for (int k = i & -BLOCK; k <= i; k++)
		sum += in[0][k].i;
	return sum;
}

static double bitonic(union word *const *in, __unused int n, int i)
{
	const union word *keys = &in[0][i & -BLOCK];
	int best = M;

	for (int k = 0; k < BLOCK; k++) {
		int rank = 0;

		for (int j = 0; j < BLOCK; j++)
			rank += keys[j].i <= keys[k].i;
		if (rank > i % BLOCK && keys[k].i < best)
			best = keys[k].i;
	}
	return best;
}

static double count_matches(const union word *in, int n, int mask, int value)
{
	int count = 0;

	for (int k = 0; k < n; k++)
		count += (in[k].i & mask) == value;
	return count;
}

static double histogram(union word *const *in, int n, int i)
{
	return count_matches(in[0], n, 255, i);
}

static double count_odd(union word *const *in, int n, __unused int i)
{
	return count_matches(in[0], n, 1, 1);
}

static int escape_time(double cr, double ci)
{
	double zr = 0, zi = 0;
	int steps = 0;

	for (; steps < 256 && zr * zr + zi * zi < 4; steps++) {
		double t = zr * zr - zi * zi + cr;

		zi = 2 * zr * zi + ci;
		zr = t;
	}
	return steps;
}

static double mandelbrot(__unused union word *const *in, int n, int i)
{
	int x = i % n, y = i / n;
	double cr = x * 3.0 / n - 2, ci = y * 3.0 / n - 1.5;
	int steps = escape_time(cr, ci);

	for (int k = 0; k < 4; k++)
		if (escape_time(cr + (k & 1 ? 1e-5 : -1e-5), ci + (k & 2 ? 1e-5 : -1e-5)) != steps)
			return NAN;
	return steps;
}

static double search(union word *const *in, int n, int i)
{
	int below = 0;

	while (below < n && in[0][below].i < in[1][i].i)
		below++;
	return below;
}

static double spmv(union word *const *in, __unused int n, int i)
{
	double sum = 0;

	for (int j = in[0][i].i; j < in[0][i + 1].i; j++)
		sum += (double)in[2][j].f * in[3][in[1][j].i].f;
	return sum;
}

static double kmeans(union word *const *in, int n, int i)
{
	double nearest = INFINITY, best = NAN;

	for (int c = 0; c < n; c++) {
		double squares = 0;

		for (int k = 0; k < 8; k++)
			squares += pow(in[0][i * 8 + k].f - in[1][c * 8 + k].f, 2);
		if (squares < nearest + 1e-5)
			best = squares < nearest - 1e-5 ? c : NAN;
		nearest = fmin(nearest, squares);
	}
	return best;
}

static double nbody(union word *const *in, int n, int i)
{
	double pull[3] = {};

	for (int j = 0; j < n; j++) {
		double d[3], squares = 0.01;

		for (int k = 0; k < 3; k++) {
			d[k] = in[0][4 * j + k].f - in[0][4 * i + k].f;
			squares += d[k] * d[k];
		}
		for (int k = 0; k < 3; k++)
			pull[k] += d[k] * in[0][4 * j + 3].f / (squares * sqrt(squares));
	}
	return pull[0] * pull[0] + pull[1] * pull[1] + pull[2] * pull[2];
}

static double black_scholes(union word *const *in, __unused int n, int i)
{
	double price = 10 + 20 * in[0][i].f, years = 0.5 + 2 * in[1][i].f,
	       spread = 0.3 * sqrt(years);
	double d = (log(price / 20) + 0.065 * years) / spread;

	return price * erfc(-d * M_SQRT1_2) / 2 -
	       20 * exp(-0.02 * years) * erfc((spread - d) * M_SQRT1_2) / 2;
}

static double fourier(union word *const *in, int n, int i)
{
	double x = in[0][i].f, sum = 0;

	for (int k = 1; k <= n; k++)
		sum += sin(k * x) * cos(x / k);
	return sum;
}

#define LINE(threads) { (threads) / BLOCK, 1 }, { BLOCK, 1 }
#define SQUARE(n, x, y) { (n) / (x), (n) / (y) }, { x, y }, n

/* clang-format off */
const struct workload workloads[] = {
	{ "empty", "", { 1, 1 }, { 1, 1 }, 0, {}, 1, true, NULL },
	{ "triad", "streaming", LINE(4 * M), 4 * M, { { 4 * M, fraction }, { 4 * M, other_fraction } },
	  4 * M, false, triad },
	{ "stencil", "streaming", SQUARE(2000, 16, 16), { { 2000 * 2000, fraction } },
	  2000 * 2000, false, stencil },
	{ "convolve", "streaming", SQUARE(K, 32, 8), { { M, fraction }, { 25, other_fraction } },
	  M, false, convolve },
	{ "matmul", "dense", SQUARE(512, 16, 16), { { M / 4, fraction }, { M / 4, other_fraction } },
	  M / 4, false, matmul },
	{ "matvec", "dense", LINE(2 * K), 2 * K, { { 4 * M, fraction }, { 2 * K, other_fraction } },
	  2 * K, false, matvec },
	{ "kmeans", "dense", LINE(M / 4), 32, { { 2 * M, fraction }, { 32 * 8, other_fraction } },
	  M / 4, true, kmeans },
	{ "matmul_tiled", "tiled", SQUARE(512, 16, 16),
	  { { M / 4, fraction }, { M / 4, other_fraction } }, M / 4, false, matmul },
	{ "transpose", "tiled", { 64, 64 }, { 32, 8 }, 2 * K, { { 4 * M, fraction } },
	  4 * M, false, transpose },
	{ "nbody", "tiled", LINE(4 * K), 4 * K, { { 16 * K, fraction } }, 4 * K, false, nbody },
	{ "reduce", "barriers", LINE(4 * M), 4 * M, { { 4 * M, fraction } },
	  4 * M / BLOCK, false, reduce },
	{ "scan", "barriers", LINE(2 * M), 2 * M, { { 2 * M, number } }, 2 * M, true, scan },
	{ "bitonic", "barriers", LINE(M / 4), M / 4, { { M / 4, number } }, M / 4, true, bitonic },
	{ "histogram", "atomic", LINE(64 * BLOCK), 4 * M, { { 4 * M, number } }, 256, true, histogram },
	{ "count_odd", "atomic", LINE(M), M, { { M, number } }, 1, true, count_odd },
	{ "mandelbrot", "divergent", SQUARE(K, 16, 16), {}, M, true, mandelbrot },
	{ "search", "divergent", LINE(M / 4), 64 * K, { { 64 * K, rising }, { M / 4, number } },
	  M / 4, true, search },
	{ "spmv", "sparse", LINE(SPARSE_ROWS), SPARSE_ROWS,
	  { { SPARSE_ROWS + 1, row_start }, { SPARSE_ROWS * SPARSE_ROW_PITCH, column },
	    { SPARSE_ROWS * SPARSE_ROW_PITCH, fraction }, { SPARSE_ROWS, other_fraction } },
	  SPARSE_ROWS, false, spmv },
	{ "black_scholes", "transcendental", LINE(M), M, { { M, fraction }, { M, other_fraction } },
	  M, false, black_scholes },
	{ "fourier", "transcendental", LINE(M / 16), 32, { { M / 16, fraction } },
	  M / 16, false, fourier },
};
/* clang-format on */

const u32 workload_count = ARRAY_SIZE(workloads);
