// SPDX-License-Identifier: MIT
/* A linked module: its variables, and what each kernel reaches. */
#include <stdio.h>
#include <stdlib.h>

#include "firmware/cpu/ptx/runtime/run.h"
#include "firmware/cpu/ptx/source.h"
#include "uapi/hopper_launch.h"

#define MAX_CALL_DEPTH 256

int symbol_service(const struct symbol *symbol)
{
	static const char *const names[] = {
		[PTX_SERVICE_VPRINTF] = "vprintf",
		[PTX_SERVICE_ASSERTFAIL] = "__assertfail",
		[PTX_SERVICE_MALLOC] = "malloc",
		[PTX_SERVICE_FREE] = "free",
		[PTX_SERVICE_SET_CONDITION] = "cudaGraphSetConditional",
	};

	for (u32 i = 0; i < ARRAY_SIZE(names) && !symbol->defined; i++)
		if (symbol->space == SPACE_CODE && !strcmp(symbol->name, names[i]))
			return i;
	return -1;
}

struct walk {
	struct pool *pool;
	const struct source *source;
	struct reach *reach;
	struct map open; /* a symbol's index to whether it is being visited, as a bool * */
	bool by_pointer;
};

static void visit(struct walk *walk, struct symbol *symbol, u32 depth)
{
	bool *open = map_get(&walk->open, symbol->index, NULL, 0);
	const struct function *function = symbol->function;
	struct reach *reach = walk->reach;

	if (open) {
		reach->unbounded_stack |= *open;
		return;
	}
	if (depth > MAX_CALL_DEPTH)
		pool_fail(walk->pool, -ENOTSUP,
			  "calls to %.200s are nested too deeply: the limit is %d", symbol->name,
			  MAX_CALL_DEPTH);
	open = pool_new(walk->pool, bool, 1);
	map_put(walk->pool, &walk->open, symbol->index, NULL, 0, open);
	vec_push(walk->pool, &reach->symbols, symbol);
	if (!symbol->defined && symbol->space != SPACE_SHARED && symbol_service(symbol) < 0)
		reach->missing = symbol;
	if (symbol->space == SPACE_LOCAL && !symbol->is_param)
		reach->local_size += symbol->size;
	if (!function || (function->is_kernel && depth))
		return;
	*open = true;
	vec_for_each(use, &function->uses)
		visit(walk, use, depth + 1);
	*open = false;
	walk->by_pointer |= function->calls_by_pointer;
	reach->allocates |= function->allocates;
}

/* Static variables come first, and all dynamic ones share the address after them. */
static void lay_out_shared(struct pool *pool, struct reach *reach)
{
	u32 *dynamic = pool_new(pool, u32, 1);
	u64 end = HOPPER_SHARED_RESERVED, align = 0;

	vec_for_each(symbol, &reach->symbols) {
		u32 *address = dynamic;

		if (symbol->space != SPACE_SHARED)
			continue;
		if (symbol->defined) {
			address = pool_new(pool, u32, 1);
			*address = align_up(end, symbol->align);
			end = min_u64(*address + symbol->size, GiB);
		} else {
			align = max_u64(align, max_u64(symbol->align, 16));
		}
		map_put(pool, &reach->shared, symbol->index, NULL, 0, address);
	}
	*dynamic = align ? align_up(end, align) : end;
	reach->shared_size = *dynamic - HOPPER_SHARED_RESERVED;
}

void reach_find(struct pool *pool, const struct source *source, const struct function *kernel,
		struct reach *reach)
{
	struct walk walk = { .pool = pool, .source = source, .reach = reach };

	*reach = (struct reach){};
	visit(&walk, kernel->symbol, 0);
	if (walk.by_pointer) {
		reach->unbounded_stack = true;
		vec_for_each(symbol, &source->pointed_to)
			visit(&walk, symbol, 1);
	}
	lay_out_shared(pool, reach);
}

/* A walk has a pool of its own, since thousands of kernels may each reach the same library. */
static int measure_reach(struct pool *pool, const struct source *source,
			 const struct function *kernel, struct reach *reach)
{
	if (!setjmp(pool->escape))
		reach_find(pool, source, kernel, reach);
	pool_free(pool);
	return pool->error;
}

static void describe_kernel(struct source *source, const struct function *function,
			    struct ptx_kernel *kernel)
{
	struct pool scratch = {};
	struct reach reach = {};
	char why[512] = "";

	if (measure_reach(&scratch, source, function, &reach))
		pool_escape(&source->pool, scratch.error);
	*kernel = function->kernel;
	kernel->shared_size = reach.shared_size;
	kernel->local_size = min_u64(reach.local_size, UINT32_MAX);
	kernel->unbounded_stack = reach.unbounded_stack || reach.allocates;
	if (reach.missing)
		snprintf(why, sizeof(why), "it uses %.400s, which is not defined",
			 reach.missing->name);
	else if (reach.shared_size > HOPPER_SM_SHARED)
		snprintf(why, sizeof(why), "it declares too much shared memory: an SM has %d KiB",
			 HOPPER_SM_SHARED >> 10);
	else if (reach.local_size > HOPPER_MAX_LOCAL)
		snprintf(why, sizeof(why), "it declares too much local memory: the limit is %d KiB",
			 HOPPER_MAX_LOCAL >> 10);
	if (*why)
		kernel->unsupported = pool_string(&source->pool, why, strlen(why));
}

static void describe_variables(struct source *source)
{
	VEC(struct ptx_variable) variables = {};

	vec_for_each(symbol, &source->symbols) {
		if (symbol->space > SPACE_CONST || !symbol->defined)
			continue;
		symbol->place = variables.count;
		vec_push(&source->pool, &variables,
			 { .name = symbol->name,
			   .size = symbol->size,
			   .align = symbol->align,
			   .constant = symbol->space == SPACE_CONST,
			   .managed = symbol->managed,
			   .data = symbol->data.at,
			   .data_size = symbol->data.count,
			   .fixup_count = symbol->fixups.count,
			   .fixups = symbol->fixups.at });
	}
	vec_for_each(symbol, &source->symbols) {
		for (u32 i = 0; i < symbol->fixups.count; i++) {
			const struct symbol *target =
				source->symbols.at[symbol->fixups.at[i].variable];

			if (!target->defined)
				pool_fail(&source->pool, -EINVAL, "%.200s is not defined",
					  target->name);
			symbol->fixups.at[i].variable = target->place;
		}
	}
	source->module.variables = variables.at;
	source->module.variable_count = variables.count;
}

static int describe(struct source *source)
{
	struct ptx_kernel *kernels;

	if (setjmp(source->pool.escape))
		return source->pool.error;
	describe_variables(source);
	vec_for_each(symbol, &source->symbols)
		if (symbol->address_taken && symbol->function)
			vec_push(&source->pool, &source->pointed_to, symbol);
	vec_for_each(function, &source->functions)
		if (function->is_kernel && function->symbol->function == function)
			vec_push(&source->pool, &source->kernels, function);
	kernels = pool_new(&source->pool, struct ptx_kernel, source->kernels.count);
	for (u32 i = 0; i < source->kernels.count; i++)
		describe_kernel(source, source->kernels.at[i], &kernels[i]);
	source->module.kernels = kernels;
	source->module.kernel_count = source->kernels.count;
	return 0;
}

static bool lacks_grid_sync(const struct source *source)
{
	vec_for_each(symbol, &source->symbols)
		if (!symbol->defined && has_prefix(symbol->name, "cudaCG"))
			return true;
	return false;
}

static int parse(struct source *source, const struct ptx_unit *units, u32 count)
{
	static const char grid_sync[] = {
#embed "grid_sync.ptx"
	};

	if (setjmp(source->pool.escape))
		return source->pool.error;
	for (u32 i = 0; i < count; i++)
		parse_unit(source, &units[i]);
	if (lacks_grid_sync(source))
		parse_unit(source, &(struct ptx_unit){ grid_sync, sizeof(grid_sync) });
	return 0;
}

int ptx_module_create(const struct ptx_unit *units, u32 count, struct ptx_module **module)
{
	struct source *source = calloc(1, sizeof(*source));
	int error;

	if (!source)
		return diag(-ENOMEM, "out of memory while compiling PTX");
	error = parse(source, units, count) ?: check_source(source) ?: describe(source);
	if (error)
		ptx_module_free(&source->module);
	else
		*module = &source->module;
	return error;
}

void ptx_module_free(struct ptx_module *module)
{
	struct source *source = container_of(module, struct source, module);

	pool_free(&source->pool);
	free(source);
}
