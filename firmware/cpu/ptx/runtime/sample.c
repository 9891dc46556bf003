// SPDX-License-Identifier: MIT
/* Filtering. Positions, weights and levels of detail have 8 bits of fraction. */
#include <math.h>

#include "firmware/cpu/ptx/runtime/view.h"

enum {
	FRACTION_BITS = 8,
	ONE = 1 << FRACTION_BITS,
	FAR = 1 << 20, /* elements: beyond any texture */
};

typedef double wides __attribute__((vector_size(LANES * 8), aligned(4)));

struct point {
	u32 axes;
	bool normalized, seamless;
	reals at[3];
	ints offsets[3], layer;
	reals scale; /* of gradients */
};

/* The two elements on either side of a position, and the weight of the second. */
struct span {
	ints index[2], weight;
};

static ints clamp(ints value, s32 least, s32 most)
{
	return (ints)_mm256_min_epi32(_mm256_max_epi32((__m256i)value, _mm256_set1_epi32(least)),
				      _mm256_set1_epi32(most));
}

/* A NaN counts as zero. */
static reals clamp_real(reals value, float most)
{
	value = (reals)((ints)value & (value == value));
	return (reals)_mm256_min_ps(_mm256_max_ps(value, _mm256_set1_ps(-most)),
				    _mm256_set1_ps(most));
}

static ints floor_of(reals value)
{
	return CONVERT((reals)_mm256_floor_ps(value), ints);
}

static reals choose_real(ints mask, reals yes, reals no)
{
	return (reals)choose(mask, (ints)yes, (ints)no);
}

static reals magnitude(reals value)
{
	return (reals)((ints)value & INT32_MAX);
}

/* @index is at most a few periods away. */
static ints wrap(ints index, s32 period)
{
	while (lane_bits((index < 0) | (index >= period)))
		index += ((index < 0) & period) - ((index >= period) & period);
	return index;
}

static ints apply_edge(u32 edge, ints index, s32 size)
{
	switch (edge) {
	case HOPPER_SAMPLER_WRAP:
		return wrap(index, size);
	case HOPPER_SAMPLER_MIRROR:
		index = wrap(index, 2 * size);
		return choose(index < size, index, 2 * size - 1 - index);
	case HOPPER_SAMPLER_BORDER:
		return index | (index < 0) | (index >= size);
	default:
		return clamp(index, 0, size - 1);
	}
}

/* In halves of the smallest fraction, rounded down. */
static ints position_of(reals at, u32 edge, bool normalized, s32 size)
{
	wides position;

	if (!normalized)
		return floor_of(clamp_real(at, FAR) * (2 * ONE));
	if (edge <= HOPPER_SAMPLER_MIRROR) {
		at = clamp_real(at, 0x1p30f);
		at -= 2 * CONVERT(CONVERT(at / 2, ints), reals);
	}
	position = CONVERT(clamp_real(at, 10), wides) * (size * 2.0 * ONE);
	return (ints)_mm256_setr_m128i(
		_mm256_cvtpd_epi32(_mm256_floor_pd(((__m256d *)&position)[0])),
		_mm256_cvtpd_epi32(_mm256_floor_pd(((__m256d *)&position)[1])));
}

static void find_span(const struct view *view, const struct level *level, const struct point *point,
		      u32 axis, bool linear, struct span *span)
{
	u32 edge = SAMPLER(view, EDGES) >> 3 * axis & 7;
	s32 size = (s32)min_u64(level->size[axis], FAR / 8);
	ints fixed, index;

	if (edge <= HOPPER_SAMPLER_MIRROR && !point->normalized)
		edge = HOPPER_SAMPLER_CLAMP;
	fixed = position_of(point->at[axis], edge, point->normalized, size);
	fixed = linear ? (fixed + 1 - ONE) >> 1 : fixed >> 1;
	index = (fixed >> FRACTION_BITS) + point->offsets[axis];
	span->weight = linear ? fixed & (ONE - 1) : ALL(0);
	for (int i = 0; i <= linear; i++)
		span->index[i] =
			point->seamless && linear ? index + i : apply_edge(edge, index + i, size);
}

static void find_spans(const struct view *view, const struct level *level,
		       const struct point *point, bool linear, struct span spans[3])
{
	spans[1].index[0] = ALL(0);
	spans[2].index[0] = point->layer;
	for (u32 axis = 0; axis < point->axes; axis++)
		find_span(view, level, point, axis, linear, &spans[axis]);
}

/* From a direction to a face, which is returned, and a place on it. */
static ints project(struct point *point)
{
	reals x = point->at[0], y = point->at[1], z = point->at[2];
	ints on_z = (magnitude(z) >= magnitude(x)) & (magnitude(z) >= magnitude(y));
	ints on_y = ~on_z & (magnitude(y) >= magnitude(x));
	reals major = choose_real(on_z, z, choose_real(on_y, y, x));
	ints back = (ints)major < 0;
	reals front_z = choose_real(back, -z, z);

	point->scale = 0.5f / magnitude(major);
	point->at[0] = choose_real(on_z | on_y, choose_real(on_z & back, -x, x), -front_z);
	point->at[1] = choose_real(on_y, front_z, -y);
	for (int i = 0; i < 2; i++)
		point->at[i] = point->at[i] * point->scale + 0.5f;
	point->axes = 2;
	return (on_z & 4) + (on_y & 2) - back;
}

/* An element that is past the edge of a cube's face is one of the next face. */
static void cross_seam(s32 size, ints at[3])
{
	ints face = at[2] % CUBE_FACES, on_x = face < 2, on_y = ~on_x & (face < 4);
	reals s = CONVERT(2 * at[0] + 1 - size, reals), t = CONVERT(2 * at[1] + 1 - size, reals);
	reals sign = CONVERT(1 - 2 * (face & 1), reals), major = sign * (float)size;
	struct point point = { .at = { choose_real(on_x, major, choose_real(on_y, s, sign * s)),
				       choose_real(on_y, major, -t),
				       choose_real(on_x, -sign * s,
						   choose_real(on_y, sign * t, major)) } };

	at[2] += project(&point) - face;
	for (int i = 0; i < 2; i++)
		at[i] = clamp(floor_of(point.at[i] * (float)size), 0, size - 1);
}

/* Each bit of @corner chooses the second element along an axis. */
static void read_corner(const struct view *view, const struct level *level,
			const struct point *point, const struct span spans[3], u32 corner,
			ints active, struct texels *texels)
{
	ints at[3] = { spans[0].index[corner & 1], spans[1].index[corner >> 1 & 1],
		       spans[2].index[corner >> 2] };
	ints outside;

	if (point->seamless)
		cross_seam((s32)level->size[0], at);
	outside = (at[0] | at[1] | at[2]) < 0;
	elements_read(view, level, at, active & ~outside, texels);
	for (u32 i = 0; i < 4 && lane_bits(outside); i++)
		texels->channels[i] =
			choose(outside, ALL(view->sampler.border[i]), texels->channels[i]);
}

/* Add the level's elements to @sums, with weights that add up to @share. */
static void filter(const struct view *view, const struct level *level, const struct point *point,
		   bool linear, ints share, wides sums[4])
{
	struct span spans[3];

	find_spans(view, level, point, linear, spans);
	for (u32 corner = 0; corner < 1u << (linear ? point->axes : 0); corner++) {
		reals weight = CONVERT(share, reals) / ONE;
		struct texels texels;
		ints active;

		for (u32 axis = 0; axis < point->axes; axis++)
			weight *= CONVERT(corner >> axis & 1 ? spans[axis].weight :
							       ONE - spans[axis].weight,
					  reals) /
				  ONE;
		active = weight != 0;
		if (!lane_bits(active))
			continue;
		read_corner(view, level, point, spans, corner, active, &texels);
		for (u32 i = 0; i < view->format.channels; i++)
			sums[i] += CONVERT(weight, wides) *
				   CONVERT((reals)(texels.channels[i] & active), wides);
	}
}

static void read_point(const struct view *view, union texture_op op, struct lanes lanes,
		       struct point *point)
{
	s32 layers = (s32)view->levels[0].size[2] / (op.cube ? CUBE_FACES : 1);

	point->axes = op.axes == 3 && view->volume ? 3 : op.axes == 1 && op.layered ? 1 : 2;
	point->normalized = HEADER(view, NORMALIZED);
	point->seamless =
		op.cube && layers && SAMPLER(view, CUBE_EDGES) >= HOPPER_SAMPLER_SPAN_SEAM;
	point->scale = (reals){} + 1;
	point->layer = op.layered && layers ?
			       clamp(*lanes_row(lanes, ROW_LAYER) & 0xffff, 0, layers - 1) :
			       ALL(0);
	for (u32 axis = 0; axis < 3; axis++) {
		bool given = axis < op.axes;

		point->at[axis] =
			given ? (reals)*lanes_row(lanes, ROW_COORDINATES + axis) : (reals){};
		point->offsets[axis] = given && op.offsets ?
					       *lanes_row(lanes, ROW_OFFSETS + axis) << 28 >> 28 :
					       ALL(0);
	}
	if (op.cube)
		point->layer = point->layer * CUBE_FACES + project(point);
}

static reals level_of_gradients(const struct view *view, union texture_op op, struct lanes lanes,
				const struct point *point)
{
	reals longest = {};

	for (u32 row = ROW_GRADIENTS; row < ROW_GRADIENTS + 6; row += 3) {
		reals square = {};

		for (u32 axis = 0; axis < op.axes; axis++) {
			reals step = (reals)*lanes_row(lanes, row + axis) * point->scale;

			step *= (float)(point->normalized ?
						view->levels[0].size[op.cube ? 0 : axis] :
						1);
			square += step * step;
		}
		longest = choose_real(square > longest, square, longest);
	}
	for (u32 i = 0; i < LANES; i++)
		longest[i] = log2f(longest[i]) / 2;
	return longest;
}

static ints level_of_detail(const struct view *view, union texture_op op, struct lanes lanes,
			    const struct point *point)
{
	s32 bias = (s32)(SAMPLER(view, LOD_BIAS) << 19) >> 19;
	reals level = op.gradients ? level_of_gradients(view, op, lanes, point) :
		      op.level	   ? (reals)*lanes_row(lanes, ROW_LEVEL) :
				     (reals){} - FAR;
	ints lod = clamp(floor_of(clamp_real(level, FAR) * ONE) + bias, (s32)SAMPLER(view, MIN_LOD),
			 (s32)SAMPLER(view, MAX_LOD));

	if (SAMPLER(view, LEVELS) == HOPPER_SAMPLER_NEAREST_LEVEL)
		lod = (lod + ONE / 2) & -ONE;
	return clamp(lod, 0, (s32)(view->level_count - 1) * ONE);
}

void texture_sample(const struct view *view, union texture_op op, struct lanes lanes, ints active,
		    struct texels *result)
{
	bool linear = SAMPLER(view, MAGNIFY) == HOPPER_SAMPLER_LINEAR;
	bool blends = linear || SAMPLER(view, LEVELS) == HOPPER_SAMPLER_BLEND_LEVELS;
	struct point point;
	ints lod = {}, taken;
	wides sums[4];

	read_point(view, op, lanes, &point);
	if (SAMPLER(view, LEVELS) > HOPPER_SAMPLER_ONE_LEVEL)
		lod = level_of_detail(view, op, lanes, &point);
	if (blends)
		memset(sums, 0, sizeof(sums));
	for (bool first = true; lane_bits(active); first = false) {
		const struct level *level =
			&view->levels[take_alike(&active, lod >> FRACTION_BITS, &taken)];
		ints share = lod & (ONE - 1) & taken;
		struct texels texels;
		struct span spans[3];

		if (blends) {
			filter(view, level, &point, linear, (ONE - share) & taken, sums);
			if (lane_bits(share != 0))
				filter(view, level + 1, &point, linear, share, sums);
			continue;
		}
		find_spans(view, level, &point, false, spans);
		read_corner(view, level, &point, spans, 0, taken, first ? result : &texels);
		for (u32 i = 0; i < 4 && !first; i++)
			result->channels[i] =
				choose(taken, texels.channels[i], result->channels[i]);
	}
	for (u32 i = 0; i < 4 && blends; i++)
		result->channels[i] = (ints)CONVERT(sums[i], reals);
}

/* No sampler applies, and what is outside reads as zero. */
void texture_fetch(const struct view *view, union texture_op op, struct lanes lanes, ints active,
		   struct texels *result)
{
	ints numbers = op.level ? *lanes_row(lanes, ROW_LEVEL) : ALL(0), taken;
	ints at[3] = { [2] = op.layered ? *lanes_row(lanes, ROW_LAYER) : ALL(0) };

	for (u32 axis = 0; axis < op.axes; axis++)
		at[axis] = (ints)((uints)*lanes_row(lanes, ROW_COORDINATES + axis) +
				  (uints)(op.offsets ? *lanes_row(lanes, ROW_OFFSETS + axis) :
						       ALL(0)));
	*result = (struct texels){};
	active &= (uints)numbers < view->level_count;
	while (lane_bits(active)) {
		const struct level *level = &view->levels[take_alike(&active, numbers, &taken)];
		struct texels texels;

		for (u32 axis = 0; axis < 3; axis++)
			taken &= (uints)at[axis] < level->size[axis];
		elements_read(view, level, at, taken, &texels);
		for (u32 i = 0; i < 4; i++)
			result->channels[i] |= texels.channels[i];
	}
}

/* Counter-clockwise from the lower left, where y grows downward. */
void texture_gather(const struct view *view, union texture_op op, struct lanes lanes, ints active,
		    struct texels corners[4])
{
	static const u8 order[] = { 2, 3, 1, 0 };
	struct span spans[3];
	struct point point;

	read_point(view, op, lanes, &point);
	find_spans(view, view->levels, &point, true, spans);
	for (u32 i = 0; i < 4; i++)
		read_corner(view, view->levels, &point, spans, order[i], active, &corners[i]);
}
