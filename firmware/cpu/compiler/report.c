// SPDX-License-Identifier: MIT
/* A report is written twice: with no buffer, to find its size, and then into one. */
#include "firmware/cpu/compiler/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "firmware/cpu/compile.h"
#include "libgpu/util/diag.h"
#include "uapi/heddle_code.h"

struct writer {
	u8 *bytes;
	u64 size;
};

static struct heddle_code_span reserve(struct writer *writer, u64 size)
{
	struct heddle_code_span span = { writer->size, size };

	writer->size += align_up(size, sizeof(u64));
	return span;
}

static void store(struct writer *writer, struct heddle_code_span array, u64 index, const void *item,
		  u64 size)
{
	if (writer->bytes && size)
		memcpy(writer->bytes + array.offset + index * size, item, size);
}

static struct heddle_code_span append(struct writer *writer, const void *data, u64 size)
{
	struct heddle_code_span span = reserve(writer, size);

	store(writer, span, 0, data, size);
	return span;
}

static struct heddle_code_span append_string(struct writer *writer, const char *text)
{
	return append(writer, text, text ? strlen(text) + 1 : 0);
}

static struct heddle_code_kernel write_kernel(struct writer *writer, const struct ptx_kernel *from)
{
	struct heddle_code_kernel kernel = {
		.params_size = from->params_size,
		.shared_size = from->shared_size,
		.local_size = from->local_size,
		.flags = from->unbounded_stack ? HEDDLE_CODE_UNBOUNDED_STACK : 0,
		.max_threads = from->max_threads,
		.target = from->target,
	};

	memcpy(kernel.required_block, from->required_block, sizeof(kernel.required_block));
	kernel.name = append_string(writer, from->name);
	kernel.unsupported = append_string(writer, from->unsupported);
	kernel.params = reserve(writer, from->param_count * sizeof(struct heddle_code_param));
	for (u32 i = 0; i < from->param_count; i++) {
		struct heddle_code_param param = { from->params[i].offset, from->params[i].size };

		store(writer, kernel.params, i, &param, sizeof(param));
	}
	return kernel;
}

static struct heddle_code_variable write_variable(struct writer *writer,
						  const struct ptx_variable *from)
{
	struct heddle_code_variable variable = { .size = from->size,
						 .align = from->align,
						 .flags = from->managed ? HEDDLE_CODE_MANAGED : 0 };

	variable.name = append_string(writer, from->name);
	variable.data = append(writer, from->data, from->data_size);
	variable.fixups = reserve(writer, from->fixup_count * sizeof(struct heddle_code_fixup));
	for (u32 i = 0; i < from->fixup_count; i++) {
		const struct ptx_fixup *source = &from->fixups[i];
		struct heddle_code_fixup fixup = { source->offset, source->variable,
						   source->addend };

		store(writer, variable.fixups, i, &fixup, sizeof(fixup));
	}
	return variable;
}

static void write_report(struct writer *writer, const struct ptx_module *module)
{
	struct heddle_code_report report = { .status = HEDDLE_CODE_OK };
	struct heddle_code_span header = reserve(writer, sizeof(report));

	report.kernels = reserve(writer, module->kernel_count * sizeof(struct heddle_code_kernel));
	report.variables =
		reserve(writer, module->variable_count * sizeof(struct heddle_code_variable));
	for (u32 i = 0; i < module->kernel_count; i++) {
		struct heddle_code_kernel kernel = write_kernel(writer, &module->kernels[i]);

		store(writer, report.kernels, i, &kernel, sizeof(kernel));
	}
	for (u32 i = 0; i < module->variable_count; i++) {
		struct heddle_code_variable variable =
			write_variable(writer, &module->variables[i]);

		store(writer, report.variables, i, &variable, sizeof(variable));
	}
	report.size = writer->size;
	store(writer, header, 0, &report, sizeof(report));
}

int report_create(const struct ptx_module *module, void **report, size_t *size)
{
	struct writer writer = {};

	write_report(&writer, module);
	*size = writer.size;
	*report = *size <= COMPILE_MAX_RESULT ? calloc(1, *size) : NULL;
	if (!*report)
		return diag(-ENOMEM, "the module's initial data is too large");
	writer = (struct writer){ .bytes = *report };
	write_report(&writer, module);
	return 0;
}
