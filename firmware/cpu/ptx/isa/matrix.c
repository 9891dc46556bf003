// SPDX-License-Identifier: MIT
/*
 * The matrix instructions. This file checks a form and passes the warp's registers to the runtime,
 * whose matrix.h describes them. The fragments of wmma, which the manual leaves opaque, are laid
 * out as the card's are, since programs rely on that.
 */
#include "firmware/cpu/ptx/runtime/matrix.h"

#include <stdio.h>
#include <string.h>

#include "firmware/cpu/ptx/isa/number.h"

#define BYTE_FLOAT_TYPES (TYPE(E4M3) | TYPE(E5M2))
#define BYTE_TYPES (TYPE(S8) | TYPE(U8))
#define NIBBLE_TYPES (TYPE(S4) | TYPE(U4))
#define SUM_TYPES (TYPE(F16) | TYPE(F32) | TYPE(F64) | TYPE(S32))
#define FACTOR_TYPES                                                                       \
	(TYPE(F16) | TYPE(BF16) | TYPE(TF32) | TYPE(F64) | BYTE_FLOAT_TYPES | BYTE_TYPES | \
	 NIBBLE_TYPES | TYPE(B1))

/* Factors that may be multiplied by each other, and the shapes that they come in. */
static const struct family {
	u64 factors, sums;
	const char *mma, *sparse, *wmma;
} families[] = {
	{ TYPE(F16), TYPE(F16) | TYPE(F32), "m8n8k4 m16n8k8 m16n8k16", "m16n8k16 m16n8k32",
	  "m16n16k16 m8n32k16 m32n8k16" },
	{ TYPE(BF16), TYPE(F32), "m16n8k8 m16n8k16", "m16n8k16 m16n8k32",
	  "m16n16k16 m8n32k16 m32n8k16" },
	{ TYPE(TF32), TYPE(F32), "m16n8k4 m16n8k8", "m16n8k8 m16n8k16", "m16n16k8" },
	{ TYPE(F64), TYPE(F64), "m8n8k4 m16n8k4 m16n8k8 m16n8k16", "", "m8n8k4" },
	{ BYTE_FLOAT_TYPES, TYPE(F16) | TYPE(F32), "m16n8k16 m16n8k32", "m16n8k64", "" },
	{ BYTE_TYPES, TYPE(S32), "m8n8k16 m16n8k16 m16n8k32", "m16n8k32 m16n8k64",
	  "m16n16k16 m8n32k16 m32n8k16" },
	{ NIBBLE_TYPES, TYPE(S32), "m8n8k32 m16n8k32 m16n8k64", "m16n8k64 m16n8k128", "m8n8k32" },
	{ TYPE(B1), TYPE(S32), "m8n8k128 m16n8k128 m16n8k256", "", "m8n8k128" },
};

struct shape {
	u32 m, n, k;
};

/* An operand's registers. Each @group of them in a row makes a block. */
struct fragment {
	enum ptx_type type;
	u32 count, group;
	u32 distinct; /* the others repeat these */
};

static const struct family *family_of(enum ptx_type factor)
{
	const struct family *family = families;

	while (!type_in(factor, family->factors))
		family++;
	return family;
}

/* After a refusal, all that follows is pointless and may divide by zero. */
static bool take_shape(struct ptx_lower *l, const char *list, struct shape *shape)
{
	int choice = *list ? ptx_pick(l, list) : -1;

	if (choice < 0) {
		ptx_reject(l);
		return false;
	}
	while (choice--)
		list = strchr(list, ' ') + 1;
	return sscanf(list, "m%un%uk%u", &shape->m, &shape->n, &shape->k) == 3 && !l->rejected;
}

static void take_warp_modifiers(struct ptx_lower *l)
{
	isa_require(l, "sync");
	ptx_has(l, "aligned");
}

/* The elements in a line of a factor's block. */
static u32 line_elements(enum ptx_type factor)
{
	return factor == PTX_F64 ? 4 : 128 / type_bits(factor);
}

static struct fragment factor_fragment(enum ptx_type type, u32 lines, u32 depth, bool is_wmma)
{
	u32 count = lines / MATRIX_LINES * depth;

	return (struct fragment){ type == PTX_F64 ? PTX_B64 : PTX_B32,
				  is_wmma && type == PTX_F16 ? MATRIX_BLOCKS : count, 1, count };
}

static struct fragment sum_fragment(enum ptx_type type, u32 blocks)
{
	u32 group = type == PTX_F16 ? 1 : 2;

	return (struct fragment){ type == PTX_F64 ? PTX_B64 : PTX_B32, blocks * group, group,
				  blocks * group };
}

static ir_value at_offset(struct ptx_lower *l, ir_value base, size_t offset)
{
	ir_value index = ir_immediate(l, 64, offset);

	return LLVMBuildGEP2(l->builder, LLVMInt8TypeInContext(l->context), base, &index, 1, "");
}

static void store_at(struct ptx_lower *l, ir_value base, size_t offset, ir_value value)
{
	LLVMSetAlignment(LLVMBuildStore(l->builder, value, at_offset(l, base, offset)), 4);
}

/* A constant, which all instructions of that form share. */
static ir_value describe(struct ptx_lower *l, const void *form, size_t size)
{
	char name[2 * sizeof(struct matrix_move_form) + 1];

	for (size_t i = 0; i < size; i++)
		sprintf(name + 2 * i, "%02x", ((const u8 *)form)[i]);
	return ptx_named_constant(l, name, LLVMConstStringInContext2(l->context, form, size, true));
}

#define CALL(l, name, ...) \
	ptx_call(l, name, LLVMVoidTypeInContext((l)->context), IR_ARGS(__VA_ARGS__))

static ir_value first_lane(struct ptx_lower *l, ir_value vector)
{
	return LLVMBuildExtractElement(l->builder, vector, ir_immediate(l, 64, 0), "");
}

static ir_value in_memory(struct ptx_lower *l, ir_value vector)
{
	ir_value place = ptx_scratch(l, MATRIX_LANES * sizeof(u64));

	store_at(l, place, 0, vector);
	return place;
}

/* Join @count registers that are @step apart into one vector, with each lane's side by side. */
static ir_value interleave(struct ptx_lower *l, const ir_value *registers, u32 count, u32 step)
{
	u32 picks[MATRIX_LANES * MATRIX_BLOCKS], half = MATRIX_LANES * count / 2;
	ir_value even;

	if (count == 1)
		return registers[0];
	for (u32 i = 0; i < 2 * half; i++)
		picks[i] = i / 2 + i % 2 * half;
	even = interleave(l, registers, count / 2, 2 * step);
	return ir_shuffle(l, even, interleave(l, registers + step, count / 2, 2 * step), picks,
			  2 * half);
}

static size_t register_size(const struct fragment *fragment)
{
	return MATRIX_LANES * type_bits(fragment->type) / 8;
}

static u32 layout_of(struct fragment fragment)
{
	return fragment.type << 8 | fragment.group;
}

static ir_value keep_fragment(struct ptx_lower *l, struct fragment fragment)
{
	return ptx_keep_fragment(l, fragment.distinct, layout_of(fragment));
}

/* Returns where the operand's blocks are. */
static ir_value get_fragment(struct ptx_lower *l, u32 operand, struct fragment fragment)
{
	ir_value registers[MATRIX_BLOCKS], place;
	u32 first;

	if (ptx_parts(l, operand) != fragment.count)
		ptx_reject(l);
	for (u32 i = 0; i < fragment.count; i++)
		registers[i] = ptx_get_part(l, operand, i, fragment.type);
	place = ptx_find_fragment(l, operand, fragment.distinct, layout_of(fragment), &first);
	if (place)
		return at_offset(l, place, first * register_size(&fragment));
	place = ptx_scratch(l, MATRIX_BYTES);
	for (u32 i = 0; i < fragment.distinct; i += fragment.group)
		store_at(l, place, i * register_size(&fragment),
			 interleave(l, registers + i, fragment.group, 1));
	return place;
}

static void set_fragment(struct ptx_lower *l, struct fragment fragment, ir_value base)
{
	LLVMTypeRef type =
		LLVMVectorType(LLVMIntTypeInContext(l->context, type_bits(fragment.type)),
			       MATRIX_LANES * fragment.group);

	if (ptx_parts(l, 0) != fragment.count)
		ptx_reject(l);
	for (u32 i = 0; i < fragment.count; i++) {
		u32 member = i % fragment.group, picks[MATRIX_LANES];
		size_t at = (i - member) % fragment.distinct * register_size(&fragment);
		ir_value block = LLVMBuildLoad2(l->builder, type, at_offset(l, base, at), "");

		LLVMSetAlignment(block, 4);
		for (u32 lane = 0; lane < MATRIX_LANES; lane++)
			picks[lane] = lane * fragment.group + member;
		ptx_set_part(l, i, fragment.type, ir_shuffle(l, block, NULL, picks, MATRIX_LANES));
	}
}

/* Each lane's @addresses is that of a row in memory. With a @stride, in bits, the first will do. */
static void move(struct ptx_lower *l, const struct matrix_move_form *form, struct fragment fragment,
		 ir_value addresses, ir_value stride)
{
	ir_value description = describe(l, form, sizeof(*form));
	ir_value blocks = form->store ? get_fragment(l, 1, fragment) : keep_fragment(l, fragment);

	ptx_watch_matrix(l, addresses, description);
	if (stride)
		CALL(l, "ptx_matrix_move_strided", description, blocks,
		     ptx_pointer(l, first_lane(l, addresses)), stride);
	else
		CALL(l, "ptx_matrix_move", description, blocks,
		     in_memory(l, ptx_pointer(l, addresses)));
	if (!form->store)
		set_fragment(l, fragment, blocks);
}

/* ldmatrix and stmatrix. */
static void move_rows(struct ptx_lower *l)
{
	struct matrix_move_form form = { .store = l->insn->op->arg,
					 .transpose = ptx_has(l, "trans"),
					 .element_size = type_bits(isa_type(l, TYPE(B16))) / 8,
					 .line_elements = 8,
					 .block_count = 1 << isa_require(l, "x1 x2 x4") };

	take_warp_modifiers(l);
	isa_require(l, "m8n8");
	for (u32 i = 0; i < form.block_count; i++)
		form.row[i] = MATRIX_LINES * i;
	move(l, &form, sum_fragment(PTX_F16, form.block_count), ptx_get_address(l, !form.store),
	     NULL);
}

static void movmatrix(struct ptx_lower *l)
{
	u32 picks[MATRIX_LINES * MATRIX_LINES];

	take_warp_modifiers(l);
	isa_type(l, TYPE(B16));
	isa_require(l, "m8n8");
	isa_require(l, "trans");
	for (u32 i = 0; i < ARRAY_SIZE(picks); i++)
		picks[i] = i % MATRIX_LINES * MATRIX_LINES + i / MATRIX_LINES;
	isa_set(l, PTX_B32,
		ir_shuffle(l, ir_unpack(l, ptx_get(l, 1, PTX_B32)), NULL, picks,
			   ARRAY_SIZE(picks)));
}

/* The card computes m8n32k16 as the transpose of m32n8k16, with A and B exchanged. */
static bool is_exchanged(struct shape shape)
{
	return shape.m < shape.n;
}

static void move_strided(struct ptx_lower *l, const struct matrix_move_form *form,
			 struct fragment fragment, enum ptx_type type, u32 row_elements)
{
	ir_value base = ptx_get_address(l, !form->store), rows[MATRIX_LANES];
	ir_value stride = ptx_parts(l, 2) ? ir_resize(l, ptx_get(l, 2, PTX_U32), 64, false) :
					    ir_int(base, row_elements);

	stride = ir_mul_k(l, stride, type_bits(type));
	for (u32 i = 0; i < MATRIX_LANES; i++)
		rows[i] = ir_immediate(l, 64, i);
	move(l, form, fragment,
	     ir_add(l, base,
		    ir_lshr_k(l, ir_mul(l, stride, LLVMConstVector(rows, MATRIX_LANES)), 3)),
	     first_lane(l, stride));
}

enum role {
	ROLE_A,
	ROLE_B,
	ROLE_C
};

/* Say where in memory each block is, for a matrix of @lines lines that are @parts blocks long. */
static void place_blocks(struct matrix_move_form *form, enum role role, u32 lines, u32 parts)
{
	u32 line_blocks = lines / MATRIX_LINES;

	form->block_count = line_blocks * parts;
	for (u32 i = 0; i < form->block_count; i++) {
		u32 line = i / parts, part = i % parts;
		u32 block = role == ROLE_A ? matrix_a_block(line_blocks, parts, line, part) :
			    role == ROLE_B ? matrix_b_block(parts, line, part) :
					     matrix_c_block(line_blocks, line, part);

		(form->transpose ? form->column : form->row)[block] = line * MATRIX_LINES;
		(form->transpose ? form->row : form->column)[block] = part * form->line_elements;
	}
}

static void wmma_move(struct ptx_lower *l, bool store)
{
	enum role role = store ? ROLE_C + isa_require(l, "d") : isa_require(l, "a b c");
	enum ptx_type type = isa_type(l, role == ROLE_C ? SUM_TYPES : FACTOR_TYPES);
	bool by_column = isa_require(l, "row col");
	struct matrix_move_form form = { .store = store, .element_size = type_bits(type) / 8 ?: 1 };
	u32 lines, length, per_line = role == ROLE_C ? MATRIX_LINES : line_elements(type);
	struct fragment fragment;
	struct shape shape;

	if (!take_shape(l,
			role == ROLE_C ?
				"m16n16k16 m8n32k16 m32n8k16 m16n16k8 m8n8k4 m8n8k32 m8n8k128" :
				family_of(type)->wmma,
			&shape))
		return;
	if (role == ROLE_C) {
		lines = max_u64(shape.m, shape.n);
		length = min_u64(shape.m, shape.n);
		form.transpose = by_column != is_exchanged(shape);
		fragment = sum_fragment(type, lines * length / (MATRIX_LINES * per_line));
	} else {
		lines = role == ROLE_A ? shape.m : shape.n;
		length = shape.k;
		form.transpose = by_column != (role == ROLE_B);
		fragment = factor_fragment(type, lines, length / per_line, true);
		role ^= is_exchanged(shape);
	}
	if (form.transpose && type_bits(type) < 8) {
		ptx_reject(l);
		return;
	}
	form.line_elements = per_line * type_bits(type) / (8 * form.element_size);
	place_blocks(&form, role, lines, length / per_line);
	move_strided(l, &form, fragment, type, form.transpose ? lines : length);
}

/* Read the types and modifiers that mma and wmma.mma share. */
static const struct family *take_product(struct ptx_lower *l, struct matrix_product_form *form,
					 u32 type_count)
{
	const struct family *family;

	form->a_type = type_count == 4 ? isa_type_at(l, 1, 4, FACTOR_TYPES) : PTX_F16;
	family = family_of(form->a_type);
	form->b_type = type_count == 4 ? isa_type_at(l, 2, 4, family->factors) : PTX_F16;
	form->d_type = isa_type_at(l, 0, type_count, family->sums);
	form->c_type = isa_type_at(l, type_count - 1, type_count, family->sums);
	form->a_by_column = isa_require(l, "row col");
	form->b_by_row = !isa_require(l, "row col");
	form->steps = type_in(form->a_type, BYTE_FLOAT_TYPES) ? 2 : 1;
	if (form->a_type == PTX_F64) {
		int mode = ptx_pick(l, "rn rm rp rz");

		form->x86_rounding = mode < 0 ? 0 : mode;
	} else if (form->a_type == PTX_B1) {
		form->exclusive_or = isa_require(l, "and xor");
		isa_require(l, "popc");
	} else if (form->c_type == PTX_S32) {
		form->saturate = ptx_has(l, "satfinite");
	}
	return family;
}

/* The fragments are those of the operands in order: D, A, B and C. */
static void multiply(struct ptx_lower *l, const char *function,
		     const struct matrix_product_form *form, const struct fragment *fragments,
		     bool exchange)
{
	/* First, since it may take the place of an earlier result. */
	ir_value d = keep_fragment(l, fragments[0]), a = get_fragment(l, 1, fragments[1]);
	ir_value b = get_fragment(l, 2, fragments[2]), c = get_fragment(l, 3, fragments[3]);

	CALL(l, function, describe(l, form, sizeof(*form)), d, exchange ? b : a, exchange ? a : b,
	     c, form->sparse ? in_memory(l, ptx_get(l, 4, PTX_B32)) : LLVMConstNull(LLVMTypeOf(d)));
	set_fragment(l, fragments[0], d);
}

static void multiply_blocks(struct ptx_lower *l, struct matrix_product_form *form,
			    struct shape shape, bool is_wmma)
{
	u32 depth = shape.k / line_elements(form->a_type);
	u32 blocks = shape.m * shape.n / (MATRIX_LINES * MATRIX_LINES);
	struct fragment fragments[] = {
		sum_fragment(form->d_type, blocks),
		factor_fragment(form->a_type, shape.m, depth >> form->sparse, is_wmma),
		factor_fragment(form->b_type, shape.n, depth, is_wmma),
		sum_fragment(form->c_type, blocks),
	};

	form->row_blocks = max_u64(shape.m, shape.n) / MATRIX_LINES;
	form->column_blocks = blocks / form->row_blocks;
	form->depth = depth >> form->sparse;
	multiply(l, "ptx_matrix_multiply", form, fragments, is_exchanged(shape));
}

static void multiply_quads(struct ptx_lower *l, const struct matrix_product_form *form)
{
	u32 d = form->d_type == PTX_F16 ? 4 : 8, c = form->c_type == PTX_F16 ? 4 : 8;
	const struct fragment fragments[] = { { PTX_B32, d, d, d },
					      { PTX_B32, 2, 2, 2 },
					      { PTX_B32, 2, 2, 2 },
					      { PTX_B32, c, c, c } };

	if (d < c)
		ptx_reject(l);
	multiply(l, "ptx_matrix_multiply_quads", form, fragments, false);
}

/* Which lanes of a quad hold the metadata: a constant, below the number of choices. */
static u8 take_selector(struct ptx_lower *l, enum ptx_type factor, struct shape shape)
{
	ir_value selector = ir_known(ptx_get(l, 5, PTX_U32));
	u32 lanes = shape.k / line_elements(factor) / (type_bits(factor) < 16 ? 1 : 2);

	if (selector && LLVMConstIntGetZExtValue(selector) < 4 / lanes)
		return LLVMConstIntGetZExtValue(selector);
	ptx_reject(l);
	return 0;
}

static void mma(struct ptx_lower *l)
{
	struct matrix_product_form form = { .sparse = ptx_pick(l, "sp sp::ordered_metadata") >= 0 };
	const struct family *family = take_product(l, &form, 4);
	struct shape shape;

	take_warp_modifiers(l);
	if (!take_shape(l, form.sparse ? family->sparse : family->mma, &shape))
		return;
	if (form.a_type == PTX_F16 && shape.m == 8) {
		multiply_quads(l, &form);
		return;
	}
	if (form.a_by_column || form.b_by_row)
		ptx_reject(l);
	if (form.sparse)
		form.selector = take_selector(l, form.a_type, shape);
	multiply_blocks(l, &form, shape, false);
}

static void wmma(struct ptx_lower *l)
{
	u32 action = isa_require(l, "load store mma");
	struct matrix_product_form form = { 0 };
	const struct family *family;
	struct shape shape;

	take_warp_modifiers(l);
	if (action < 2) {
		wmma_move(l, action);
		return;
	}
	family = take_product(l, &form, l->insn->type_count == 2 ? 2 : 4);
	if (form.a_type != form.b_type)
		ptx_reject(l);
	if (form.a_type == PTX_TF32)
		form.steps = 2;
	if (take_shape(l, family->wmma, &shape))
		multiply_blocks(l, &form, shape, true);
}

const struct ptx_op ptx_matrix_ops[] = {
	{ "mma", mma, PTX_OP_WARP, 0 },
	{ "wmma", wmma, PTX_OP_WARP | PTX_OP_EFFECT | PTX_OP_ONE_ADDRESS, 0 },
	{ "ldmatrix", move_rows, PTX_OP_WARP | PTX_OP_EFFECT, false },
	{ "stmatrix", move_rows, PTX_OP_WARP | PTX_OP_EFFECT, true },
	{ "movmatrix", movmatrix, PTX_OP_WARP, 0 },
	{ 0 },
};
