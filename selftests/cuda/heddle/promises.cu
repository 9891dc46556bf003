// SPDX-License-Identifier: MIT
/* What Heddle promises and NVIDIA's stack does not. */
#include <cuda.h>
#include <gpu/cuda.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/cuda/support.h"

__global__ void store(int *to, int value)
{
	*to = value;
}

static void check_launch(int value)
{
	int *device, result = 0;

	OK(cudaMalloc(&device, sizeof(int)));
	store<<<1, 1, 0, cudaStreamPerThread>>>(device, value);
	OK(cudaMemcpy(&result, device, sizeof(int), cudaMemcpyDeviceToHost));
	CHECK_EQ(result, value);
	OK(cudaFree(device));
}

static void capture_stderr(void)
{
	CHECK(dup2(memfd_create("stderr", 0), STDERR_FILENO) >= 0);
}

static int times_printed(const char *words)
{
	char text[4096] = "";
	int count = 0;

	CHECK(pread(STDERR_FILENO, text, sizeof(text) - 1, 0) >= 0);
	for (char *at = text; (at = strstr(at, words)) != NULL; at++)
		count++;
	return count;
}

TEST(a_missing_call_names_itself_once)
{
	const void *table;
	CUuuid id = {};

	capture_stderr();
	for (int i = 0; i < 2; i++) {
		EXPECT(cudaGraphicsUnregisterResource(NULL), cudaErrorNotSupported);
		EXPECT(cudaGetLastError(), cudaErrorNotSupported);
		EXPECT(cuCheckpointProcessLock(0, NULL), CUDA_ERROR_NOT_SUPPORTED);
		EXPECT(cuGetExportTable(&table, &id), CUDA_ERROR_NOT_SUPPORTED);
	}
	EXPECT(times_printed("cudaGraphicsUnregisterResource is not supported"), 1);
	EXPECT(times_printed("cuCheckpointProcessLock is not supported"), 1);
	EXPECT(times_printed("-cudart shared"), 1);

	setenv("HEDDLE_QUIET", "1", 1);
	EXPECT(cuCheckpointProcessUnlock(0, NULL), CUDA_ERROR_NOT_SUPPORTED);
	EXPECT(times_printed("cuCheckpointProcessUnlock"), 0);
}

TEST(every_version_of_every_driver_call_is_exported)
{
	static const struct {
		const char *name;
		int since;
	} versions[] = {
#include "versions.h"
	};

	CHECK(sizeof(versions) / sizeof(*versions) > 500);
	for (const auto &version : versions) {
		void *address;

		OK(cuGetProcAddress(version.name, &address, version.since, 0, NULL));
		if (!address)
			FAIL("%s of version %d is missing", version.name, version.since);
	}
}

TEST(an_unusable_device_is_explained)
{
	int count = 1;

	capture_stderr();
	setenv("HEDDLE_DEVICE", "abacus\033[2J", 1);
	store<<<1, 1>>>(NULL, 0);
	EXPECT(cudaGetLastError(), cudaErrorNoDevice);
	EXPECT(cudaGetDeviceCount(&count), cudaErrorNoDevice);
	EXPECT(count, 0);
	EXPECT(times_printed("abacus\\x1b[2J"), 1);
}

TEST(stale_and_made_up_handles_are_errors)
{
	void *const made_up = (void *)0x12345678;
	cudaFuncAttributes attributes;
	cudaStream_t stream;
	CUcontext context;
	cudaEvent_t event;

	OK(cudaStreamCreate(&stream));
	OK(cudaEventCreate(&event));
	OK(cudaStreamDestroy(stream));
	OK(cudaEventDestroy(event));
	EXPECT(cudaStreamSynchronize(stream), cudaErrorInvalidResourceHandle);
	EXPECT(cudaStreamDestroy(stream), cudaErrorInvalidResourceHandle);
	EXPECT(cudaEventQuery(event), cudaErrorInvalidResourceHandle);
	store<<<1, 1, 0, stream>>>(NULL, 0);
	EXPECT(cudaGetLastError(), cudaErrorInvalidResourceHandle);
	store<<<1, 2048>>>(NULL, 0);
	EXPECT(cudaGetLastError(), cudaErrorInvalidConfiguration);

	EXPECT(cudaLaunchKernel(made_up, 1, 1, NULL, 0, NULL), cudaErrorInvalidDeviceFunction);
	EXPECT(cudaFuncGetAttributes(&attributes, made_up), cudaErrorInvalidDeviceFunction);
	EXPECT(cudaStreamQuery((cudaStream_t)made_up), cudaErrorInvalidResourceHandle);
	EXPECT(cuLinkDestroy((CUlinkState)made_up), CUDA_ERROR_INVALID_HANDLE);
	EXPECT(cuModuleUnload((CUmodule)made_up), CUDA_ERROR_INVALID_HANDLE);
	EXPECT(cuCtxSetCurrent((CUcontext)made_up), CUDA_ERROR_INVALID_CONTEXT);
	OK(cuCtxCreate(&context, NULL, 0, 0));
	OK(cuCtxDestroy(context));
	EXPECT(cuCtxPushCurrent(context), CUDA_ERROR_INVALID_CONTEXT);
	EXPECT(cuCtxDestroy(context), CUDA_ERROR_INVALID_CONTEXT);
	check_launch(1);
}

TEST(a_truncated_module_is_refused_and_explained)
{
	int file = memfd_create("module", 0);
	size_t size;
	const void *image = test_data("cuda_module.fatbin", &size);
	CUmodule module;
	char path[64];

	capture_stderr();
	OK(cudaSetDevice(0));
	CHECK_EQ(write(file, image, size), size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	while (size) {
		size /= 2;
		OK(ftruncate(file, size));
		EXPECT(cuModuleLoad(&module, path), CUDA_ERROR_INVALID_IMAGE);
	}
	CHECK(times_printed("heddle: "));
	check_launch(1);
}

TEST(a_child_of_fork_runs_kernels)
{
	CUcontext inherited;
	cudaStream_t stream;
	void *memory;
	pid_t child;

	check_launch(1);
	OK(cuCtxCreate(&inherited, NULL, 0, 0));
	OK(cudaStreamCreate(&stream));
	OK(cudaMalloc(&memory, 64));
	child = fork();
	if (!child) {
		EXPECT(cudaFree(memory), cudaErrorInvalidValue);
		check_launch(2);
		EXPECT(cudaStreamSynchronize(stream), cudaErrorInvalidResourceHandle);
		EXPECT(cuCtxSetCurrent(inherited), CUDA_ERROR_INVALID_CONTEXT);
		exit(0);
	}
	check_exits_well(child);
	OK(cudaMemsetAsync(memory, 0, 64, stream));
	check_launch(3);
}

static void *launch_until_exit(void *started)
{
	for (;;) {
		check_launch(4);
		gate_open((int *)started);
	}
	return NULL;
}

/* Runs after the handlers that nvcc gave to atexit(). */
static bool launch_at_exit;
__attribute__((destructor)) static void launch_last(void)
{
	if (launch_at_exit)
		check_launch(5);
}

TEST(kernels_run_during_exit)
{
	static int started;
	pthread_t thread;

	OK(pthread_create(&thread, NULL, launch_until_exit, &started));
	gate_wait(&started);
	launch_at_exit = true;
}

TEST(a_fault_is_explained_and_a_reset_clears_it)
{
	capture_stderr();
	store<<<1, 1>>>(NULL, 0);
	EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
	EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
	EXPECT(times_printed("heddle: "), 1);
	OK(cudaDeviceReset());
	check_launch(6);
}

TEST(errors_are_sticky_until_the_program_recovers)
{
	int *device, result = 0;

	capture_stderr();
	OK(cudaMalloc(&device, sizeof(int)));
	store<<<1, 1>>>(device, 5);
	store<<<1, 1>>>((int *)4096, 6);
	EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
	EXPECT(cudaMemset(device, 0, sizeof(int)), cudaErrorIllegalAddress);
	CHECK(cuHeddleCtxRecover);
	OK(cuHeddleCtxRecover(NULL));
	OK(cuHeddleCtxCancel(NULL));
	EXPECT(cudaDeviceSynchronize(), cudaErrorLaunchTimeout);
	OK(cuHeddleCtxRecover(NULL));
	OK(cudaMemcpy(&result, device, sizeof(int), cudaMemcpyDeviceToHost));
	CHECK_EQ(result, 5);
	check_launch(7);
}

static void *cancel(void *)
{
	OK(cuHeddleCtxCancel(NULL));
	return NULL;
}

TEST(a_new_thread_can_cancel)
{
	pthread_t watchdog;

	capture_stderr();
	check_launch(1);
	OK(pthread_create(&watchdog, NULL, cancel, NULL));
	OK(pthread_join(watchdog, NULL));
	EXPECT(cudaDeviceSynchronize(), cudaErrorLaunchTimeout);
}

static void ignore_signal(int)
{
}

static void interrupt_until_open(void *gate)
{
	for (; !*(volatile int *)gate; usleep(100000))
		kill(getpid(), SIGINT);
}

TEST(a_reset_that_ctrl_c_ends_keeps_the_context)
{
	static int gate;
	void *memory;

	capture_stderr();
	signal(SIGINT, ignore_signal);
	OK(cudaMalloc(&memory, 64));
	OK(cudaLaunchHostFunc(0, interrupt_until_open, &gate));
	EXPECT(cudaDeviceReset(), cudaErrorTimeout);
	EXPECT(cudaStreamQuery(0), cudaErrorNotReady);
	gate_open(&gate);
	OK(cudaDeviceReset());
	EXPECT(cudaFree(memory), cudaErrorInvalidValue);
}

TEST(a_copy_in_the_legacy_stream_waits_for_both_contexts)
{
	int *first, *second, slept = 0, result = 0;
	CUcontext context;

	OK(cudaMalloc(&first, sizeof(int)));
	store<<<1, 1>>>(first, 1);
	OK(cuCtxCreate(&context, NULL, 0, 0));
	OK(cudaMalloc(&second, sizeof(int)));
	OK(cuCtxPopCurrent(NULL));
	OK(cudaLaunchHostFunc(0, set_after_delay, &slept));
	store<<<1, 1>>>(first, 3);
	OK(cuCtxPushCurrent(context));
	OK(cudaMemcpy(second, first, sizeof(int), cudaMemcpyDefault));
	OK(cudaMemcpy(&result, second, sizeof(int), cudaMemcpyDefault));
	CHECK_EQ(result, 3);
}

TEST(printf_and_malloc_have_limits)
{
	size_t size;

	OK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 20));
	OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 2 << 20));
	OK(cudaDeviceGetLimit(&size, cudaLimitPrintfFifoSize));
	EXPECT(size, 1 << 20);
	OK(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize));
	EXPECT(size, 2 << 20);
}
