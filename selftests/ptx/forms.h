/* SPDX-License-Identifier: MIT */
/* Instruction forms: their list, their operands, and running them on a device. */
#ifndef SELFTESTS_PTX_FORMS_H
#define SELFTESTS_PTX_FORMS_H

#include "libgpu/util/util.h"

enum {
	MAX_THREADS = 8192,
	MAX_OPERANDS = 48,
	TILE_WORDS = 16 /* for each lane */
};

/* An operand's value in each thread. The kinds are letters, listed in values.c. */
struct column {
	char kind;
	void *values;
};

struct form {
	char *name; /* its row of table.c, with the choices made */
	char *ptx; /* the same with registers: %r0 is input 0 and %or0 output 0, if of 32 bits */
	unsigned int threads;
	unsigned int input_count, output_count;
	struct column inputs[MAX_OPERANDS], outputs[MAX_OPERANDS];
	bool uses_tile, writes_tile;
};

struct family {
	const char *name;
	unsigned int threads;
	const char *const *rows;
	bool per_warp; /* its forms need whole warps */
	bool uses_tile;
};

/* table.c. A family with no name ends the list. */
extern const struct family families[];

/* expand.c */
struct form *family_expand(const struct family *family, unsigned int *count);
const char *register_class(char kind);

/* values.c */
struct float_format {
	unsigned int exponent_bits, fraction_bits;
};

unsigned int kind_size(char kind);
/* The format of a kind's elements, or NULL if they are integers. */
const struct float_format *kind_format(char kind);
double float_decode(const struct float_format *format, u64 bits);
/* The values of the input at @position, padded to the size of the widest kind. Never freed. */
void *kind_values(char kind, unsigned int position);
u64 column_value(const struct column *column, unsigned int thread);

/*
 * run.c. Run every @step'th form of a family and call @visit with its outputs filled in.
 * With @uniform, each value has a block of its own, so that a compiler may treat it as a scalar.
 */
void family_run(const struct family *family, unsigned int step, bool uniform,
		void (*visit)(const struct form *form));
u64 form_digest(const struct form *form);

/* bounds.c */
bool form_is_approximate(const struct form *form);
/* Whether all results are within the manual's bound. Prints the first that is not. */
bool form_is_within_bound(const struct form *form);

#endif
