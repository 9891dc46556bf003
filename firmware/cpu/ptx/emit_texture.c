// SPDX-License-Identifier: MIT
/*
 * Texture and surface instructions. Their operands go in rows to the run-time library, which does
 * what the card's texture units do. Only handles are supported, not .texref variables, and there
 * are no depth or multi-sample textures.
 */
#include "firmware/cpu/ptx/emit.h"
#include "firmware/cpu/ptx/runtime/texture.h"
#include "uapi/hopper_texture.h"

struct request {
	struct ptx_lower *l;
	union texture_op op;
	u32 operand; /* the next to read */
	u32 results;
	enum ptx_type result_type;
	u32 input_count;
	struct input {
		u8 operand, part, type, row;
	} inputs[TEXTURE_ROWS];
	bool bad;
};

static u32 type_bytes(enum ptx_type type)
{
	return ptx_types[type].bits / 8;
}

static bool atom_holds(const struct ptx_atom *atom, enum ptx_type type)
{
	if (atom->kind == PTX_REGISTER)
		return ptx_types[atom->type].bits >= ptx_types[type].bits;
	return atom->written ? atom->kind == PTX_SINK :
			       atom->kind >= PTX_INTEGER && atom->kind <= PTX_DOUBLE;
}

/* Take @count parts of the current operand, from @first on. A 64-bit one fills two rows. */
static void take(struct request *r, u32 first, u32 count, enum ptx_type type, u32 row)
{
	r->bad |= first + count > ptx_parts(r->l, r->operand);
	for (u32 part = first; part < first + count && !r->bad; part++) {
		r->bad = !atom_holds(insn_atom(r->l->insn, r->operand) + part, type);
		r->inputs[r->input_count++] = (struct input){ r->operand, part, type, row };
		row += div_round_up(type_bytes(type), sizeof(u32));
	}
}

/* The operand has a part for each axis, or is padded to four. */
static void take_vector(struct request *r, enum ptx_type type, u32 row)
{
	u32 parts = ptx_parts(r->l, r->operand);

	r->bad |= parts != r->op.axes && parts != 4;
	take(r, 0, r->op.axes, type, row);
	r->operand++;
}

static void take_place(struct request *r, enum ptx_type type)
{
	static const u8 axes[] = { 0, 1, 2, 3, 1, 2, 3, 3 };
	int geometry = 1 + ptx_pick(r->l, "1d 2d 3d a1d a2d cube acube");
	u32 parts = ptx_parts(r->l, r->operand) - 1;

	r->op.axes = axes[geometry];
	r->op.cube = geometry >= 6;
	r->op.layered = geometry >= 4 && geometry != 6;
	r->bad |= !geometry || (parts != r->op.axes + r->op.layered + 0u && parts != 4);
	take(r, 0, 1, PTX_B32, ROW_HANDLE);
	take(r, 1, r->op.layered, PTX_B32, ROW_LAYER);
	take(r, 1 + r->op.layered, r->op.axes, type, ROW_COORDINATES);
	r->operand++;
}

/* A texture's results may be followed by a predicate that says whether they were resident. */
static void take_results(struct request *r, u32 count, enum ptx_type type)
{
	u32 parts = ptx_parts(r->l, 0);

	r->results = count;
	r->result_type = type;
	r->bad |= parts != count && (parts != count + 1 || r->op.action > TEXTURE_GATHER);
	for (u32 i = 0; i < parts && !r->bad; i++)
		r->bad = i < count ? !atom_holds(insn_atom(r->l->insn, 0) + i, type) :
				     insn_atom(r->l->insn, 0)[i].type != PTX_PRED;
	r->operand++;
}

static void read_texture(struct request *r, bool gathers)
{
	struct ptx_lower *l = r->l;
	enum ptx_type type = l->insn->types[0], coordinate = l->insn->types[1];
	int channel = gathers ? ptx_pick(l, "r g b a") : 0;
	int level = gathers ? -1 : ptx_pick(l, "base level grad");

	r->op.action = gathers		     ? TEXTURE_GATHER :
		       coordinate == PTX_S32 ? TEXTURE_FETCH :
					       TEXTURE_SAMPLE;
	r->op.detail = channel;
	r->op.halves = type == PTX_F16 || type == PTX_F16X2;
	r->op.level = level == 1;
	r->op.gradients = level == 2;
	r->bad = channel < 0 || l->insn->type_count != 2 ||
		 !ptx_has(l, type == PTX_F16X2 ? "v2" : "v4") ||
		 (type_bytes(type) != 4 && type != PTX_F16) ||
		 (coordinate != PTX_F32 && (coordinate != PTX_S32 || gathers));
	if (r->bad)
		return;
	take_results(r, type == PTX_F16X2 ? 2 : 4, type);
	take_place(r, coordinate);
	if (r->op.level) {
		take(r, 0, 1, coordinate, ROW_LEVEL);
		r->operand++;
	}
	for (u32 i = 0; r->op.gradients && i < 2; i++)
		take_vector(r, PTX_F32, ROW_GRADIENTS + 3 * i);
	r->op.offsets = r->operand < l->insn->operand_count && !r->op.cube;
	if (r->op.offsets) {
		r->bad |= insn_atom(l->insn, r->operand)->kind == PTX_SINGLE ||
			  insn_atom(l->insn, r->operand)->type == PTX_F32;
		take_vector(r, PTX_S32, ROW_OFFSETS);
	}
	r->bad |= (gathers && r->op.axes != 2 && !r->op.cube) ||
		  (r->op.cube && coordinate != PTX_F32);
}

static void read_query(struct request *r, bool surface)
{
#define WORD(member) (offsetof(union hopper_texture_facts, member) / sizeof(u32))
	int axis = ptx_pick(r->l, "width height depth");
	int fact = surface ? ptx_pick(r->l, "channel_data_type channel_order memory_layout - "
					    "array_size") :
			     ptx_pick(r->l, "addr_mode_0 addr_mode_1 addr_mode_2 filter_mode "
					    "normalized_coords channel_data_type channel_order "
					    "array_size num_mipmap_levels num_samples");

	r->op.action = axis >= 0 ? TEXTURE_SIZE : TEXTURE_FACT;
	r->op.detail = axis >= 0 ?
			       (u32)axis :
			       fact + (surface ? WORD(surface.channel_type) : WORD(texture.edges));
	r->op.level = !surface && axis >= 0 && ptx_has(r->l, "level");
	r->bad = (axis < 0) == (fact < 0) || r->l->insn->types[0] != PTX_B32;
	take_results(r, 1, PTX_B32);
	take(r, 0, 1, PTX_B32, ROW_HANDLE);
	r->operand++;
	take(r, 0, r->op.level, PTX_B32, ROW_LEVEL);
	r->operand += r->op.level;
}

static void read_surface(struct request *r, enum texture_action action)
{
	struct ptx_lower *l = r->l;
	enum ptx_type type = l->insn->types[0];
	int form = ptx_pick(l, "b p"), bounds = ptx_pick(l, "trap clamp zero");
	int reduction = action == SURFACE_REDUCE ? ptx_pick(l, "add min max and or") : 0;
	u32 count = 1 << (1 + ptx_pick(l, "v2 v4")), size = type_bytes(type);

	ptx_pick(l, "ca cg cs cv wb wt");
	r->op = (union texture_op){ .action = action,
				    .detail = reduction,
				    .size = min_u64(size, sizeof(u32)),
				    .count = count * div_round_up(size, sizeof(u32)),
				    .bounds = bounds,
				    .formatted = form,
				    .is_signed = ptx_types[type].kind == 's' };
	r->bad = form < 0 || bounds < 0 || reduction < 0 || l->insn->type_count != 1 || !size ||
		 size > sizeof(u64) || r->op.count > 4 ||
		 (action == SURFACE_REDUCE ?
			  count > 1 || size < sizeof(u32) :
			  form && (action == SURFACE_LOAD || size != sizeof(u32)));
	if (r->bad)
		return;
	if (action == SURFACE_LOAD)
		take_results(r, count, type);
	take_place(r, PTX_S32);
	if (action != SURFACE_LOAD) {
		r->bad |= ptx_parts(l, r->operand) != count;
		take(r, 0, count, type, ROW_DATA);
		r->operand++;
	}
	r->bad |= r->op.cube;
}

static bool read_request(struct request *r)
{
	const char *name = r->l->insn->op->name;

	if (name[2] == 'q')
		read_query(r, name[0] == 's');
	else if (name[0] == 't')
		read_texture(r, name[1] == 'l');
	else
		read_surface(r, name[2] == 'l' ? SURFACE_LOAD :
				name[2] == 's' ? SURFACE_STORE :
						 SURFACE_REDUCE);
	return !r->bad && r->operand == r->l->insn->operand_count;
}

bool texture_decode(struct ptx_lower *l)
{
	return read_request(&(struct request){ .l = l });
}

struct rows {
	struct ptx_emitter *e;
	LLVMValueRef base;
	u32 words;
};

static LLVMValueRef row_at(const struct rows *rows, u32 row)
{
	return offset_by(rows->e, rows->base, i64(rows->e, sizeof(u32) * row * rows->words));
}

static void put_input(const struct rows *rows, struct input input)
{
	struct ptx_emitter *e = rows->e;
	LLVMValueRef value = recast(e, ptx_get_part(&e->l, input.operand, input.part, input.type),
				    integer_type(e, ptx_types[input.type].bits));

	store(e, row_at(rows, input.row), resize(e, value, e->i32, false));
	if (type_bytes(input.type) == sizeof(u64))
		store(e, row_at(rows, input.row + 1),
		      resize(e, op_with(e, LLVMLShr, value, 32), e->i32, false));
}

/* A 64-bit word and a pair of halves are each made of two rows. */
static LLVMValueRef get_result(const struct rows *rows, enum ptx_type type, u32 index)
{
	struct ptx_emitter *e = rows->e;
	u32 bits = ptx_types[type].bits, pieces = bits == 64 || type == PTX_F16X2 ? 2 : 1;
	LLVMValueRef value = NULL;

	for (u32 i = 0; i < pieces; i++) {
		LLVMValueRef piece = load(e, ptx_llvm_type(&e->l, PTX_B32),
					  row_at(rows, ROW_DATA + index * pieces + i));

		piece = resize(e, piece, integer_type(e, bits), false);
		value = i ? op(e, LLVMOr, value, op_with(e, LLVMShl, piece, bits / 2)) : piece;
	}
	return value;
}

void emit_texture(struct ptx_emitter *e, struct node *node)
{
	struct rows rows = { e, NULL, align_up(e->g->lanes, 8) };
	struct request r = { .l = &e->l };

	rows.base = ptx_scratch(&e->l, sizeof(u32) * TEXTURE_ROWS * rows.words);
	node_begin(e, node, ALL_LANES);
	if (!read_request(&r))
		insn_fail(e->g->pool, &node->insn);
	for (u32 i = 0; i < r.input_count; i++)
		put_input(&rows, r.inputs[i]);
	RUNTIME(e, ptx_rt_texture, i64(e, r.op.word), op_with(e, LLVMMul, e->gang, e->g->lanes),
		mask_bits(e, e->mask), rows.base, i64(e, rows.words));
	for (u32 i = 0; i < r.results; i++)
		ptx_set_part(&e->l, i, r.result_type, get_result(&rows, r.result_type, i));
	if (r.results && ptx_parts(&e->l, 0) > r.results)
		ptx_set_part(&e->l, r.results, PTX_PRED, ptx_constant(&e->l, PTX_PRED, 1));
	node_end(e, node, 0);
}
