// SPDX-License-Identifier: MIT
/* The loader counts the devices in every program that uses OpenCL, so that opens none. */
#include "libgpu/opencl/opencl.h"
#include "libgpu/util/tell.h"

#define KNOWN_TYPES                                                         \
	(CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | \
	 CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM)

static struct _cl_device_id all_devices[MAX_DEVICES];
static unsigned int device_count;

static void count_devices(void)
{
	if (gpu_device_count(&device_count))
		tell_once("%s", gpu_error_message());
	device_count = min_u64(device_count, MAX_DEVICES);
	for (unsigned int i = 0; i < device_count; i++) {
		object_init(&all_devices[i].object, OBJECT_DEVICE, NULL);
		all_devices[i].index = i;
	}
}

cl_int device_open(cl_device_id device)
{
	const gpu_device_info *info;

	if (!object_is(device, OBJECT_DEVICE))
		return CL_INVALID_DEVICE;
	if (device->info)
		return CL_SUCCESS;
	if (gpu_device_describe(device->index, &info)) {
		tell_once("%s", gpu_error_message());
		return CL_DEVICE_NOT_AVAILABLE;
	}
	device->unified = info->shares_host_memory;
	device->info = info;
	return CL_SUCCESS;
}

cl_int devices_of_type(cl_device_type type, cl_device_id devices[MAX_DEVICES], cl_uint *count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	*count = 0;
	if (!type || (type != CL_DEVICE_TYPE_ALL && type & ~(cl_device_type)KNOWN_TYPES))
		return CL_INVALID_DEVICE_TYPE;
	pthread_once(&once, count_devices);
	if (type & CL_DEVICE_TYPE_GPU)
		*count = device_count;
	else if (type & CL_DEVICE_TYPE_DEFAULT)
		*count = !!device_count;
	for (cl_uint i = 0; i < *count; i++)
		devices[i] = &all_devices[i];
	return *count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
		      cl_device_id *devices, cl_uint *count)
{
	cl_device_id found[MAX_DEVICES];
	cl_uint found_count;
	cl_int error;

	if (platform && platform != &the_platform)
		return CL_INVALID_PLATFORM;
	if (devices ? !room : !count)
		return CL_INVALID_VALUE;
	error = devices_of_type(type, found, &found_count);
	if (devices)
		memcpy(devices, found, min_u64(room, found_count) * sizeof(*found));
	if (count)
		*count = found_count;
	return error;
}

cl_int clRetainDevice(cl_device_id device)
{
	return object_is(device, OBJECT_DEVICE) ? CL_SUCCESS : CL_INVALID_DEVICE;
}

cl_int clReleaseDevice(cl_device_id device)
{
	return clRetainDevice(device);
}

/* Events' times are given on the host's clock, so it is the device's timer too. */
cl_int clGetHostTimer(cl_device_id device, cl_ulong *host)
{
	if (!object_is(device, OBJECT_DEVICE))
		return CL_INVALID_DEVICE;
	if (!host)
		return CL_INVALID_VALUE;
	*host = now_ns();
	return CL_SUCCESS;
}

cl_int clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *device_time, cl_ulong *host)
{
	cl_int error = clGetHostTimer(device, device_time ? host : NULL);

	if (!error)
		*device_time = *host; /* NOLINT(clang-analyzer-core.NullDereference) */
	return error;
}
