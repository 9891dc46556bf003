/* SPDX-License-Identifier: MIT */
/* What the files that turn functions into a graph share. */
#ifndef FIRMWARE_CPU_PTX_FLATTEN_H
#define FIRMWARE_CPU_PTX_FLATTEN_H

#include "firmware/cpu/ptx/compiler.h"

/* Local memory for a kernel or a subroutine, and for all that is inlined in it. */
struct frame {
	struct ptx_atom pointer;
	struct ptx_atom bottom; /* @pointer, less what alloca has taken */
	u64 size;
	u32 align;
	bool outermost;
};

/* Where a variable, a parameter or an argument is: in @atom, or at @offset from it. */
struct place {
	struct ptx_atom atom;
	bool in_memory;
	s64 offset;
	u64 size;
};

/* One copy of a function's body. */
struct instance {
	const struct function *function;
	bool inlined;
	const struct origin *call; /* where, in a watched kernel */
	struct frame *frame;
	struct ptx_atom *registers;
	struct map places;
	struct block **blocks; /* by statement */
	struct block *end;
};

struct flattener {
	struct graph *g;
	struct block *entry, *at;
	struct map specials, sizes;
	u32 inlined; /* statements */
	VEC(struct subroutine *) subroutines;
	struct ptx_atom stack, stack_limit;
	u32 interleave; /* the size of every local access, if lanes can be interleaved by it */
};

/* flatten.c */
void instance_init(struct flattener *f, struct instance *in, const struct function *function,
		   struct frame *frame);
/* Continue from the current block through the body, and on from the instance's @end. */
void flatten_body(struct flattener *f, struct instance *in);
struct place place_of_symbol(struct flattener *f, struct instance *in, const struct symbol *symbol);
/* A register or a constant that stands for an atom of the source. */
struct ptx_atom flatten_atom(struct flattener *f, struct instance *in, struct ptx_atom atom);
/* End the current block with a fault. */
void flatten_fault(struct flattener *f, enum ptx_fault fault);

/* calls.c */
void flatten_call(struct flattener *f, struct instance *in, const struct ptx_insn *insn);
/* Give @frame its registers. */
void frame_init(struct flattener *f, struct frame *frame);
void flatten_stack(struct flattener *f, struct frame *frame, enum kind kind,
		   const struct ptx_atom *atoms, u32 count);
void flatten_subroutines(struct flattener *f);

/* watch.c: note a variable that is about to be placed, and leave a gap before it. */
void watch_local(struct graph *g, struct frame *frame, const struct symbol *symbol);

/* special.c */
struct ptx_atom flatten_special(struct flattener *f, enum special special, u32 part);

#endif
