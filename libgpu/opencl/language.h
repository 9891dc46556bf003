/* SPDX-License-Identifier: MIT */
/* What OpenCL C has here. The compiler enables just this, and devices report it. */
#ifndef LIBGPU_OPENCL_LANGUAGE_H
#define LIBGPU_OPENCL_LANGUAGE_H

/* X(major, minor). Without -cl-std, it is 1.2. */
#define LANGUAGE_VERSIONS(X) X(1, 0) X(1, 1) X(1, 2) X(3, 0)
#define SPIRV_VERSIONS(X) X(1, 0) X(1, 1) X(1, 2)

#define LANGUAGE_EXTENSIONS(X)                  \
	X(cl_khr_3d_image_writes)               \
	X(cl_khr_byte_addressable_store)        \
	X(cl_khr_fp64)                          \
	X(cl_khr_global_int32_base_atomics)     \
	X(cl_khr_global_int32_extended_atomics) \
	X(cl_khr_local_int32_base_atomics)      \
	X(cl_khr_local_int32_extended_atomics)  \
	X(cl_khr_int64_base_atomics)            \
	X(cl_khr_int64_extended_atomics)

#define LANGUAGE_FEATURES(X)                         \
	X(__opencl_c_3d_image_writes)                \
	X(__opencl_c_atomic_order_acq_rel)           \
	X(__opencl_c_atomic_order_seq_cst)           \
	X(__opencl_c_atomic_scope_all_devices)       \
	X(__opencl_c_atomic_scope_device)            \
	X(__opencl_c_fp64)                           \
	X(__opencl_c_generic_address_space)          \
	X(__opencl_c_images)                         \
	X(__opencl_c_int64)                          \
	X(__opencl_c_program_scope_global_variables) \
	X(__opencl_c_read_write_images)              \
	X(__opencl_c_subgroups)                      \
	X(__opencl_c_work_group_collective_functions)

#endif
