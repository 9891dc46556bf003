// SPDX-License-Identifier: MIT
#include "libgpu/core/module.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "libgpu/core/process.h"
#include "libgpu/util/io.h"

enum {
	MAX_MODULES = 1 << 20,
	MAX_KERNELS = 1 << 22
};

struct handle_pool module_pool = HANDLE_POOL(gpu_module, "module", MAX_MODULES);
struct handle_pool kernel_pool = HANDLE_POOL(gpu_kernel, "kernel", MAX_KERNELS);

gpu_status gpu_module_register(const void *image, size_t size, gpu_module **result)
{
	gpu_module *module;

	if (!image || !result)
		return status_null(image ? "module" : "image");
	module = handle_new(&module_pool);
	if (!module)
		return GPU_ERROR_OUT_OF_MEMORY;
	module->image = image;
	module->size = size;
	handle_set_live(&module->handle, true);
	*result = module;
	return GPU_OK;
}

static gpu_status get_program(gpu_module *module, gpu_context *context,
			      const struct program **program)
{
	gpu_status status = handle_check(&module_pool, module) ?: context_enter(context);

	if (status)
		return status;
	status = module_get_program(context, module, program);
	context_unlock(context);
	return status;
}

/* Takes @copy, which is the image or NULL, whether it succeeds or not. */
static gpu_status load(gpu_context *context, const void *image, size_t size, void *copy,
		       gpu_module **result)
{
	const struct program *program;
	gpu_module *module;
	gpu_status status =
		result ? gpu_module_register(image, size, &module) : status_null("module");

	if (status) {
		free(copy);
		return status;
	}
	module->copy = copy;
	status = context ? get_program(module, context, &program) : GPU_OK;
	if (status)
		gpu_module_destroy(module);
	else
		*result = module;
	return status;
}

gpu_status gpu_module_load(gpu_context *context, const void *image, size_t size,
			   gpu_module **module)
{
	gpu_status status = !image ? status_null("image") :
			    size   ? program_check_size(size) :
				     program_image_size(image, &size);
	void *copy;

	/* What still has no size is nvcc's wrapper, which points to static data. */
	if (status || !size)
		return status ?: load(context, image, 0, NULL, module);
	copy = malloc(size);
	if (!copy)
		return status_no_memory();
	return load(context, memcpy(copy, image, size), size, copy, module);
}

gpu_status gpu_module_load_file(gpu_context *context, const char *path, gpu_module **module)
{
	struct stat file;
	size_t size;
	void *image;

	if (!path)
		return status_null("path");
	if (!stat(path, &file) && program_check_size(file.st_size))
		return GPU_ERROR_INVALID_IMAGE;
	image = read_file(path, &size);
	if (!image)
		return diag(GPU_ERROR_FILE, "cannot read %s: %m", path);
	if (!size) {
		free(image);
		return diag(GPU_ERROR_INVALID_IMAGE, "%s is empty", path);
	}
	return load(context, image, size, image, module);
}

gpu_status gpu_link(unsigned int index, const gpu_image *inputs, unsigned int count, void **image,
		    size_t *size)
{
	struct device *device;

	if (!inputs || !count || !image || !size)
		return diag(GPU_ERROR_INVALID_VALUE,
			    "a link needs inputs, and a place for its result");
	for (unsigned int i = 0; i < count; i++)
		if (!inputs[i].bytes || !inputs[i].size)
			return diag(GPU_ERROR_INVALID_IMAGE, "the link's input %u is empty", i);
	return device_get(index, &device) ?:
		       program_link(&device->backend->info, inputs, count, image, size);
}

static void destroy_kernel(void *data)
{
	gpu_kernel *kernel = data;

	free(kernel->name);
	handle_delete(&kernel_pool, &kernel->handle);
}

gpu_status gpu_module_destroy(gpu_module *module)
{
	gpu_status status = handle_check(&module_pool, module);

	if (status)
		return status;
	process_lock(LOCK_OBJECTS);
	list_for_each(gpu_context, context, &all_contexts, link) {
		context_lock(context);
		module_unload(context, module);
		context_unlock(context);
	}
	tdestroy(module->kernels, destroy_kernel);
	variables_destroy(&module->managed);
	free(module->copy);
	handle_delete(&module_pool, &module->handle);
	process_unlock(LOCK_OBJECTS);
	return GPU_OK;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const gpu_kernel *)a)->name, ((const gpu_kernel *)b)->name);
}

/* Only a module that some context has loaded can tell. */
static bool is_known_to_lack(gpu_module *module, const char *name)
{
	list_for_each(gpu_context, context, &all_contexts, link) {
		const struct program *program;
		bool lacks;

		context_lock(context);
		program = module_loaded_program(context, module);
		lacks = program && !program_find_kernel(program, name);
		context_unlock(context);
		if (program)
			return lacks;
	}
	return false;
}

static gpu_status find_kernel_locked(gpu_module *module, const char *name, gpu_kernel **result)
{
	gpu_kernel **found =
		tfind(&(gpu_kernel){ .name = (char *)name }, &module->kernels, compare_names);
	gpu_kernel *kernel;

	if (found) {
		*result = *found;
		return GPU_OK;
	}
	if (is_known_to_lack(module, name))
		return diag(GPU_ERROR_NOT_FOUND, "the module has no kernel called %s", name);
	kernel = handle_new(&kernel_pool);
	if (!kernel)
		return GPU_ERROR_OUT_OF_MEMORY;
	kernel->module = module;
	kernel->name = strdup(name);
	if (!kernel->name || !tsearch(kernel, &module->kernels, compare_names)) {
		destroy_kernel(kernel);
		return status_no_memory();
	}
	handle_set_live(&kernel->handle, true);
	*result = kernel;
	return GPU_OK;
}

gpu_status gpu_module_kernel(gpu_module *module, const char *name, gpu_kernel **kernel)
{
	gpu_status status = handle_check(&module_pool, module);

	if (status || !name || !kernel)
		return status ?: status_null(name ? "kernel" : "name");
	process_lock(LOCK_OBJECTS);
	status = find_kernel_locked(module, name, kernel);
	process_unlock(LOCK_OBJECTS);
	return status;
}

gpu_status gpu_module_kernels(gpu_module *module, gpu_context *context, gpu_kernel **kernels,
			      unsigned int room, unsigned int *count)
{
	const struct program_kernel *facts;
	const struct program *program;
	gpu_status status = count && (kernels || !room) ? get_program(module, context, &program) :
							  status_null("a result's pointer");

	if (status)
		return status;
	facts = program_kernels(program, count);
	for (unsigned int i = 0; i < room && i < *count && !status; i++)
		status = gpu_module_kernel(module, facts[i].name, &kernels[i]);
	return status;
}

gpu_status gpu_module_variable(gpu_module *module, gpu_context *context, const char *name,
			       void **pointer, size_t *size)
{
	const struct program_variable *variable;
	const struct program *program;
	gpu_status status = name ? get_program(module, context, &program) : status_null("name");

	if (status)
		return status;
	variable = program_find_variable(program, name);
	if (!variable)
		return diag(GPU_ERROR_NOT_FOUND, "the module has no variable called %s", name);
	if (pointer)
		*pointer = (void *)variable->address;
	if (size)
		*size = variable->size;
	return GPU_OK;
}
