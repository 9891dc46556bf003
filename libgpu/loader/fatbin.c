// SPDX-License-Identifier: MIT
/*
 * A fat binary is a header and then entries, each a header and a payload: the same code for one
 * target after another. NVIDIA does not document the layout, which is as seen in nvcc's output.
 */
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "libgpu/loader/image.h"

struct fatbin_header {
	u32 magic;
	u16 version, header_size;
	u64 entries_size;
} __attribute__((packed));

struct fatbin_entry {
	u16 kind; /* enum code_kind, or one that only linkers use */
	u16 unused0;
	u32 header_size;
	u64 payload_size; /* with padding */
	u32 packed_size;
	u32 unused1[2];
	u32 sm_version;
	u64 unused2;
	u64 flags;
	u64 unused3;
	u64 unpacked_size;
} __attribute__((packed));

enum {
	ENTRY_LZ4 = 0x2000,
	ENTRY_ZSTD = 0x8000,
	ENTRY_EXACT = 0x100000, /* an "a" target, such as sm_90a, which runs on no later device */
};

static gpu_status damaged(const char *how)
{
	return diag(GPU_ERROR_INVALID_IMAGE, "the fat binary is damaged: %s", how);
}

size_t fatbin_size(const void *fatbin)
{
	const struct fatbin_header *header = fatbin;

	return max_u64(header->header_size, sizeof(*header)) +
	       min_u64(header->entries_size, IMAGE_MAX_SIZE);
}

/* 0 if the device cannot use the entry. A cubin beats any PTX, and then the newest target wins. */
static u64 rank(const struct fatbin_entry *entry, const struct backend_info *device)
{
	bool native = device->code_format == BACKEND_CODE_CUBIN, exact = entry->flags & ENTRY_EXACT;
	/* What "a" targets add makes a GPU faster, and is more that the software GPU may lack. */
	u64 target = 1 + 2 * (u64)entry->sm_version + (exact == native);

	if (exact && entry->sm_version != device->sm_version)
		return 0;
	if (entry->kind == CODE_PTX && entry->sm_version <= device->sm_version)
		return target;
	if (entry->kind == CODE_CUBIN && native &&
	    cubin_runs_on(entry->sm_version, device->sm_version))
		return target << 16;
	return 0;
}

static gpu_status unpack(const struct fatbin_entry *entry, struct code *code)
{
	const char *payload = (const char *)entry + entry->header_size;
	size_t size = entry->unpacked_size, got;
	char *bytes;

	*code = (struct code){ entry->kind, payload, entry->payload_size, NULL };
	if (!(entry->flags & (ENTRY_LZ4 | ENTRY_ZSTD)))
		return GPU_OK;
	if (size > IMAGE_MAX_SIZE)
		return diag(GPU_ERROR_INVALID_IMAGE,
			    "the module's code unpacks to more than 1 GiB");
	if (entry->packed_size > entry->payload_size || !size)
		return damaged("a compressed entry has an impossible size");
	bytes = malloc(size);
	if (!bytes)
		return out_of_memory();
	if (entry->flags & ENTRY_ZSTD)
		got = ZSTD_decompress(bytes, size, payload, entry->packed_size);
	else
		got = LZ4_decompress_safe(payload, bytes, entry->packed_size, size);
	if (got != size) {
		free(bytes);
		return damaged("an entry cannot be decompressed");
	}
	code_replace(code, bytes, size);
	return GPU_OK;
}

static void list_target(char *list, size_t size, const struct fatbin_entry *entry)
{
	size_t used = strlen(list);

	if (entry->kind == CODE_PTX || entry->kind == CODE_CUBIN)
		snprintf(list + used, size - used, "%s%s_%u%s", used ? ", " : "",
			 entry->kind == CODE_PTX ? "compute" : "sm", entry->sm_version,
			 entry->flags & ENTRY_EXACT ? "a" : "");
}

static gpu_status no_code(const struct backend_info *device, const char *targets)
{
	u32 sm = device->sm_version;

	if (device->code_format == BACKEND_CODE_PTX)
		return diag(
			GPU_ERROR_NO_CODE,
			"the software GPU needs PTX for compute_%u or earlier, and the module has %s: to embed PTX, build it with nvcc -arch=sm_%u, or add -gencode arch=compute_%u,code=compute_%u",
			sm, targets, sm, sm, sm);
	return diag(GPU_ERROR_NO_CODE,
		    "the device is sm_%u, and the module has %s: build it with nvcc -arch=sm_%u",
		    sm, targets, sm);
}

gpu_status fatbin_select(const void *fatbin, size_t size, const struct backend_info *device,
			 struct code *code)
{
	const struct fatbin_header *header = fatbin;
	const struct fatbin_entry *best = NULL;
	char targets[256] = "";
	u64 best_rank = 0, at, end;

	if (size < sizeof(*header) || header->header_size < sizeof(*header) ||
	    !range_fits(header->header_size, header->entries_size, size))
		return damaged("it is cut short");
	end = header->header_size + header->entries_size;
	for (at = header->header_size; at < end;) {
		const struct fatbin_entry *entry = (const void *)((const char *)fatbin + at);

		if (end - at < sizeof(*entry) || entry->header_size < sizeof(*entry) ||
		    !range_fits(at + entry->header_size, entry->payload_size, end))
			return damaged("an entry runs past its end");
		if (rank(entry, device) > best_rank) {
			best_rank = rank(entry, device);
			best = entry;
		}
		if (!best)
			list_target(targets, sizeof(targets), entry);
		at += entry->header_size + entry->payload_size;
	}
	return best ? unpack(best, code) : no_code(device, *targets ? targets : "no code");
}
