// SPDX-License-Identifier: MIT
/* Those of kernels.cu that OpenCL's rows use. */
#define KERNEL(name) \
	kernel void name(global uint *out, global const uint *in, uint n, uint a, uint b)

KERNEL(advance)
{
	*out = *out * a + b;
}

KERNEL(advance_ptx)
{
	*out = *out * a + b;
}

KERNEL(write_line)
{
	for (uint i = get_global_id(0); i < n; i += get_global_size(0))
		out[i] = a * i + b;
}

KERNEL(count_line)
{
	uint count = 0;

	for (uint i = get_global_id(0); i < n; i += get_global_size(0))
		count += in[i] == a * i + b;
	atomic_add(out, count);
}

KERNEL(reverse)
{
	out[get_global_id(0)] = in[n - 1 - get_global_id(0)] + 1;
}

KERNEL(axpy)
{
	out[get_global_id(0)] += a * in[get_global_id(0)];
}
