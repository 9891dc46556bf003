// SPDX-License-Identifier: MIT
/* A kernel for each thing that a module can ask of the loader. Most work on io[0], in place. */
#include <assert.h>
#include <stdio.h>

#define KERNEL extern "C" __global__ void

__device__ int counter = 7;
__device__ int zeros[1000];
__device__ __align__(4096) int aligned = 1;
__constant__ int table[4] = { 10, 20, 30, 40 };
__device__ int *to_zeros = &zeros[5];
__device__ const int *to_table = &table[1];
__constant__ int *to_counter = &counter;
__device__ struct __attribute__((packed)) {
	char first;
	int *pointer;
} packed = { 1, &counter };

KERNEL empty()
{
}

KERNEL variables(int *io)
{
	*io = table[*io] + *to_zeros + *to_table + *to_counter + *packed.pointer + aligned;
}

KERNEL constant_pointer(int *io)
{
	const int *volatile pointer = &table[*io];

	*io = *pointer;
}

KERNEL mixed_params(int *io, char a, double b, short c)
{
	*io = a + b + c;
}

struct large {
	char bytes[20000];
};

KERNEL large_params(int *io, large a, int index)
{
	*io = a.bytes[index];
}

KERNEL __launch_bounds__(128) shared(int *io)
{
	__shared__ volatile int slots[100];

	slots[*io] = 5;
	asm volatile("bar.sync 3;" ::: "memory");
	*io += slots[*io];
}

__device__ __noinline__ int inner(int x)
{
	volatile int multiples[50];

	for (int i = 0; i < 50; i++)
		multiples[i] = x * i;
	return multiples[x];
}

__device__ __noinline__ int outer(int x)
{
	volatile int copies[20];

	copies[x] = x;
	return inner(copies[x]) + copies[x];
}

KERNEL calls(int *io)
{
	*io = outer(*io);
}

__device__ __noinline__ int fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

KERNEL recursion(int *io)
{
	*io = fibonacci(*io);
}

__device__ int negate(int x)
{
	return -x;
}

__device__ int (*functions[])(int) = { negate, inner };

KERNEL pointers(int *io)
{
	*io = functions[*io & 1](*io);
}

KERNEL jump_table(int *io)
{
	asm volatile("{\n"
		     "targets: .branchtargets zero, one, two, three;\n"
		     "	brx.idx %0, targets;\n"
		     "zero: st.volatile.u32 [%1], 100; bra end;\n"
		     "one: red.add.u32 [%1], 200; bra end;\n"
		     "two: red.xor.b32 [%1], 300; bra end;\n"
		     "three: red.max.u32 [%1], 400;\n"
		     "end:\n"
		     "}" ::"r"(*io),
		     "l"(io)
		     : "memory");
}

KERNEL asserts(int *io)
{
	assert(*io > 0);
	*io *= 2;
}

#ifndef RUNNABLE_ONLY
__device__ __noinline__ void report(int x)
{
	printf("%d\n", x);
}

KERNEL prints(int *io)
{
	report(*io);
}

KERNEL allocates(void **io)
{
	*io = malloc(8);
}

KERNEL samples(int *io, cudaTextureObject_t texture)
{
	*io = tex1Dfetch<int>(texture, 0);
}

KERNEL stores_to_surface(cudaSurfaceObject_t surface)
{
	surf1Dwrite(1, surface, 0);
}

KERNEL __cluster_dims__(2, 1, 1) clustered()
{
}

KERNEL stores_tensor(const void *map, int at)
{
	asm volatile(
		"cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%1];" ::"l"(
			map),
		"r"(at));
}

KERNEL names_a_kernel(void **io)
{
	*io = (void *)prints;
}

KERNEL grows_its_stack(int *io)
{
	volatile int *slots = (int *)alloca(*io);

	slots[io[1]] = 1;
	*io = slots[0];
}
#endif
