// SPDX-License-Identifier: MIT
/* Filtering, for one lane. Positions, weights and levels of detail have 8 bits of fraction. */
#include <math.h>

#include "firmware/cpu/ptx/runtime/view.h"

enum {
	FRACTION_BITS = 8,
	ONE = 1 << FRACTION_BITS,
	OUTSIDE = -1,
};

struct point {
	u32 axes;
	bool normalized;
	float at[3];
	s32 offsets[3];
	u32 layer;
	float scale; /* of gradients */
};

/* The two elements on either side of a position, and the weight of the second. */
struct span {
	s32 index[2];
	u32 weight;
};

static s64 clamp(s64 value, s64 least, s64 most)
{
	return value < least ? least : value > most ? most : value;
}

static s32 apply_edge(u32 edge, s64 index, s64 size)
{
	if (index >= 0 && index < size)
		return (s32)index;
	switch (edge) {
	case HOPPER_SAMPLER_WRAP:
		return (s32)((index % size + size) % size);
	case HOPPER_SAMPLER_MIRROR:
		index = (index % (2 * size) + 2 * size) % (2 * size);
		return (s32)(index < size ? index : 2 * size - 1 - index);
	case HOPPER_SAMPLER_BORDER:
		return OUTSIDE;
	default:
		return index < 0 ? 0 : (s32)size - 1;
	}
}

/* A NaN counts as zero. */
static s64 floor_of(double value)
{
	return value == value ? (s64)floor(fmax(fmin(value, 0x1p52), -0x1p52)) : 0;
}

static struct span span_of(const struct view *view, const struct level *level,
			   const struct point *point, u32 axis, bool linear)
{
	u32 edge = SAMPLER(view, EDGES) >> 3 * axis & 7, size = level->size[axis];
	double position = point->normalized ? (double)point->at[axis] * size : point->at[axis];
	s64 fixed = floor_of(position * ONE + (linear ? 0.5 : 0)) - (linear ? ONE / 2 : 0);
	s64 index = (fixed >> FRACTION_BITS) + point->offsets[axis];

	return (struct span){ { apply_edge(edge, index, size), apply_edge(edge, index + 1, size) },
			      linear ? fixed & (ONE - 1) : 0 };
}

static void read_element(const struct view *view, const struct level *level, s32 x, s32 y, s32 z,
			 union texel *texel)
{
	if ((x | y | z) < 0)
		memcpy(texel, view->sampler.border, sizeof(*texel));
	else
		texel_unpack(view->format, view_pointer(view, level, x * view->element, y, z),
			     texel);
}

static void find_spans(const struct view *view, const struct level *level,
		       const struct point *point, bool linear, struct span spans[3])
{
	s32 layer = (s32)min_u64(point->layer, level->size[2] - 1);

	spans[1] = (struct span){ 0 };
	spans[2] = (struct span){ { layer, layer }, 0 };
	for (u32 axis = 0; axis < point->axes; axis++)
		spans[axis] = span_of(view, level, point, axis, linear);
}

static void filter(const struct view *view, u32 number, const struct point *point, bool linear,
		   union texel *result)
{
	const struct level *level = &view->levels[number];
	struct span spans[3];
	double sums[4] = { 0 };

	find_spans(view, level, point, linear, spans);
	if (!spans[0].weight && !spans[1].weight && !spans[2].weight) {
		read_element(view, level, spans[0].index[0], spans[1].index[0], spans[2].index[0],
			     result);
		return;
	}
	for (u32 corner = 0; corner < 8; corner++) {
		double weight = 1;
		union texel texel;

		for (u32 axis = 0; axis < 3; axis++)
			weight *= (corner >> axis & 1 ? spans[axis].weight :
							ONE - spans[axis].weight) /
				  (double)ONE;
		if (!weight)
			continue;
		read_element(view, level, spans[0].index[corner & 1],
			     spans[1].index[corner >> 1 & 1], spans[2].index[corner >> 2], &texel);
		for (u32 i = 0; i < 4; i++)
			sums[i] += weight * texel.real[i];
	}
	for (u32 i = 0; i < 4; i++)
		result->real[i] = (float)sums[i];
}

/* From a direction to a face and a place on it. */
static void project(struct point *point)
{
	float x = point->at[0], y = point->at[1], z = point->at[2];
	u32 axis = fabsf(z) >= fabsf(x) && fabsf(z) >= fabsf(y) ? 2 : fabsf(y) >= fabsf(x);
	bool back = signbit(point->at[axis]);
	float across[] = { back ? z : -z, x, back ? -x : x }, down[] = { -y, back ? -z : z, -y };

	point->scale = 0.5f / fabsf(point->at[axis]);
	point->at[0] = across[axis] * point->scale + 0.5f;
	point->at[1] = down[axis] * point->scale + 0.5f;
	point->layer = point->layer * CUBE_FACES + 2 * axis + back;
	point->axes = 2;
}

static struct point read_point(const struct view *view, union texture_op op, struct lane lane)
{
	struct point point = { .axes = op.axes,
			       .normalized = HEADER(view, NORMALIZED),
			       .layer = op.layered ? *lane_word(lane, ROW_LAYER) : 0,
			       .scale = 1 };

	for (u32 axis = 0; axis < op.axes; axis++) {
		point.at[axis] = lane_real(lane, ROW_COORDINATES + axis);
		if (op.offsets)
			point.offsets[axis] =
				(s32)(*lane_word(lane, ROW_OFFSETS + axis) << 28) >> 28;
	}
	if (op.cube) {
		point.layer = min_u64(point.layer, view->levels[0].size[2] / CUBE_FACES - 1);
		project(&point);
	} else if (op.axes == 1 && !op.layered) {
		point.axes = 2;
	} else if (op.axes == 3 && !view->volume) {
		point.axes = 2;
	}
	return point;
}

static s64 level_of_detail(const struct view *view, union texture_op op, struct lane lane,
			   const struct point *point)
{
	double longest = 0;

	if (!op.gradients)
		return floor_of((op.level ? lane_real(lane, ROW_LEVEL) : -32.0) * ONE);
	for (u32 row = ROW_GRADIENTS; row < ROW_GRADIENTS + 6; row += 3) {
		double square = 0;

		for (u32 axis = 0; axis < op.axes; axis++) {
			double step = lane_real(lane, row + axis) * point->scale;

			step *= point->normalized ? view->levels[0].size[op.cube ? 0 : axis] : 1;
			square += step * step;
		}
		longest = fmax(longest, square);
	}
	return floor_of(log2(longest) / 2 * ONE);
}

void texture_sample(const struct view *view, union texture_op op, struct lane lane,
		    union texel *result)
{
	struct point point = read_point(view, op, lane);
	bool linear = SAMPLER(view, MAGNIFY) == HOPPER_SAMPLER_LINEAR;
	s64 bias = (s64)(SAMPLER(view, LOD_BIAS) << 51) >> 51, lod = 0;
	union texel next;
	double weight;

	if (SAMPLER(view, LEVELS) > HOPPER_SAMPLER_ONE_LEVEL) {
		lod = clamp(level_of_detail(view, op, lane, &point) + bias,
			    (s64)SAMPLER(view, MIN_LOD), (s64)SAMPLER(view, MAX_LOD));
		if (SAMPLER(view, LEVELS) == HOPPER_SAMPLER_NEAREST_LEVEL)
			lod = (lod + ONE / 2) & -ONE;
		lod = clamp(lod, 0, (view->level_count - 1) << FRACTION_BITS);
	}
	filter(view, lod >> FRACTION_BITS, &point, linear, result);
	weight = (double)(lod % ONE) / ONE;
	if (!weight)
		return;
	filter(view, (lod >> FRACTION_BITS) + 1, &point, linear, &next);
	for (u32 i = 0; i < 4; i++)
		result->real[i] = (float)(result->real[i] * (1 - weight) + next.real[i] * weight);
}

/* No sampler applies, and what is outside reads as zero. */
void texture_fetch(const struct view *view, union texture_op op, struct lane lane,
		   union texel *result)
{
	u32 number = op.level ? *lane_word(lane, ROW_LEVEL) : 0;
	u32 at[3] = { 0, 0, op.layered ? *lane_word(lane, ROW_LAYER) : 0 };
	const struct level *level = &view->levels[min_u64(number, view->level_count - 1)];

	for (u32 axis = 0; axis < op.axes; axis++)
		at[axis] = *lane_word(lane, ROW_COORDINATES + axis) +
			   (op.offsets ? *lane_word(lane, ROW_OFFSETS + axis) : 0);
	if (number < view->level_count && at[0] < level->size[0] && at[1] < level->size[1] &&
	    at[2] < level->size[2])
		read_element(view, level, (s32)at[0], (s32)at[1], (s32)at[2], result);
	else
		*result = (union texel){ 0 };
}

/* Counter-clockwise from the lower left, where y grows downward. */
void texture_gather(const struct view *view, union texture_op op, struct lane lane,
		    union texel corners[4])
{
	struct point point = read_point(view, op, lane);
	struct span spans[3];

	find_spans(view, view->levels, &point, true, spans);
	for (u32 i = 0; i < 4; i++)
		read_element(view, view->levels, spans[0].index[i == 1 || i == 2],
			     spans[1].index[i < 2], spans[2].index[0], &corners[i]);
}
