// SPDX-License-Identifier: MIT
/*
 * Every image comes down to a list of codes. It has one entry, except for a bundle, and for a
 * program built with -rdc whose linked cubin does not suit the device.
 */
#include "libgpu/loader/image.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

/* An image of unknown size may be a shorter string, so this stops at a NUL. */
static bool has_magic(const void *image, size_t size, const void *magic)
{
	return size >= sizeof(u32) && !strncmp(image, magic, sizeof(u32));
}

static bool is_fatbin(const void *image, size_t size)
{
	return has_magic(image, size, &(u32){ FATBIN_MAGIC });
}

static bool is_wrapper(const void *image, size_t size)
{
	return has_magic(image, size, &(u32){ FATBIN_WRAPPER_MAGIC });
}

static bool is_for_cuda(const char *elf, size_t size)
{
	return size >= sizeof(Elf64_Ehdr) &&
	       !memcmp(elf + offsetof(Elf64_Ehdr, e_machine), &(u16){ EM_CUDA }, sizeof(u16));
}

static bool is_bundle(const void *image, size_t size)
{
	return has_magic(image, size, &(u32){ BUNDLE_MAGIC });
}

bool image_is_host_object(const void *image, size_t size)
{
	return has_magic(image, size, ELFMAG) && !is_for_cuda(image, size);
}

gpu_status program_check_size(u64 size)
{
	return size > IMAGE_MAX_SIZE ?
		       diag(GPU_ERROR_INVALID_IMAGE, "the module is larger than 1 GiB") :
		       GPU_OK;
}

gpu_status program_image_size(const void *image, size_t *size)
{
	if (is_wrapper(image, SIZE_MAX))
		*size = 0;
	else if (is_fatbin(image, SIZE_MAX))
		*size = fatbin_size(image);
	else if (is_bundle(image, SIZE_MAX))
		*size = bundle_size(image);
	else if (has_magic(image, SIZE_MAX, ELFMAG))
		*size = cubin_size(image);
	else
		*size = strlen(image) + 1;
	if (*size > IMAGE_MAX_SIZE)
		return diag(GPU_ERROR_INVALID_IMAGE, "the module claims a size of more than 1 GiB");
	return GPU_OK;
}

void code_replace(struct code *code, void *bytes, size_t size)
{
	free(code->owned);
	code->bytes = code->owned = bytes;
	code->size = size;
}

void codes_free(struct code *codes, unsigned int count)
{
	while (codes && count)
		free(codes[--count].owned);
	free(codes);
}

gpu_status image_find_code(const struct backend_info *device, const void *image, size_t size,
			   struct code *code)
{
	gpu_status status = size ? program_check_size(size) : program_image_size(image, &size);

	if (status)
		return status;
	if (is_fatbin(image, size)) {
		status = fatbin_select(image, size, device, code);
	} else if (!has_magic(image, size, ELFMAG)) {
		*code = (struct code){ CODE_PTX, image, size, NULL };
	} else if (!is_for_cuda(image, size)) {
		return diag(GPU_ERROR_INVALID_IMAGE,
			    "the module is an ELF file, but not a whole cubin");
	} else if (device->code_format == BACKEND_CODE_CUBIN) {
		*code = (struct code){ CODE_CUBIN, image, size, NULL };
	} else {
		status = cubin_extract_ptx(image, size, code);
	}
	return status || code->kind != CODE_PTX ? status : ptx_clean(code);
}

static gpu_status load_as_ptx(struct program_host *host, const struct code *codes,
			      unsigned int count, struct program *program)
{
	struct ptx_unit *units = calloc(count, sizeof(*units));
	gpu_status status;

	if (!units)
		return out_of_memory();
	for (unsigned int i = 0; i < count; i++)
		units[i] = (struct ptx_unit){ codes[i].owned, codes[i].size };
	status = code_object_load(host, units, count, program);
	free(units);
	return status;
}

static gpu_status compile_and_load(struct program_host *host, const struct code *codes,
				   unsigned int count, struct program *program)
{
	struct code cubin = { 0 };
	gpu_status status;

	if (host->device->code_format == BACKEND_CODE_PTX)
		return load_as_ptx(host, codes, count, program);
	status = jit_link(codes, count, host->device->sm_version, &cubin);
	if (!status)
		status = cubin_load(host, cubin.bytes, cubin.size, program);
	free(cubin.owned);
	return status;
}

/*
 * Objects with nothing for the device are left out, since nvlink lists the toolkit's own among
 * them. If one was needed after all, linking names what is missing.
 */
static gpu_status load_unlinked(struct program_host *host, const void *const *fatbins,
				struct program *program)
{
	unsigned int total = 0, count = 0;
	gpu_status status = GPU_OK;
	struct code *codes;

	while (fatbins[total])
		total++;
	codes = calloc(total + 1, sizeof(*codes));
	if (!codes)
		return out_of_memory();
	for (unsigned int i = 0; i < total && !status; i++) {
		status = image_find_code(host->device, fatbins[i], 0, &codes[count]);
		if (status == GPU_ERROR_NO_CODE)
			status = GPU_OK;
		else
			count++;
	}
	if (!status)
		status = count ? compile_and_load(host, codes, count, program) : GPU_ERROR_NO_CODE;
	codes_free(codes, count);
	return status;
}

static gpu_status load_bundle(struct program_host *host, const void *image, size_t size,
			      struct program *program)
{
	unsigned int count;
	struct code *codes;
	gpu_status status = bundle_open(image, size ?: bundle_size(image), &codes, &count);

	status = status ?: compile_and_load(host, codes, count, program);
	codes_free(codes, count);
	return status;
}

gpu_status image_load(struct program_host *host, const void *image, size_t size,
		      struct program *program)
{
	const void *const *unlinked = NULL;
	struct code code = { 0 };
	gpu_status status;

	if (is_bundle(image, size ?: SIZE_MAX))
		return load_bundle(host, image, size, program);
	if (!size && is_wrapper(image, SIZE_MAX)) {
		const struct fatbin_wrapper *wrapper = image;

		if (!wrapper->fatbin)
			return diag(GPU_ERROR_INVALID_IMAGE, "the fat binary's wrapper is empty");
		image = wrapper->fatbin;
		unlinked = wrapper->version == FATBIN_LINKED ? wrapper->unlinked : NULL;
	}
	status = image_find_code(host->device, image, size, &code);
	if (!status && code.kind == CODE_CUBIN)
		status = cubin_load(host, code.bytes, code.size, program);
	else if (!status)
		status = compile_and_load(host, &code, 1, program);
	else if (status == GPU_ERROR_NO_CODE && unlinked)
		status = load_unlinked(host, unlinked, program);
	free(code.owned);
	return status;
}
