// SPDX-License-Identifier: MIT
/*
 * Run forms, many to a kernel. Each thread loads a form's inputs from columns, executes the form
 * and stores its outputs in columns of their own.
 *
 * Each thread has 16 bytes of global, shared and local memory to itself, at %global, %shared and
 * %local. %group is the mask of the eight lanes that it is among.
 *
 * A form that moves matrices has a tile of shared memory per warp. A load finds the tile filled
 * from the form's last inputs. After a store, the tile's contents are the form's outputs.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/harness.h"
#include "selftests/ptx/device.h"
#include "selftests/ptx/forms.h"

enum {
	BATCH_OUTPUTS = 64,
	BLOCK_THREADS = 128,
	CELL_COLUMNS = 2 /* the first of the input, for %global */
};

struct batch {
	FILE *ptx;
	const void *columns[CELL_COLUMNS + BATCH_OUTPUTS * MAX_OPERANDS];
	unsigned int column_count;
	size_t output_size;
};

static const size_t column_pitch = sizeof(u64) * MAX_THREADS;

static const char prologue[] =
	PTX_HEADER ".visible .entry test(.param .u64 input, .param .u64 output)\n{\n"
		   ".reg .pred %p<48>, %op<48>;\n"
		   ".reg .b16 %s<48>, %os<48>;\n"
		   ".reg .b32 %r<48>, %or<48>, %index, %t, %tile, %row, %own, %group;\n"
		   ".reg .b64 %l<48>, %ol<48>, %in<9>, %out<9>, %generic;\n"
		   ".reg .b64 %global, %shared, %local, %a;\n"
		   ".reg .b128 %q<3>;\n"
		   ".shared .align 16 .b8 cells[2048];\n"
		   ".local .align 16 .b8 cell[16];\n"
		   "ld.param.u64 %in0, [input];\n"
		   "ld.param.u64 %out0, [output];\n"
		   "mov.u64 %local, cell;\n"
		   "mov.u64 %shared, cells;\n"
		   "mov.u32 %t, %tid.x;\n"
		   "mad.wide.u32 %shared, %t, 16, %shared;\n"
		   "and.b32 %group, %t, 24;\n"
		   "shl.b32 %group, 0xff, %group;\n"
		   "mov.u32 %index, %ctaid.x;\n";

/* %row is a different 16 bytes of the tile in each lane, and in no simple order. */
static const char tile_prologue[] = ".shared .align 128 .b8 tiles[8192];\n"
				    "mov.u32 %tile, tiles;\n"
				    "shr.u32 %t, %t, 5;\n"
				    "mad.lo.u32 %tile, %t, 2048, %tile;\n"
				    "cvt.u64.u32 %generic, %tile;\n"
				    "cvta.shared.u64 %generic, %generic;\n"
				    "mov.u32 %t, %laneid;\n"
				    "mad.lo.u32 %own, %t, 4, %tile;\n"
				    "mul.lo.u32 %t, %t, 37;\n"
				    "and.b32 %t, %t, 127;\n"
				    "mad.lo.u32 %row, %t, 16, %tile;\n";

static void emit_prologue(FILE *ptx, bool uniform, bool uses_tile)
{
	fputs(prologue, ptx);
	if (!uniform)
		fprintf(ptx, "mad.lo.u32 %%index, %%index, %d, %%t;\n", BLOCK_THREADS);
	fputs("mad.wide.u32 %global, %index, 16, %in0;\n", ptx);
	for (int size = 2; size <= 8; size *= 2) {
		fprintf(ptx, "mad.wide.u32 %%in%d, %%index, %d, %%in0;\n", size, size);
		fprintf(ptx, "mad.wide.u32 %%out%d, %%index, %d, %%out0;\n", size, size);
	}
	if (uses_tile)
		fputs(tile_prologue, ptx);
}

static void emit_load(struct batch *batch, const struct column *input, unsigned int index)
{
	unsigned int size = kind_size(input->kind), at = 0;
	bool is_predicate = input->kind == 'p';

	while (at < batch->column_count && batch->columns[at] != input->values)
		at++;
	if (at == batch->column_count)
		batch->columns[batch->column_count++] = input->values;
	fprintf(batch->ptx, "ld.global.nc.b%u %%%s%u, [%%in%u+%zu];\n", 8 * size,
		is_predicate ? "s" : register_class(input->kind), index, size, at * column_pitch);
	if (is_predicate)
		fprintf(batch->ptx, "setp.ne.b16 %%p%u, %%s%u, 0;\n", index, index);
}

static void emit_store(struct batch *batch, const struct form *form, unsigned int index)
{
	char kind = form->outputs[index].kind;
	unsigned int size = kind_size(kind);

	if (kind == 'p')
		fprintf(batch->ptx, "selp.b16 %%os%u, 1, 0, %%op%u;\n", index, index);
	fprintf(batch->ptx, "st.global.b%u [%%out%u+%zu], %%o%s%u;\n", 8 * size, size,
		batch->output_size, kind == 'p' ? "s" : register_class(kind), index);
	batch->output_size += size * form->threads;
}

static void emit_tile_fill(FILE *ptx, const struct form *form)
{
	fputs("bar.warp.sync -1;\n", ptx);
	for (int i = 0; i < TILE_WORDS; i++)
		if (form->writes_tile)
			fprintf(ptx, "st.shared.b32 [%%own+%d], 0;\n", 128 * i);
		else
			fprintf(ptx, "st.shared.b32 [%%own+%d], %%r%u;\n", 128 * i,
				form->input_count - TILE_WORDS + i);
	fputs("bar.warp.sync -1;\n", ptx);
}

static void emit_form(struct batch *batch, const struct form *form)
{
	for (unsigned int i = 0; i < form->input_count; i++)
		emit_load(batch, &form->inputs[i], i);
	if (form->uses_tile)
		emit_tile_fill(batch->ptx, form);
	fprintf(batch->ptx, "%s;\n", form->ptx);
	if (form->writes_tile)
		fputs("bar.warp.sync -1;\n", batch->ptx);
	for (unsigned int i = 0; i < form->output_count; i++) {
		if (form->writes_tile)
			fprintf(batch->ptx, "ld.shared.b32 %%or%u, [%%own+%u];\n", i, 128 * i);
		emit_store(batch, form, i);
	}
}

static void run_batch(struct form *forms, unsigned int count, bool uniform,
		      void (*visit)(const struct form *form))
{
	struct job job = { .block = { uniform ? 1 : BLOCK_THREADS, 1 } };
	struct batch batch = { .column_count = CELL_COLUMNS };
	char *ptx, *input, *output;
	size_t size;

	batch.ptx = open_memstream(&ptx, &size);
	CHECK(batch.ptx);
	emit_prologue(batch.ptx, uniform, forms->uses_tile);
	for (unsigned int i = 0; i < count; i++)
		emit_form(&batch, &forms[i]);
	fputs("ret;\n}\n", batch.ptx);
	fclose(batch.ptx);

	job.ptx = ptx;
	job.blocks = forms->threads / job.block[0];
	job.input_size = batch.column_count * column_pitch;
	job.output_size = batch.output_size;
	CHECK(job.input_size && job.output_size);
	job.input = input = calloc(1, job.input_size);
	job.output = output = malloc(job.output_size);
	CHECK(input && output);
	for (unsigned int i = CELL_COLUMNS; i < batch.column_count; i++)
		memcpy(input + i * column_pitch, batch.columns[i], column_pitch);
	job_run(&job, forms->name);

	for (struct form *form = forms; form < forms + count; form++) {
		for (unsigned int i = 0; i < form->output_count; i++) {
			form->outputs[i].values = output;
			output += kind_size(form->outputs[i].kind) * form->threads;
		}
		visit(form);
	}
	free(job.output);
	free(input);
	free(ptx);
}

void family_run(const struct family *family, unsigned int step, bool uniform,
		void (*visit)(const struct form *form))
{
	unsigned int total, count = 0, first = 0, outputs = 0;
	struct form *forms = family_expand(family, &total);

	for (unsigned int i = 0; i < total; i += step)
		forms[count++] = forms[i];
	for (unsigned int i = 0; i < count; i++) {
		outputs += forms[i].output_count;
		if (outputs < BATCH_OUTPUTS && i + 1 < count)
			continue;
		run_batch(forms + first, i + 1 - first, uniform, visit);
		first = i + 1;
		outputs = 0;
	}
	free(forms);
}

static bool is_double_nan(u64 bits)
{
	return (bits & INT64_MAX) > UINT64_C(0x7ff) << 52;
}

/*
 * A double's NaN keeps its payload. Which of several does so depends on the order in which a
 * compiler hands over the operands, so there any NaN is right.
 */
static bool may_be_any_nan(const struct form *form, unsigned int thread)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < form->input_count; i++) {
		const struct column *input = &form->inputs[i];

		if (input->kind == 'w')
			return true;
		count += input->kind == 'd' && is_double_nan(column_value(input, thread));
	}
	return count > 1;
}

u64 form_digest(const struct form *form)
{
	u64 digest = 0;

	for (unsigned int i = 0; i < form->output_count; i++) {
		for (unsigned int thread = 0; thread < form->threads; thread++) {
			u64 value = column_value(&form->outputs[i], thread);

			if (is_double_nan(value) && may_be_any_nan(form, thread))
				value = UINT64_MAX;
			digest = digest_add(digest, value);
		}
	}
	return digest;
}
