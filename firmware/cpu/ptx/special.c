// SPDX-License-Identifier: MIT
/*
 * Special registers. Most are computed from a few basic ones by ordinary instructions at the
 * kernel's entry, so that their shapes follow from the usual rules.
 */
#include "firmware/cpu/ptx/flatten.h"
#include "uapi/hopper_launch.h"

#define U32(opcode, ...) COMPUTE(f->g, f->entry, PTX_B32, opcode, __VA_ARGS__)

static struct ptx_atom basic(struct flattener *f, struct block *block, enum special special,
			     u32 part)
{
	bool wide = special == SPECIAL_GRIDID || special == SPECIAL_GLOBALTIMER ||
		    special >= SPECIAL_WINDOW;

	return insn_result(graph_internal(
		f->g, block, KIND_SPECIAL, special,
		ATOMS(graph_register(f->g, wide ? PTX_B64 : PTX_B32), integer(part))));
}

/* The power of two is divided out first, since shapes can follow a shift. */
static struct ptx_atom divide(struct flattener *f, struct ptx_atom value, struct ptx_atom by)
{
	if (by.kind == PTX_INTEGER) {
		value = U32("shr.u32", value, integer(__builtin_ctzll(by.bits)));
		by.bits >>= __builtin_ctzll(by.bits);
	}
	return by.kind == PTX_INTEGER && by.bits == 1 ? value : U32("div.u32", value, by);
}

static struct ptx_atom thread_id(struct flattener *f, u32 part)
{
	struct ptx_atom id = flatten_special(f, SPECIAL_THREAD, 0);
	struct ptx_atom size = flatten_special(f, SPECIAL_NTID, part);
	const u32 *block = f->g->variant.block;

	if (block[part] == 1)
		return integer(0);
	for (u32 i = 0; i < part; i++)
		id = divide(f, id, flatten_special(f, SPECIAL_NTID, i));
	if (part == 2 || (block[2] == 1 && (part == 1 || block[1] == 1)))
		return id;
	if (block[part] && !(block[part] & (block[part] - 1)))
		return U32("and.b32", id, integer(block[part] - 1));
	return U32("sub.u32", id, U32("mul.lo.u32", divide(f, id, size), size));
}

static struct ptx_atom compute(struct flattener *f, enum special special, u32 part)
{
	struct graph *g = f->g;

	switch (special) {
	case SPECIAL_TID:
		return thread_id(f, part);
	case SPECIAL_NTID:
		return g->threads ? integer(g->variant.block[part]) :
				    basic(f, f->entry, special, part);
	case SPECIAL_CLUSTERID:
		return flatten_special(f, SPECIAL_CTAID, part);
	case SPECIAL_NCLUSTERID:
		return flatten_special(f, SPECIAL_NCTAID, part);
	case SPECIAL_CLUSTER_NCTAID:
	case SPECIAL_CLUSTER_NCTARANK:
		return integer(1);
	case SPECIAL_CLUSTER_CTAID:
	case SPECIAL_CLUSTER_CTARANK:
	case SPECIAL_IS_EXPLICIT_CLUSTER:
	case SPECIAL_PM:
	case SPECIAL_RESERVED_SMEM:
	case SPECIAL_RESERVED_SMEM_BEGIN:
		return integer(0);
	case SPECIAL_RESERVED_SMEM_END:
	case SPECIAL_RESERVED_SMEM_CAP:
		return integer(HOPPER_SHARED_RESERVED);
	case SPECIAL_LANEID:
		return U32("and.b32", flatten_special(f, SPECIAL_THREAD, 0), integer(31));
	case SPECIAL_WARPID:
		return U32("shr.u32", flatten_special(f, SPECIAL_THREAD, 0), integer(5));
	case SPECIAL_NWARPID:
		return integer(HOPPER_SM_WARPS);
	case SPECIAL_LANEMASK_EQ:
		return U32("shl.b32", integer(1), flatten_special(f, SPECIAL_LANEID, 0));
	case SPECIAL_LANEMASK_GE:
		return U32("shl.b32", integer(~0u), flatten_special(f, SPECIAL_LANEID, 0));
	case SPECIAL_LANEMASK_GT:
		return U32("shl.b32", integer(~1u), flatten_special(f, SPECIAL_LANEID, 0));
	case SPECIAL_LANEMASK_LT:
		return U32("xor.b32", flatten_special(f, SPECIAL_LANEMASK_GE, 0), integer(~0u));
	case SPECIAL_LANEMASK_LE:
		return U32("xor.b32", flatten_special(f, SPECIAL_LANEMASK_GT, 0), integer(~0u));
	case SPECIAL_ENVREG:
		return part < 3 ? basic(f, f->entry, special, part) : integer(0);
	case SPECIAL_TOTAL_SMEM:
		return U32("and.b32",
			   U32("add.u32", flatten_special(f, SPECIAL_DYNAMIC_SMEM, 0),
			       integer(g->reach.shared_size + HOPPER_SHARED_UNIT - 1)),
			   integer(-HOPPER_SHARED_UNIT));
	case SPECIAL_AGGR_SMEM:
		return U32("add.u32", flatten_special(f, SPECIAL_TOTAL_SMEM, 0),
			   integer(HOPPER_SHARED_RESERVED));
	default:
		return basic(f, f->entry, special, part);
	}
}

/* The clock runs at 1 GHz. */
static struct ptx_atom read_clock(struct flattener *f, enum special special)
{
	struct ptx_atom time = basic(f, f->at, SPECIAL_GLOBALTIMER, 0);

	if (special == SPECIAL_CLOCK_HI || special == SPECIAL_GLOBALTIMER_HI)
		return COMPUTE(f->g, f->at, PTX_B64, "shr.u64", time, integer(32));
	return time;
}

struct ptx_atom flatten_special(struct flattener *f, enum special special, u32 part)
{
	u64 key = (u64)part << 32 | special;
	struct ptx_atom *known = map_get(&f->specials, key, NULL, 0), atom;

	if (special >= SPECIAL_CLOCK && special <= SPECIAL_GLOBALTIMER_HI)
		return read_clock(f, special);
	if (known)
		return *known;
	atom = compute(f, special, part);
	if (atom.kind == PTX_REGISTER)
		f->g->registers.at[atom.index].fixed = true;
	map_put(f->g->pool, &f->specials, key, NULL, 0, pool_copy(f->g->pool, &atom, sizeof(atom)));
	return atom;
}
