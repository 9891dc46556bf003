// SPDX-License-Identifier: MIT
/*
 * A binary in use. Its PTX makes two modules: one for plain launches (see binary.h), and one for
 * any, which most programs never load. Each would have its own variables, so a program that has
 * some uses the second alone.
 */
#include "libgpu/opencl/build.h"
#include "libgpu/util/diag.h"

enum form {
	PLAIN,
	GENERAL
};

static bool is_string(const struct binary *binary, u32 offset)
{
	return offset < binary->code && memchr(binary_at(binary, offset), 0, binary->code - offset);
}

static bool kernel_is_sound(const struct binary *binary, const struct binary_kernel *kernel)
{
	if (!range_fits(kernel->first_arg, kernel->arg_count, binary->arg_count) ||
	    kernel->params_size > MAX_PARAMS_SIZE || kernel->arg_count > MAX_PARAMS_SIZE ||
	    kernel->corrections >> CORRECTIONS || !is_string(binary, kernel->name) ||
	    !is_string(binary, kernel->attributes))
		return false;
	for (u32 i = 0; i < kernel->arg_count; i++) {
		const struct binary_arg *arg = &binary_args(binary)[kernel->first_arg + i];

		if (arg->kind >= ARG_KINDS ||
		    (arg->kind != ARG_VALUE && arg->size != sizeof(u64)) ||
		    !range_fits(arg->offset, arg->size, kernel->params_size) ||
		    !is_string(binary, arg->name) || !is_string(binary, arg->type_name))
			return false;
	}
	return true;
}

static bool is_sound(const struct binary *binary, size_t size)
{
	u64 tables = sizeof(*binary) + (u64)binary->kernel_count * sizeof(*binary->kernels) +
		     (u64)binary->arg_count * sizeof(struct binary_arg);
	struct cache_key sum;

	if (binary->size != size || tables > binary->code || binary->code >= size)
		return false;
	sum = binary_checksum(binary);
	if (memcmp(&sum, &binary->checksum, sizeof(sum)) != 0)
		return false;
	for (u32 i = 0; i < binary->kernel_count; i++)
		if (!kernel_is_sound(binary, &binary->kernels[i]))
			return false;
	if (binary->type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
		return !*binary_at(binary, size - 1);
	return binary->type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
	       binary->type == CL_PROGRAM_BINARY_TYPE_LIBRARY;
}

static cl_int check(const struct binary *binary, size_t size)
{
	if (size < sizeof(*binary) ||
	    memcmp(binary->magic, BINARY_MAGIC, sizeof(binary->magic)) != 0)
		return diag(CL_INVALID_BINARY, "this is not a program binary of Heddle's");
	if (binary->version != BINARY_VERSION)
		return diag(
			CL_INVALID_BINARY,
			"the program binary is of version %u, not %u: build it from source again",
			binary->version, BINARY_VERSION);
	if (!is_sound(binary, size))
		return diag(CL_INVALID_BINARY, "the program binary is damaged");
	return CL_SUCCESS;
}

cl_int executable_create(const void *bytes, size_t size, struct executable **executable)
{
	struct binary *binary = malloc(size);
	cl_int error = binary ? check(memcpy(binary, bytes, size), size) : CL_OUT_OF_HOST_MEMORY;
	struct executable *new =
		error ? NULL :
			calloc(1, sizeof(*new) + binary->kernel_count * sizeof(struct entry));

	if (!new) {
		free(binary);
		return error == CL_INVALID_BINARY ? error :
						    diag(CL_OUT_OF_HOST_MEMORY, "out of memory");
	}
	new->references = 1;
	new->binary = binary;
	new->has_plain_form = !binary->variables_size;
	pthread_mutex_init(&new->lock, NULL);
	for (u32 i = 0; i < binary->kernel_count; i++) {
		const struct binary_kernel *kernel = &binary->kernels[i];

		new->entries[i] = (struct entry){ .name = binary_at(binary, kernel->name),
						  .binary = binary,
						  .info = kernel,
						  .args = binary_args(binary) + kernel->first_arg,
						  .executable = new };
	}
	*executable = new;
	return CL_SUCCESS;
}

struct executable *executable_get(struct executable *executable)
{
	if (executable)
		executable->references++;
	return executable;
}

void executable_put(struct executable *executable)
{
	if (!executable || --executable->references)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(executable->modules); i++)
		if (executable->modules[i])
			gpu_module_destroy(executable->modules[i]);
	pthread_mutex_destroy(&executable->lock);
	free(executable->binary);
	free(executable);
}

static gpu_status look_up(gpu_module *module, const struct entry *entry, gpu_kernel **kernel)
{
	gpu_status status = gpu_module_kernel(module, entry->name, kernel);
	char alias[32];

	if (status != GPU_ERROR_NOT_FOUND)
		return status;
	snprintf(alias, sizeof(alias), KERNEL_ALIAS, (u32)(entry->info - entry->binary->kernels));
	return gpu_module_kernel(module, alias, kernel);
}

static gpu_status load_plain(const char *ptx, gpu_context *context, gpu_module **module)
{
	char *text = strdup(ptx);
	gpu_status status;

	for (char *at = text; at && (at = strstr(at, PLAIN_ZERO));)
		*(char *)memset(at, ' ', strcspn(at, ";")) = '0';
	/* The general form is right too. */
	status = gpu_module_load(context, text ?: ptx, 0, module);
	free(text);
	return status;
}

/*
 * Users are told how large a work-group can be from the plain form, but the general one may want
 * more registers. So each of its entries, which are in the binary's order, gets that as a bound.
 */
static gpu_status write_bounded(struct executable *executable, const char *ptx,
				gpu_context *context, FILE *to)
{
	for (u32 i = 0; i < executable->binary->kernel_count; i++) {
		const struct entry *entry = &executable->entries[i];
		const char *start = strstr(ptx, "\n.visible .entry ");
		const char *end = start ? strchr(start, ')') : NULL;
		gpu_kernel_info info;
		gpu_kernel *kernel;
		gpu_status status;

		if (!end)
			break;
		status = look_up(executable->modules[PLAIN], entry, &kernel) ?:
				 gpu_kernel_describe(kernel, context, &info);
		if (status)
			return status;
		fwrite(ptx, 1, ++end - ptx, to);
		ptx = end;
		if (!entry->info->required_size[0])
			fprintf(to, " .maxntid %u", info.max_block_threads);
	}
	fputs(ptx, to);
	return GPU_OK;
}

static gpu_status load_general(struct executable *executable, const char *ptx, gpu_context *context,
			       gpu_module **module)
{
	char *text = NULL;
	size_t size;
	FILE *to = executable->has_plain_form ? open_memstream(&text, &size) : NULL;
	gpu_status status = to ? write_bounded(executable, ptx, context, to) : GPU_OK;
	bool bounded = to && !ferror(to);

	if (to && fclose(to))
		bounded = false;
	status = status ?: gpu_module_load(context, bounded ? text : ptx, 0, module);
	free(text);
	return status;
}

/* The plain form, if there is one, is loaded first. The general form needs a @context. */
static gpu_status find_module(struct executable *executable, enum form form, gpu_context *context,
			      gpu_module **module)
{
	const char *ptx = binary_at(executable->binary, executable->binary->code);
	gpu_status status = GPU_OK;

	form = executable->has_plain_form ? form : GENERAL;
	pthread_mutex_lock(&executable->lock);
	*module = executable->modules[form];
	if (!*module)
		status = form == PLAIN ? load_plain(ptx, context, module) :
					 load_general(executable, ptx, context, module);
	if (!status)
		executable->modules[form] = *module;
	pthread_mutex_unlock(&executable->lock);
	return status;
}

gpu_status executable_load(struct executable *executable, gpu_context *context)
{
	gpu_module *module;

	return executable->binary->kernel_count ? find_module(executable, PLAIN, context, &module) :
						  GPU_OK;
}

static gpu_context *context_of(gpu_stream *stream)
{
	gpu_stream_info info;

	return stream && !gpu_stream_describe(stream, &info) ? info.context : NULL;
}

static gpu_status find_kernel(struct entry *entry, enum form form, gpu_stream *stream,
			      gpu_kernel **kernel)
{
	gpu_module *module;
	gpu_status status;

	*kernel = entry->kernels[form];
	if (*kernel)
		return GPU_OK;
	status = find_module(entry->executable, form, context_of(stream), &module) ?:
			 look_up(module, entry, kernel);
	if (!status)
		entry->kernels[form] = *kernel;
	return status;
}

gpu_status entry_kernel(struct entry *entry, gpu_kernel **kernel)
{
	return find_kernel(entry, PLAIN, NULL, kernel);
}

static enum form correct(u64 by[CORRECTIONS], const gpu_shape *shape, const struct ndrange *range,
			 const size_t first_group[3])
{
	u64 any = 0;

	for (u32 i = 0; i < 3; i++) {
		u64 missing = range->global[i] - (u64)shape->grid[i] * shape->block[i];
		u64 local = range->local[i];

		by[CORRECT_GLOBAL_ID + i] = range->offset[i] + first_group[i] * local;
		by[CORRECT_GROUP_ID + i] = first_group[i];
		by[CORRECT_GLOBAL_SIZE + i] = missing;
		by[CORRECT_GROUPS + i] =
			missing ? div_round_up(range->global[i], local) - shape->grid[i] : 0;
		by[CORRECT_ENQUEUED_SIZE + i] = local - shape->block[i];
		by[CORRECT_OFFSET + i] = range->offset[i];
		any |= missing | range->offset[i] | (local - shape->block[i]) |
		       range->global[i] >> 32;
	}
	by[CORRECT_DIMENSIONS] = range->dimensions;
	return any ? GENERAL : PLAIN;
}

/* Beyond 48 KiB in all, a kernel has to ask for its shared memory. */
static bool allow_shared(gpu_kernel *kernel, gpu_stream *stream, size_t size)
{
	gpu_context *context = context_of(stream);
	gpu_kernel_info info;

	return context && !gpu_kernel_describe(kernel, context, &info) &&
	       size > info.max_dynamic_shared &&
	       !gpu_kernel_set_max_dynamic_shared(kernel, context, size);
}

gpu_status entry_launch(struct entry *entry, gpu_stream *stream, const gpu_shape *shape,
			const void *params, const struct ndrange *range,
			const size_t first_group[3])
{
	u32 count = entry->info->arg_count;
	void **args = alloca((count + CORRECTIONS) * sizeof(*args));
	u64 corrections[CORRECTIONS];
	gpu_kernel *kernel;
	gpu_status status = find_kernel(entry, correct(corrections, shape, range, first_group),
					stream, &kernel);

	if (status)
		return status;
	for (u32 i = 0; i < count; i++)
		args[i] = (char *)params + entry->args[i].offset;
	for (u32 left = entry->info->corrections; left; left &= left - 1)
		args[count++] = &corrections[__builtin_ctz(left)];
	status = gpu_launch(stream, kernel, shape, args);
	if (status && allow_shared(kernel, stream, shape->dynamic_shared))
		status = gpu_launch(stream, kernel, shape, args);
	return status;
}
