// SPDX-License-Identifier: MIT
/* The optional calls that no device has. The loader would jump to an empty entry of the table. */
#include "libgpu/opencl/opencl.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define REFUSE(name, error, ...) \
	cl_int name(__VA_ARGS__) \
	{                        \
		return error;    \
	}
#define REFUSE_TO_MAKE(type, name, error, ...)            \
	type name(__VA_ARGS__, cl_int *errcode_ret)       \
	{                                                 \
		return created(NULL, error, errcode_ret); \
	}
#define EVENTS cl_uint count, const cl_event *waits, cl_event *event
#define QUERY size_t room, void *value, size_t *size
#define ON_CONTEXT (object_is(context, OBJECT_CONTEXT) ? CL_INVALID_OPERATION : CL_INVALID_CONTEXT)
#define ON_QUEUE (object_is(queue, OBJECT_QUEUE) ? CL_INVALID_OPERATION : CL_INVALID_COMMAND_QUEUE)
#define ON_DEVICE (clRetainDevice(device) ?: CL_INVALID_VALUE)

/* clang-format off */
REFUSE(clSetCommandQueueProperty, ON_QUEUE, cl_command_queue queue,
       cl_command_queue_properties flags, cl_bool on, cl_command_queue_properties *old)
REFUSE(clSetDefaultDeviceCommandQueue, ON_CONTEXT, cl_context context, cl_device_id device,
       cl_command_queue queue)
REFUSE(clEnqueueNativeKernel, ON_QUEUE, cl_command_queue queue, void (*function)(void *),
       void *args, size_t size, cl_uint mem_count, const cl_mem *mems, const void **places, EVENTS)

REFUSE(clCreateSubDevices, ON_DEVICE, cl_device_id device, const cl_device_partition_property *how,
       cl_uint room, cl_device_id *devices, cl_uint *count)
REFUSE(clCreateSubDevicesEXT, ON_DEVICE, cl_device_id device,
       const cl_device_partition_property_ext *how, cl_uint room, cl_device_id *devices,
       cl_uint *count)
REFUSE(clRetainDeviceEXT, clRetainDevice(device), cl_device_id device)
REFUSE(clReleaseDeviceEXT, clReleaseDevice(device), cl_device_id device)

REFUSE_TO_MAKE(cl_mem, clCreatePipe, ON_CONTEXT, cl_context context, cl_mem_flags flags,
	       cl_uint packet_size, cl_uint packets, const cl_pipe_properties *properties)
REFUSE(clGetPipeInfo, CL_INVALID_MEM_OBJECT, cl_mem pipe, cl_pipe_info name, QUERY)

/* No context is made from OpenGL's or EGL's. */
REFUSE(clGetGLContextInfoKHR, CL_INVALID_OPERATION, const cl_context_properties *properties,
       cl_gl_context_info name, QUERY)
REFUSE_TO_MAKE(cl_mem, clCreateFromGLBuffer, CL_INVALID_CONTEXT, cl_context context,
	       cl_mem_flags flags, cl_GLuint buffer)
REFUSE_TO_MAKE(cl_mem, clCreateFromGLRenderbuffer, CL_INVALID_CONTEXT, cl_context context,
	       cl_mem_flags flags, cl_GLuint buffer)
#define TEXTURE cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level, cl_GLuint id
REFUSE_TO_MAKE(cl_mem, clCreateFromGLTexture, CL_INVALID_CONTEXT, TEXTURE)
REFUSE_TO_MAKE(cl_mem, clCreateFromGLTexture2D, CL_INVALID_CONTEXT, TEXTURE)
REFUSE_TO_MAKE(cl_mem, clCreateFromGLTexture3D, CL_INVALID_CONTEXT, TEXTURE)
REFUSE_TO_MAKE(cl_event, clCreateEventFromGLsyncKHR, CL_INVALID_CONTEXT, cl_context context,
	       cl_GLsync sync)
REFUSE(clGetGLObjectInfo, CL_INVALID_GL_OBJECT, cl_mem mem, cl_gl_object_type *type, cl_GLuint *id)
REFUSE(clGetGLTextureInfo, CL_INVALID_GL_OBJECT, cl_mem mem, cl_gl_texture_info name, QUERY)
REFUSE_TO_MAKE(cl_mem, clCreateFromEGLImageKHR, ON_CONTEXT, cl_context context,
	       CLeglDisplayKHR display, CLeglImageKHR image, cl_mem_flags flags,
	       const cl_egl_image_properties_khr *properties)
REFUSE_TO_MAKE(cl_event, clCreateEventFromEGLSyncKHR, ON_CONTEXT, cl_context context,
	       CLeglSyncKHR sync, CLeglDisplayKHR display)
#define OBJECTS cl_command_queue queue, cl_uint mem_count, const cl_mem *mems, EVENTS
REFUSE(clEnqueueAcquireGLObjects, CL_INVALID_CONTEXT, OBJECTS)
REFUSE(clEnqueueReleaseGLObjects, CL_INVALID_CONTEXT, OBJECTS)
REFUSE(clEnqueueAcquireEGLObjectsKHR, ON_QUEUE, OBJECTS)
REFUSE(clEnqueueReleaseEGLObjectsKHR, ON_QUEUE, OBJECTS)
/* clang-format on */
