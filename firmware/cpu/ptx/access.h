/* SPDX-License-Identifier: MIT */
/* A load or a store while it is being emitted. */
#ifndef FIRMWARE_CPU_PTX_ACCESS_H
#define FIRMWARE_CPU_PTX_ACCESS_H

#include "firmware/cpu/ptx/emit.h"

#define MAX_VECTOR 8
#define CACHE_LINE 64

struct access {
	const struct node *node;
	struct value *address;
	LLVMTypeRef type;
	u32 size, count; /* of elements */
	bool is_store;
	bool grouped; /* its elements are those of several loads, so lanes may overlap */
	LLVMValueRef data[MAX_VECTOR];
};

/* Lanes that one vector access serves. */
struct chunk {
	u32 first, lanes;
	s64 low; /* its lowest offset */
	u32 span; /* in elements */
	bool uniform;
};

/* An access with several ways to be done. */
struct paths {
	LLVMValueRef results[MAX_VECTOR];
	LLVMBasicBlockRef done;
};

/* emit_memory.c */
struct paths paths_begin(struct ptx_emitter *e, const struct access *a);
/* End one path, and go on in @next: another, or @done, where the access has its data again. */
void paths_next(struct ptx_emitter *e, struct access *a, const struct paths *paths,
		LLVMBasicBlockRef next);
LLVMValueRef part_pointer(struct ptx_emitter *e, const struct access *a, LLVMValueRef pointer,
			  u32 part);
/* @offsets has each lane's, and @mask only the chunk's lanes. */
void load_span(struct ptx_emitter *e, const struct access *a, const s64 *offsets,
	       const struct chunk *chunk, LLVMValueRef pointer, LLVMValueRef mask,
	       LLVMValueRef *out);
void store_span(struct ptx_emitter *e, const struct access *a, const s64 *offsets,
		const struct chunk *chunk, LLVMValueRef pointer, LLVMValueRef mask);
/* Shared memory has margins, so lanes near one that is active can be read too. */
bool may_overread(const struct graph *g, const struct access *a);
void prefetch_ahead(struct ptx_emitter *e, const struct access *a, LLVMValueRef pointer, u32 bytes);

/* emit_gather.c: @dense if consecutive addresses would allow a masked vector access. */
void access_apart(struct ptx_emitter *e, struct access *a, bool dense);

#endif
