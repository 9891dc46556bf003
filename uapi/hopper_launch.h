/* SPDX-License-Identifier: MIT */
/*
 * A launch on Hopper: the queue metadata (QMD, version 4), which describes a grid; constant bank
 * 0, which tells its code the shape and the parameters; and the limits of both.
 *
 * Grids that a channel schedules run at the same time unless something orders them. A QMD can
 * name a dependent one, which is scheduled when it ends: a chain is in order and blocks nothing.
 */
#ifndef UAPI_HOPPER_LAUNCH_H
#define UAPI_HOPPER_LAUNCH_H

#include "hopper_methods.h"

#define HOPPER_QMD_WORDS 96
#define HOPPER_QMD_ALIGN 256
#define HOPPER_QMD_RELEASES 3
#define HOPPER_BANKS 8
#define HOPPER_USER_BANK 3 /* __constant__ variables */
#define HOPPER_BANK_ALIGN 64

/* FIELD(name, high, low), ARRAY(name, high, low, stride) and VALUE(name, value). */
/* clang-format off */
#define HOPPER_QMD(FIELD, ARRAY, VALUE)					\
	FIELD(QMD_GROUP_ID, 21, 16)	/* the lowest goes first */	\
		VALUE(QMD_LAST_GROUP, 0x3f)				\
	FIELD(QMD_TYPE, 25, 23)						\
		VALUE(QMD_GRID_OF_BLOCKS, 2)				\
		VALUE(QMD_GRID_OF_CLUSTERS, 3)				\
	ARRAY(QMD_RELEASE_ENABLE, 320, 320, 16)				\
	ARRAY(QMD_RELEASE_FORMAT, 322, 321, 16)				\
		VALUE(QMD_RELEASE_TIMESTAMP, 0)				\
		VALUE(QMD_RELEASE_TWO_WORDS, 2)				\
	ARRAY(QMD_RELEASE_SYSMEMBAR, 323, 323, 16)			\
	ARRAY(QMD_RELEASE_PAYLOAD_64, 332, 332, 16)			\
	FIELD(QMD_DEPENDENT_ENABLE, 368, 368)				\
	FIELD(QMD_DEPENDENT_ACTION, 371, 369)				\
		VALUE(QMD_SCHEDULE, 1)					\
	FIELD(QMD_DEPENDENT_PREFETCH, 372, 372)				\
	ARRAY(QMD_BANK_VALID, 416, 416, 4)				\
	ARRAY(QMD_BANK_PREFETCH, 418, 417, 4)				\
	ARRAY(QMD_BANK_INVALIDATE, 419, 419, 4)				\
	FIELD(QMD_DEPENDENT_SHIFTED8, 479, 448)				\
	FIELD(QMD_SASS_VERSION, 543, 536)				\
	FIELD(QMD_LOCAL_SIZE, 567, 544)					\
	FIELD(QMD_NO_CALL_LIMIT, 568, 568)				\
	FIELD(QMD_SAMPLER_BY_HEADER, 569, 569)	/* one index for both */	\
	FIELD(QMD_MAJOR_VERSION, 583, 580)				\
	FIELD(QMD_SHARED_SIZE, 601, 584)				\
	FIELD(QMD_INVALIDATE_TEXTURE_DATA, 604, 604)			\
	FIELD(QMD_INVALIDATE_DATA, 605, 605)				\
	FIELD(QMD_INVALIDATE_INSTRUCTIONS, 606, 606)			\
	FIELD(QMD_INVALIDATE_CONSTANTS, 607, 607)			\
	FIELD(QMD_CARVEOUT_MIN, 613, 608)	/* KiB / 4 + 1 */	\
	FIELD(QMD_CARVEOUT_MAX, 619, 614)				\
	FIELD(QMD_CARVEOUT_TARGET, 625, 620)				\
	ARRAY(QMD_RELEASE_ADDRESS, 696, 640, 128)			\
	ARRAY(QMD_RELEASE_PAYLOAD, 767, 704, 128)			\
	FIELD(QMD_GRID_X, 1055, 1024)					\
	FIELD(QMD_GRID_Y, 1071, 1056)					\
	FIELD(QMD_GRID_Z, 1103, 1088)					\
	FIELD(QMD_MEMBAR, 1137, 1136)		/* after the grid */	\
		VALUE(QMD_MEMBAR_NONE, 0)				\
		VALUE(QMD_MEMBAR_SYSTEM, 1)				\
		VALUE(QMD_MEMBAR_DEVICE, 3)				\
	FIELD(QMD_BLOCK_X, 1167, 1152)					\
	FIELD(QMD_BLOCK_Y, 1183, 1168)					\
	FIELD(QMD_BLOCK_Z, 1199, 1184)					\
	FIELD(QMD_REGISTERS, 1208, 1200)				\
	FIELD(QMD_BARRIERS, 1215, 1211)					\
	FIELD(QMD_PROGRAM_ADDRESS, 1272, 1216)				\
	FIELD(QMD_PREFETCH_ADDRESS_SHIFTED8, 1392, 1344)		\
	FIELD(QMD_PREFETCH_SIZE_SHIFTED8, 1401, 1393)			\
	ARRAY(QMD_BANK_ADDRESS_SHIFTED6, 1586, 1536, 64)		\
	ARRAY(QMD_BANK_SIZE_SHIFTED4, 1599, 1587, 64)			\
	FIELD(QMD_CLUSTER_X, 2149, 2144)				\
	FIELD(QMD_CLUSTER_Y, 2157, 2152)				\
	FIELD(QMD_CLUSTER_Z, 2165, 2160)
/* clang-format on */

#define HOPPER_DEFINE_ARRAY(name, high, low, stride) \
	HOPPER_##name = HOPPER_FIELD(high, low),     \
	HOPPER_##name##_STRIDE = HOPPER_FIELD(stride, stride),

enum {
	HOPPER_QMD(HOPPER_DEFINE_FIELD, HOPPER_DEFINE_ARRAY, HOPPER_DEFINE_VALUE)
};

/* Element @index of an ARRAY field. */
#define HOPPER_AT(name, index) (HOPPER_##name + (index) * HOPPER_##name##_STRIDE)

struct hopper_qmd {
	__u64 bits[HOPPER_QMD_WORDS / 2];
};

static inline __u64 hopper_qmd_get(const struct hopper_qmd *qmd, __u32 field)
{
	return hopper_get(qmd->bits, field);
}

static inline void hopper_qmd_set(struct hopper_qmd *qmd, __u32 field, __u64 value)
{
	hopper_set(qmd->bits, field, value);
}

struct hopper_cluster {
	__u32 shared_size; /* the most that %aggr_smem_size gives */
	__u32 is_explicit;
	__u32 size[3];
	__u32 reciprocal[3]; /* floats, by which code divides a block's index */
	__u32 count[3];
};

/* The start of constant bank 0, as sm_90 code reads it. The kernel's parameters follow. */
struct hopper_bank0 {
	__u32 block[3];
	__u32 grid[3];
	__u64 shared_window;
	__u64 local_window;
	__u32 stack_pointer;
	__u32 dynamic_shared;
	__u64 grid_id;
	__u8 unused0[0x44 - 0x38];
	__u32 workspace_high, workspace_low; /* %envreg1 and 2: zero unless it is cooperative */
	__u8 unused1[0x80 - 0x4c];
	__u8 workspace[32]; /* over more of %envreg, which no compiler uses */
	__u8 unused2[0xd0 - 0xa0];
	__u64 constants_address; /* of HOPPER_USER_BANK */
	__u8 unused3[0xf0 - 0xd8];
	__u64 texture_facts, unused10, surface_facts; /* tables: see hopper_texture.h */
	__u32 unused9;
	__u32 sm_id_limit;
	__u32 unused4;
	__u32 reserved_shared;
	__u8 unused5[0x13c - 0x118];
	struct hopper_cluster cluster;
	__u8 unused6[0x188 - 0x168];
	__u32 cluster_blocks;
	__u8 unused7[0x198 - 0x18c];
	__u64 params_address;
	__u8 unused8[0x208 - 0x1a0];
	__u64 memory_descriptor;
};

/* Generic addresses in these windows reach a block's shared and a thread's local memory. */
#define HOPPER_WINDOW_ALIGN (1ull << 32)
#define HOPPER_WINDOW_SIZE (1u << 24)
#define HOPPER_STACK_RESERVED 0x240 /* at the top of the local window */

#define HOPPER_WARP_SIZE 32
#define HOPPER_SMS_PER_TPC 2
#define HOPPER_MAX_BLOCK_THREADS 1024
#define HOPPER_MAX_BLOCK_Z 64
#define HOPPER_MAX_GRID_X 0x7fffffff
#define HOPPER_MAX_GRID_YZ 0xffff
#define HOPPER_PORTABLE_CLUSTER 8
#define HOPPER_MAX_CLUSTER 16
#define HOPPER_MAX_GPCS 8
#define HOPPER_MAX_PARAMS 32764
#define HOPPER_MAX_BANK_SIZE 0x10000
#define HOPPER_MAX_LOCAL (512 << 10)
#define HOPPER_SM_WARPS 64
#define HOPPER_SM_BLOCKS 32
#define HOPPER_SM_CLUSTER_BLOCKS 8
#define HOPPER_SM_PARTITIONS 4
#define HOPPER_SM_REGISTERS 0x10000
#define HOPPER_WARP_REGISTER_UNIT 256
#define HOPPER_SM_SHARED (228 << 10)
#define HOPPER_SHARED_UNIT 128
#define HOPPER_SHARED_RESERVED 1024 /* at the start of each block's */
#define HOPPER_SHARED_DEFAULT_LIMIT (48 << 10)
#define HOPPER_CARVEOUTS_KIB 8, 16, 32, 64, 100, 132, 164, 196, 228

#endif
