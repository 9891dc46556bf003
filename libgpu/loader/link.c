// SPDX-License-Identifier: MIT
/*
 * Several images into one. Machine code is linked here. The software GPU links PTX as it loads it,
 * so its result is only a bundle: a header, and then each unit with its NUL.
 */
#include <stdlib.h>
#include <string.h>

#include "libgpu/loader/image.h"

static gpu_status bundle(const struct code *codes, unsigned int count, struct code *result)
{
	struct bundle_header header = { BUNDLE_MAGIC, count, sizeof(header) };
	char *bytes, *at;

	for (unsigned int i = 0; i < count; i++)
		header.size += codes[i].size + 1;
	bytes = malloc(header.size);
	if (!bytes)
		return out_of_memory();
	at = mempcpy(bytes, &header, sizeof(header));
	for (unsigned int i = 0; i < count; i++)
		at = mempcpy(at, codes[i].bytes, codes[i].size + 1);
	code_replace(result, bytes, header.size);
	return GPU_OK;
}

size_t bundle_size(const void *image)
{
	return ((const struct bundle_header *)image)->size;
}

gpu_status bundle_open(const void *image, size_t size, struct code **codes, unsigned int *count)
{
	const struct bundle_header *header = image;
	const char *at = (const char *)(header + 1), *end = (const char *)image + size;
	gpu_status status = GPU_OK;

	*codes = NULL;
	*count = 0;
	if (size < sizeof(*header) || header->size > size || !header->count || header->count > size)
		return diag(GPU_ERROR_INVALID_IMAGE, "the linked module is cut short");
	*codes = calloc(header->count, sizeof(**codes));
	if (!*codes)
		return out_of_memory();
	while (*count < header->count && !status) {
		struct code *code = &(*codes)[(*count)++];

		*code = (struct code){ CODE_PTX, at, strnlen(at, end - at), NULL };
		at += code->size + (at + code->size < end);
		status = ptx_clean(code);
	}
	return status;
}

static gpu_status find_input(const struct backend_info *device, gpu_image image, struct code *code)
{
	bool archive = image.size > 8 && has_prefix(image.bytes, "!<arch>\n");

	if (!archive && !image_is_host_object(image.bytes, image.size))
		return image_find_code(device, image.bytes, image.size, code);
	if (device->code_format != BACKEND_CODE_CUBIN)
		return diag(
			GPU_ERROR_NOT_SUPPORTED,
			"the software GPU links PTX and fat binaries, but no host objects or libraries");
	*code = (struct code){ archive ? CODE_LIBRARY : CODE_OBJECT, image.bytes, image.size,
			       NULL };
	return GPU_OK;
}

gpu_status program_link(const struct backend_info *device, const gpu_image *inputs,
			unsigned int count, void **image, size_t *size)
{
	struct code *codes = calloc(count, sizeof(*codes)), result = { 0 };
	gpu_status status = codes ? GPU_OK : out_of_memory();

	for (unsigned int i = 0; i < count && !status; i++)
		status = find_input(device, inputs[i], &codes[i]);
	if (!status)
		status = device->code_format == BACKEND_CODE_CUBIN ?
				 jit_link(codes, count, device->sm_version, &result) :
				 bundle(codes, count, &result);
	codes_free(codes, count);
	if (status) {
		free(result.owned);
		return status;
	}
	*image = result.owned;
	*size = result.size;
	return GPU_OK;
}
