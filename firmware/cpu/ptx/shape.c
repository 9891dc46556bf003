// SPDX-License-Identifier: MIT
/*
 * The shape of each instruction's result, from those of its operands.
 *
 * A rule keeps a result affine when the instruction distributes over base + offset. Failing that,
 * operands that are equal within each segment give a result with a base for each. All else varies.
 *
 * Widening distributes only if no lane wraps. Where that cannot be proved and the result is used
 * only in addresses, it is taken to hold, with the highest lane as the exact one. Low lanes that
 * wrap below zero are then still inactive or out of bounds, and lanes on both sides of the wrap can
 * be valid only in an object of PTX_HUGE_SIZE.
 */
#include "firmware/cpu/ptx/compiler.h"

#define MAX_ASSUMED_SPAN (MiB / 2)

struct rule {
	const struct graph *g;
	struct node *node;
	u32 bits; /* of the operands */
	bool is_signed;
	struct shape a, b, out;
};

static u64 mask_of(u32 bits)
{
	return bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
}

static s64 sign_extend(u64 value, u32 bits)
{
	return bits < 64 ? (s64)(value << (64 - bits)) >> (64 - bits) : (s64)value;
}

static u32 low_zeros(u64 value)
{
	return value ? __builtin_ctzll(value) : 64;
}

static u64 bounded_add(u64 a, u64 b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static u64 bounded_mul(u64 a, u64 b)
{
	return __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a;
}

static u32 max_bases(const struct graph *g)
{
	return max_u64(g->lanes / 8, 1);
}

static void normalize(const struct graph *g, struct shape *shape, u32 bits)
{
	if (shape->kind != SHAPE_AFFINE) {
		*shape = (struct shape){ .kind = shape->kind };
		return;
	}
	for (u32 i = 0; i < g->lanes; i++)
		shape->offsets[i] = sign_extend(shape->offsets[i], bits);
	shape->align = min_u64(shape->align, 64);
	shape->bound = min_u64(shape->bound, mask_of(bits)) & ~mask_of(shape->align);
	if (!shape->bases || !shape->bound) {
		shape->bases = shape->bound = 0;
		shape->align = 64;
	}
}

static struct shape unknown_bases(u32 count)
{
	return (struct shape){ .kind = SHAPE_AFFINE, .bases = count, .bound = UINT64_MAX };
}

/* Whether offsets >> @shift are equal within each of @count segments. */
static bool level(const struct graph *g, const struct shape *shape, u32 count, u32 shift)
{
	for (u32 i = 0; i < g->lanes; i++)
		if (shape->offsets[i] >> shift != shape->offsets[i & -(g->lanes / count)] >> shift)
			return false;
	return true;
}

u32 shape_pieces(const struct graph *g, const struct shape *shape)
{
	for (u32 count = shape->bases ?: 1; shape->kind == SHAPE_AFFINE && count <= max_bases(g);
	     count *= 2)
		if (level(g, shape, count, 0))
			return count;
	return 0;
}

u32 shape_highest_lane(const struct shape *shape, u32 first, u32 count)
{
	u32 highest = first;

	for (u32 i = first; i < first + count; i++)
		if (shape->offsets[i] > shape->offsets[highest])
			highest = i;
	return highest;
}

static bool is_constant(const struct graph *g, const struct shape *shape)
{
	return !shape->bases && shape_pieces(g, shape) == 1;
}

static struct shape atom_shape(const struct graph *g, const struct node *node, u32 index,
			       enum ptx_type type)
{
	struct shape shape = { .kind = SHAPE_AFFINE };

	if (node->values[index])
		shape = node->values[index]->shape;
	else
		for (u32 i = 0; i < g->lanes; i++)
			shape.offsets[i] = constant_bits(&node->insn.atoms[index], type);
	normalize(g, &shape, ptx_types[type].bits);
	return shape;
}

bool operand_constant(const struct graph *g, const struct node *node, u32 operand, s64 *constant)
{
	struct shape shape = atom_shape(g, node, node->insn.operands[operand].first, PTX_B64);

	*constant = shape.offsets[0];
	return is_constant(g, &shape);
}

bool operand_uniform(const struct graph *g, const struct node *node, u32 operand)
{
	return !node_value(node, operand) || value_uniform(g, node_value(node, operand));
}

/* The offsets fill only bits that are zero in the bases, so nothing carries. */
static bool is_packed(const struct graph *g, const struct shape *shape)
{
	for (u32 i = 0; i < g->lanes; i++)
		if ((u64)shape->offsets[i] > mask_of(shape->align))
			return false;
	return true;
}

/* No lane is greater than this, unsigned. */
static u64 lane_bound(const struct graph *g, const struct shape *shape)
{
	u64 highest = 0;

	for (u32 i = 0; i < g->lanes; i++)
		highest = max_u64(highest, shape->offsets[i]);
	return bounded_add(shape->bound, highest);
}

static u32 lane_align(const struct graph *g, const struct shape *shape)
{
	u64 bits = 0;

	for (u32 i = 0; i < g->lanes; i++)
		bits |= shape->offsets[i];
	return min_u64(shape->align, low_zeros(bits));
}

static bool never_wraps(const struct graph *g, const struct shape *shape, u32 bits)
{
	return is_packed(g, shape) || lane_bound(g, shape) <= mask_of(bits - 1);
}

bool operand_is_run(const struct graph *g, const struct node *node, u32 operand)
{
	struct shape shape = atom_shape(g, node, operand, node->insn.types[0]);
	u32 bits = ptx_types[node->insn.types[0]].bits;

	for (u32 i = 0; i < g->lanes; i++)
		if (shape.offsets[i] < 0 || (u64)shape.offsets[i] - shape.offsets[0] != i)
			return false;
	return shape.kind == SHAPE_AFFINE && shape.bases <= 1 && never_wraps(g, &shape, bits);
}

static bool by_bases(struct rule *r, s64 bias_a, s64 bias_b)
{
	r->node->recipe = RECIPE_BASES;
	r->node->bias[0] = bias_a;
	r->node->bias[1] = bias_b;
	return true;
}

/* The operand's offsets, shifted right, carry over as they are: see the head of this file. */
static bool assume_no_wrap(struct rule *r, u32 shift)
{
	u32 count = r->a.bases ?: 1, size = r->g->lanes / count;

	if (r->node->values[0]->exact || (r->g->variant.flags & PTX_VARIANT_HUGE))
		return false;
	r->out = unknown_bases(count);
	for (u32 i = 0; i < r->g->lanes; i++) {
		u64 below = (u64)r->a.offsets[shape_highest_lane(&r->a, i & -size, size)] -
			    r->a.offsets[i];

		if ((below & mask_of(shift)) || below >> shift > MAX_ASSUMED_SPAN)
			return false;
		r->out.offsets[i] = -(below >> shift);
	}
	r->node->recipe = RECIPE_HIGHEST;
	return true;
}

static bool rule_add(struct rule *r, bool subtract)
{
	r->out = unknown_bases(max_u64(r->a.bases, r->b.bases));
	r->out.align = min_u64(r->a.align, r->b.align);
	if (!subtract || !r->b.bases)
		r->out.bound = bounded_add(r->a.bound, r->b.bound);
	for (u32 i = 0; i < r->g->lanes; i++)
		r->out.offsets[i] = (u64)r->a.offsets[i] +
				    (subtract ? -(u64)r->b.offsets[i] : (u64)r->b.offsets[i]);
	return by_bases(r, 0, 0);
}

static void scale(struct rule *r, u64 factor)
{
	r->out = r->a;
	r->out.align += low_zeros(factor);
	r->out.bound = bounded_mul(r->a.bound, factor & mask_of(r->bits));
	for (u32 i = 0; i < r->g->lanes; i++)
		r->out.offsets[i] = (u64)r->a.offsets[i] * factor;
}

static bool rule_shift_right(struct rule *r, u32 shift)
{
	if (!is_packed(r->g, &r->a) && !(never_wraps(r->g, &r->a, r->bits) && shift <= r->a.align))
		return r->bits == 64 && shift == 32 && assume_no_wrap(r, shift);
	r->out = r->a;
	r->out.align = r->a.align > shift ? r->a.align - shift : 0;
	r->out.bound = r->is_signed && r->a.bound > mask_of(r->bits - 1) ? UINT64_MAX :
									   r->a.bound >> shift;
	for (u32 i = 0; i < r->g->lanes; i++)
		r->out.offsets[i] = r->is_signed ?
					    r->a.offsets[i] >> shift :
					    (s64)((r->a.offsets[i] & mask_of(r->bits)) >> shift);
	return by_bases(r, 0, shift);
}

static u64 bitwise(enum algebra algebra, u64 a, u64 b)
{
	return algebra == ALG_AND ? a & b : algebra == ALG_OR ? a | b : a ^ b;
}

/* With a constant, whose low bits act on the offsets and whose high bits on the bases. */
static bool rule_bitwise(struct rule *r, enum algebra algebra, u64 constant, bool swapped)
{
	u64 low = mask_of(r->a.align), all = mask_of(r->bits), high = constant & ~low & all;
	bool packed = is_packed(r->g, &r->a);

	if (!packed && high && !(algebra == ALG_AND && high == (all & ~low)))
		return algebra == ALG_AND && r->bits == 64 && constant == UINT32_MAX &&
		       assume_no_wrap(r, 0);
	r->out = r->a;
	for (u32 i = 0; i < r->g->lanes; i++)
		r->out.offsets[i] =
			bitwise(algebra, r->a.offsets[i], packed ? constant & low : constant);
	if (algebra == ALG_AND) {
		r->out.align = max_u64(r->a.align, low_zeros(high));
		r->out.bound = min_u64(r->a.bound, high);
	} else {
		r->out.bound = bounded_add(r->a.bound, high);
	}
	return by_bases(r, swapped ? high : 0, swapped ? 0 : high);
}

static bool rule_convert(struct rule *r)
{
	bool widens = value_bits(r->node->values[0]) > r->bits;

	if (widens && !never_wraps(r->g, &r->a, r->bits))
		return r->bits == 32 && !shape_pieces(r->g, &r->a) && assume_no_wrap(r, 0);
	r->out = r->a;
	if (widens && r->is_signed && r->a.bound > mask_of(r->bits - 1))
		r->out.bound = UINT64_MAX;
	for (u32 i = 0; i < r->g->lanes && widens && !r->is_signed; i++)
		r->out.offsets[i] &= mask_of(r->bits);
	return by_bases(r, 0, 0);
}

/* Whether x < limit + @adjust holds for all lanes or none, as it does for tid < 32. */
static bool on_one_side(const struct rule *r, const struct shape *x, const struct shape *limit,
			s64 adjust)
{
	u32 shift = min_u64(min_u64(limit->align, low_zeros(limit->offsets[0] + (u64)adjust)),
			    r->bits - 1);

	return x->bases <= 1 && shape_pieces(r->g, limit) == 1 &&
	       level(r->g, x, 1, min_u64(shift, x->align));
}

static bool rule_compare(struct rule *r)
{
	const struct ptx_insn *insn = &r->node->insn;
	bool below = insn_has(insn, "lt") || insn_has(insn, "ge") || insn_has(insn, "lo") ||
		     insn_has(insn, "hs");

	r->out = unknown_bases(1);
	return !insn_has(insn, "eq") && !insn_has(insn, "ne") &&
	       (on_one_side(r, &r->a, &r->b, !below) || on_one_side(r, &r->b, &r->a, below));
}

static bool is_integer(const struct value *value)
{
	return ptx_types[value->type].kind != 'f' && value_bits(value) >= 8 &&
	       value_bits(value) <= 64;
}

/* Make @into cover @other too, by moving what differs into the bases. */
static void merge(const struct graph *g, struct shape *into, const struct shape *other,
		  const struct value *result)
{
	bool integer = is_integer(result);
	u32 bits = value_bits(result);
	const struct shape first = into->kind == SHAPE_UNKNOWN ? *other : *into;
	u32 count = max_u64(max_u64(first.bases, other->bases), 1);

	for (; first.kind == SHAPE_AFFINE && other->kind == SHAPE_AFFINE &&
	       count <= (integer ? max_bases(g) : 1);
	     count *= 2) {
		bool same = true;

		*into = unknown_bases(count);
		/* Never so aligned as to be zero: a constant would start loops off too hopefully.
		 */
		into->align = integer ? min_u64(min_u64(first.align, other->align), bits - 1) : 0;
		for (u32 i = 0; i < g->lanes; i++) {
			u32 start = i & -(g->lanes / count);

			into->offsets[i] = (u64)first.offsets[i] - first.offsets[start];
			into->align = min_u64(into->align, low_zeros(first.offsets[start] |
								     other->offsets[start]));
			same &= (u64)into->offsets[i] ==
					(u64)other->offsets[i] - other->offsets[start] &&
				(integer || !into->offsets[i]);
		}
		if (same)
			return;
	}
	into->kind = SHAPE_VARYING;
}

static bool rule_select(struct rule *r)
{
	r->out = r->a;
	merge(r->g, &r->out, &r->b, r->node->values[0]);
	return operand_uniform(r->g, r->node, 3) && r->out.kind == SHAPE_AFFINE;
}

static bool rule_divide(struct rule *r, u64 divisor)
{
	bool is_natural = !r->is_signed || lane_bound(r->g, &r->a) <= mask_of(r->bits - 1);

	/* nvcc leaves division by warpSize as it is. */
	if (is_natural && divisor - 1 < INT16_MAX && !(divisor & (divisor - 1)))
		return (r->node->algebra == ALG_DIV ?
				rule_shift_right(r, low_zeros(divisor)) :
				rule_bitwise(r, ALG_AND, divisor - 1, false)) &&
		       by_bases(r, 0, divisor);
	if (r->a.bases || lane_bound(r->g, &r->a) > mask_of(r->bits - 1) || (s64)divisor <= 0)
		return false;
	r->out = r->a;
	for (u32 i = 0; i < r->g->lanes; i++)
		r->out.offsets[i] = r->node->algebra == ALG_DIV ? r->a.offsets[i] / divisor :
								  r->a.offsets[i] % divisor;
	return true;
}

static bool apply_rule(struct rule *r)
{
	enum algebra algebra = r->node->algebra;
	bool commutes = algebra == ALG_MUL || (algebra >= ALG_AND && algebra <= ALG_XOR);
	bool swapped = commutes && is_constant(r->g, &r->a), constant;
	u64 c;

	if (swapped) {
		struct shape a = r->a;

		r->a = r->b;
		r->b = a;
	}
	constant = is_constant(r->g, &r->b);
	c = r->b.offsets[0];
	switch (algebra) {
	case ALG_COPY:
		r->out = r->a;
		return (is_integer(r->node->values[0]) || is_constant(r->g, &r->a)) &&
		       by_bases(r, 0, 0);
	case ALG_CONVERT:
		return rule_convert(r);
	case ALG_ADD:
	case ALG_SUB:
		return rule_add(r, algebra == ALG_SUB);
	case ALG_MUL:
		scale(r, c);
		return constant && by_bases(r, swapped ? c : 0, swapped ? 0 : c);
	case ALG_SHL:
		scale(r, UINT64_C(1) << c % 64);
		return constant && c < r->bits && by_bases(r, 0, c);
	case ALG_SHR:
		return constant && c < r->bits && rule_shift_right(r, c);
	case ALG_OR:
		if (lane_bound(r->g, &r->a) <= mask_of(lane_align(r->g, &r->b)) ||
		    lane_bound(r->g, &r->b) <= mask_of(lane_align(r->g, &r->a)))
			return rule_add(r, false);
		/* fallthrough */
	case ALG_AND:
	case ALG_XOR:
		return constant && rule_bitwise(r, algebra, c, swapped);
	case ALG_DIV:
	case ALG_REM:
		return constant && rule_divide(r, c);
	case ALG_COMPARE:
		return rule_compare(r);
	default:
		return rule_select(r);
	}
}

static bool try_rule(struct graph *g, struct node *node, struct shape *out)
{
	enum algebra algebra = node->algebra;
	enum ptx_type type = node->insn.types[algebra == ALG_CONVERT];
	struct rule r = { .g = g,
			  .node = node,
			  .bits = ptx_types[type].bits,
			  .is_signed = ptx_types[type].kind == 's' };

	if (!algebra || r.bits > 64 ||
	    (algebra > ALG_COPY && algebra < ALG_COMPARE && !is_integer(node->values[0])))
		return false;

	r.a = atom_shape(g, node, 1, type);
	r.b = algebra <= ALG_CONVERT ?
		      r.a :
		      atom_shape(g, node, 2,
				 algebra == ALG_SHL || algebra == ALG_SHR ? PTX_U32 : type);
	if (r.a.kind != SHAPE_AFFINE || r.b.kind != SHAPE_AFFINE || !apply_rule(&r))
		return false;
	*out = r.out;
	return true;
}

static struct shape special_shape(const struct graph *g, const struct node *node)
{
	struct shape shape = unknown_bases(1);
	u32 part = node->insn.atoms[1].bits;

	switch (node->decoded.mode) {
	case SPECIAL_THREAD:
	case SPECIAL_LANE:
		shape.bases = node->decoded.mode == SPECIAL_THREAD;
		shape.align = low_zeros(g->lanes);
		shape.bound = (g->threads ?: PTX_MAX_WARPS * 32) - 1;
		for (u32 i = 0; i < g->lanes; i++)
			shape.offsets[i] = i;
		break;
	case SPECIAL_CTAID:
	case SPECIAL_NCTAID:
		shape.bound = part ? UINT16_MAX : INT32_MAX;
		if (!part && g->threads && !(g->variant.flags & PTX_VARIANT_HUGE))
			shape.bound = INT32_MAX / g->variant.block[0] -
				      (node->decoded.mode == SPECIAL_CTAID);
		break;
	default:
		break;
	}
	return shape;
}

/* How many segments the result needs, if each operand is uniform in each; or 0. */
static u32 count_pieces(const struct graph *g, const struct node *node)
{
	s64 clamp;
	u32 count = 1;

	switch (node->decoded.kind) {
	case KIND_VOTE:
	case KIND_REDUX:
		return node->decoded.members < 0 || operand_uniform(g, node, node->decoded.members);
	case KIND_SHUFFLE:
		return node->decoded.mode == SHUFFLE_IDX && operand_uniform(g, node, 2) &&
		       operand_constant(g, node, 3, &clamp) && (clamp & 0x1f1f) == 0x1f;
	case KIND_ACTIVEMASK:
	case KIND_TALLY:
		return 1;
	case KIND_VALUE:
	case KIND_LOAD:
		break;
	default:
		return 0;
	}
	for_each_input(input, node) {
		u32 pieces = shape_pieces(g, &input->shape);

		if (!pieces || (node->insn.flags & PTX_OP_WARP))
			return 0;
		count = max_u64(count, pieces);
	}
	for_each_result(result, node)
		if (count > 1 && !is_integer(result))
			return 0;
	return count;
}

static struct shape node_shape(struct graph *g, struct node *node)
{
	struct shape shape;
	u32 count;

	if (node->decoded.kind == KIND_PHI) {
		shape = node->values[0]->shape;
		if (node->block->waited_at)
			return (struct shape){ .kind = SHAPE_VARYING };
		for_each_input(input, node)
			if (input->node && input->shape.kind != SHAPE_UNKNOWN)
				merge(g, &shape, &input->shape, node->values[0]);
		/* So far it is only ever undefined, which is zero. */
		return shape.kind == SHAPE_UNKNOWN ? unknown_bases(1) : shape;
	}
	if (node->decoded.kind == KIND_SPECIAL)
		return special_shape(g, node);
	node->recipe = RECIPE_FIRST;
	if (try_rule(g, node, &shape))
		return shape;
	count = g->lanes == 1 ? 1 : count_pieces(g, node);
	if (!count)
		return (struct shape){ .kind = SHAPE_VARYING };
	shape = unknown_bases(count);
	if (node->algebra == ALG_MUL)
		for_each_input(input, node)
			shape.align += lane_align(g, &input->shape);
	return shape;
}

bool shape_update(struct graph *g, struct node *node)
{
	struct shape shape = node_shape(g, node);
	bool changed = false;

	for_each_result(result, node) {
		struct shape own = shape;

		normalize(g, &own, value_bits(result));
		changed |= own.kind != result->shape.kind || own.bases != result->shape.bases ||
			   own.align != result->shape.align || own.bound != result->shape.bound ||
			   memcmp(own.offsets, result->shape.offsets, sizeof(own.offsets)) != 0;
		result->shape = own;
	}
	return changed;
}
