/* SPDX-License-Identifier: MIT */
/* A module as it was written: symbols, and functions as lists of statements. */
#ifndef FIRMWARE_CPU_PTX_SOURCE_H
#define FIRMWARE_CPU_PTX_SOURCE_H

#include "firmware/cpu/ptx/lexer.h"
#include "firmware/cpu/ptx/lower.h"
#include "firmware/cpu/ptx/ptx.h"

enum space {
	SPACE_GENERIC,
	SPACE_GLOBAL,
	SPACE_CONST,
	SPACE_SHARED,
	SPACE_LOCAL,
	SPACE_PARAM, /* a kernel's. Those of calls are local memory. */
	SPACE_REGISTER,
	SPACE_CODE,
};

struct symbol {
	const char *name;
	u32 index; /* among the module's symbols */
	enum space space;
	enum ptx_type type;
	u64 size;
	u32 align;
	bool defined, weak, managed, is_param;
	bool address_taken; /* a function's, or a parameter's that no register can stand for */
	/* A register's number, a kernel parameter's offset, or an index among the variables. */
	u32 place;
	struct function *function;
	VEC(u8) data;
	VEC(struct ptx_fixup) fixups; /* until linked, they name symbols */
};

struct statement {
	struct ptx_insn insn;
	struct ptx_atom guard; /* a sink if there is none */
};

struct label {
	struct token name;
	u32 scope;
	u32 statement;
	VEC(u32) targets; /* the labels of a .branchtargets */
	struct label *definition; /* for a use, once the function has been read */
};

struct function {
	struct symbol *symbol;
	bool is_kernel, calls_by_pointer;
	bool allocates; /* on its stack, at run time */
	struct ptx_kernel kernel;
	VEC(struct symbol *) params, results;
	VEC(struct statement *) statements;
	VEC(struct label *) labels; /* the uses, which atoms index */
	VEC(struct symbol *) uses; /* what its statements name, each once */
	u32 register_count; /* register 0 is the carry flag */
};

struct source {
	struct ptx_module module;
	struct pool pool;
	VEC(struct symbol *) symbols;
	VEC(struct symbol *) pointed_to; /* the functions whose addresses are taken */
	VEC(struct function *) kernels;
	VEC(struct function *) functions; /* kernels too */
	struct map exported, opcodes;
};

/* What one kernel can reach. */
struct reach {
	VEC(struct symbol *) symbols;
	struct map shared; /* a symbol's index to its address, as a u32 * */
	u32 shared_size; /* of the static variables */
	u64 local_size;
	bool unbounded_stack, allocates;
	const struct symbol *missing;
};

/* The instructions that the compiler handles itself, as the @arg of ops that have no @lower. */
enum kind {
	KIND_VALUE, /* has a @lower */
	KIND_NOTHING,
	KIND_BRANCH,
	KIND_BRANCH_TABLE,
	KIND_CALL,
	KIND_RETURN,
	KIND_EXIT,
	KIND_TRAP,
	KIND_ALLOCA,
	KIND_STACK_SAVE,
	KIND_STACK_RESTORE,
	KIND_CVTA,
	KIND_ISSPACEP,
	KIND_LOAD,
	KIND_STORE,
	KIND_ATOMIC,
	KIND_FENCE,
	KIND_BARRIER,
	KIND_SYNC_WARP,
	KIND_SHUFFLE,
	KIND_VOTE,
	KIND_MATCH,
	KIND_REDUX,
	KIND_ELECT,
	KIND_ACTIVEMASK,
	KIND_TEXTURE, /* and surface */
	/* These have no spelling in PTX. */
	KIND_SPECIAL,
	KIND_TALLY,
	KIND_SERVICE,
	KIND_PHI,
};

static inline bool kind_is_stack(enum kind kind)
{
	return kind >= KIND_ALLOCA && kind <= KIND_STACK_RESTORE;
}

/* The values of a decoded instruction's @mode, each in the order of its spellings. */
enum {
	ATOM_ADD,
	ATOM_MIN,
	ATOM_MAX,
	ATOM_AND,
	ATOM_OR,
	ATOM_XOR,
	ATOM_INC,
	ATOM_DEC,
	ATOM_EXCH,
	ATOM_CAS
};
enum {
	BARRIER_POPC,
	BARRIER_AND,
	BARRIER_OR,
	BARRIER_SYNC,
	BARRIER_ARRIVE
};
enum {
	SHUFFLE_UP,
	SHUFFLE_DOWN,
	SHUFFLE_BFLY,
	SHUFFLE_IDX
};
enum {
	VOTE_ANY,
	VOTE_ALL,
	VOTE_UNI,
	VOTE_BALLOT
};
enum {
	FENCE_COMPILER,
	FENCE_FULL
};
enum {
	CVTA_FROM,
	CVTA_TO
};

struct decoded {
	enum kind kind;
	enum space space;
	u32 mode;
	bool ordered; /* volatile, or part of the memory consistency model */
	s32 members; /* the operand that holds a member mask, or -1 */
};

/* SPECIAL(NAME, spelling, parts): those with 3 parts have .x, .y and .z. */
/* clang-format off */
#define SPECIALS(SPECIAL)								\
	SPECIAL(TID, "%tid", 3) SPECIAL(NTID, "%ntid", 3) SPECIAL(CTAID, "%ctaid", 3)	\
	SPECIAL(NCTAID, "%nctaid", 3) SPECIAL(CLUSTERID, "%clusterid", 3)		\
	SPECIAL(NCLUSTERID, "%nclusterid", 3) SPECIAL(CLUSTER_CTAID, "%cluster_ctaid", 3) \
	SPECIAL(CLUSTER_NCTAID, "%cluster_nctaid", 3)					\
	SPECIAL(CLUSTER_CTARANK, "%cluster_ctarank", 1)					\
	SPECIAL(CLUSTER_NCTARANK, "%cluster_nctarank", 1)				\
	SPECIAL(IS_EXPLICIT_CLUSTER, "%is_explicit_cluster", 1)				\
	SPECIAL(LANEID, "%laneid", 1) SPECIAL(WARPID, "%warpid", 1)			\
	SPECIAL(NWARPID, "%nwarpid", 1) SPECIAL(SMID, "%smid", 1)			\
	SPECIAL(NSMID, "%nsmid", 1) SPECIAL(GRIDID, "%gridid", 1)			\
	SPECIAL(LANEMASK_EQ, "%lanemask_eq", 1) SPECIAL(LANEMASK_LT, "%lanemask_lt", 1)	\
	SPECIAL(LANEMASK_LE, "%lanemask_le", 1) SPECIAL(LANEMASK_GE, "%lanemask_ge", 1)	\
	SPECIAL(LANEMASK_GT, "%lanemask_gt", 1) SPECIAL(CLOCK, "%clock", 1)		\
	SPECIAL(CLOCK_HI, "%clock_hi", 1) SPECIAL(CLOCK64, "%clock64", 1)		\
	SPECIAL(GLOBALTIMER, "%globaltimer", 1) SPECIAL(GLOBALTIMER_LO, "%globaltimer_lo", 1) \
	SPECIAL(GLOBALTIMER_HI, "%globaltimer_hi", 1) SPECIAL(ENVREG, "%envreg", 32)	\
	SPECIAL(PM, "%pm", 8) SPECIAL(DYNAMIC_SMEM, "%dynamic_smem_size", 1)		\
	SPECIAL(TOTAL_SMEM, "%total_smem_size", 1) SPECIAL(AGGR_SMEM, "%aggr_smem_size", 1) \
	SPECIAL(RESERVED_SMEM, "%reserved_smem_offset_", 2)				\
	SPECIAL(RESERVED_SMEM_BEGIN, "%reserved_smem_offset_begin", 1)			\
	SPECIAL(RESERVED_SMEM_END, "%reserved_smem_offset_end", 1)			\
	SPECIAL(RESERVED_SMEM_CAP, "%reserved_smem_offset_cap", 1)
/* clang-format on */

#define DEFINE_SPECIAL(NAME, spelling, parts) SPECIAL_##NAME,

/* An atom's @index. Its @bits say which part. */
enum special {
	SPECIALS(DEFINE_SPECIAL)
	/* These have no spelling in PTX. */
	SPECIAL_THREAD, /* the thread's number in its block */
	SPECIAL_LANE, /* its number in its gang */
	SPECIAL_WINDOW, /* the generic address of a space's address 0 */
	SPECIAL_VARIABLE, /* a variable's address */
};

/* emit_texture.c */
bool texture_decode(struct ptx_lower *l);

/* parse.c */
void parse_unit(struct source *source, const struct ptx_unit *unit);

/* origin.c: "file:line", with the calls that it was inlined at, or else its line of PTX. */
const char *insn_place(struct pool *pool, const struct ptx_insn *insn);
/* @origin, in a function that is inlined at @call. Either may be NULL. */
const struct origin *origin_within(struct pool *pool, const struct origin *origin,
				   const struct origin *call);

/* module.c */
void reach_find(struct pool *pool, const struct source *source, const struct function *kernel,
		struct reach *reach);
/* The enum ptx_service that an undefined function stands for, or -1. */
int symbol_service(const struct symbol *symbol);

/* opcode.c */
/* Fill in all of @insn that its opcode decides. Its @op is NULL if that is unknown. */
void opcode_parse(struct pool *pool, struct map *cache, const char *text, u32 length,
		  struct ptx_insn *insn);
enum ptx_type type_named(const char *text, u32 length);
bool insn_has(const struct ptx_insn *insn, const char *modifier);
__attribute__((noreturn)) void insn_fail(struct pool *pool, const struct ptx_insn *insn);
/* Read the modifier that names a state space, if there is one. */
enum space lower_space(struct ptx_lower *l);
/* Mark the atoms that are results. */
void insn_mark_results(struct ptx_insn *insn);
/* Whether the instruction is supported, as far as can be told without lowering it. */
bool insn_decode(const struct ptx_insn *insn, struct decoded *decoded);

static inline struct ptx_atom *insn_atom(const struct ptx_insn *insn, u32 operand)
{
	return &insn->atoms[insn->operands[operand].first];
}

/* check.c */
struct call {
	const struct ptx_atom *target;
	int results, arguments; /* operands, or -1 */
};

bool call_decode(const struct ptx_insn *insn, struct call *call);
bool call_matches(const struct ptx_insn *insn, const struct call *call,
		  const struct function *callee);
/* Takes over the pool's escape. */
int check_source(struct source *source);

/* lower.c */
void lower_begin(struct ptx_lower *l, const struct ptx_insn *insn, u32 lanes);
/* Whether all of the instruction was understood. */
bool lower_end(const struct ptx_lower *l);
bool lower_read_all_modifiers(const struct ptx_lower *l);
void lower_mov(struct ptx_lower *l);
/* The bits of a constant atom, converted if it and @type are different kinds of number. */
u64 constant_bits(const struct ptx_atom *atom, enum ptx_type type);

#endif
