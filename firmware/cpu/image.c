// SPDX-License-Identifier: MIT
/*
 * An image is one mapping: a slot for each symbol, then the object's sections. A slot is the
 * symbol's entry in the global offset table and a jump through it, since imports may be far away.
 *
 * The object is about to be executed, so checking its bounds would protect nothing.
 */
#include "firmware/cpu/image.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "firmware/cpu/ptx/ptx.h"
#include "firmware/cpu/ptx/runtime/run.h"
#include "libgpu/util/diag.h"

struct slot {
	u64 address;
	u8 jump[8];
};

struct object {
	const u8 *bytes;
	const Elf64_Shdr *sections;
	u32 section_count;
	u64 *offsets; /* of each section in the image */
	const Elf64_Sym *symbols;
	u64 symbol_count;
	const char *names;
};

/* Returns the image's size. */
static u64 lay_out(struct object *object)
{
	u64 size;

	for (u32 i = 0; i < object->section_count; i++) {
		const Elf64_Shdr *section = &object->sections[i];

		if (section->sh_type != SHT_SYMTAB)
			continue;
		object->symbols = (const Elf64_Sym *)(object->bytes + section->sh_offset);
		object->symbol_count = section->sh_size / sizeof(Elf64_Sym);
		object->names =
			(const char *)object->bytes + object->sections[section->sh_link].sh_offset;
	}
	size = object->symbol_count * sizeof(struct slot);
	for (u32 i = 0; i < object->section_count; i++) {
		const Elf64_Shdr *section = &object->sections[i];

		if (section->sh_flags & SHF_ALLOC) {
			object->offsets[i] = align_up(size, section->sh_addralign ?: 1);
			size = object->offsets[i] + section->sh_size;
		}
	}
	return size;
}

static int resolve(const struct object *object, struct image *image)
{
	/* jmp *-14(%rip) */
	static const u8 jump[] = { 0xff, 0x25, 0xf2, 0xff, 0xff, 0xff };
	struct slot *slots = (struct slot *)image->base;

	for (u64 i = 1; i < object->symbol_count; i++) {
		const Elf64_Sym *symbol = &object->symbols[i];
		const char *name = object->names + symbol->st_name;
		const void *address = NULL;

		if (symbol->st_shndx == SHN_UNDEF) {
			address = ptx_runtime_symbol(name);
		} else if (symbol->st_shndx < object->section_count) {
			address =
				image->base + object->offsets[symbol->st_shndx] + symbol->st_value;
			if (!strcmp(name, PTX_ENTRY_SYMBOL))
				image->entry = address;
		}
		slots[i].address = (uintptr_t)address;
		memcpy(slots[i].jump, jump, sizeof(jump));
	}
	return image->entry ? 0 : diag(-EINVAL, "compiled code has no entry point");
}

static int relocate(const struct object *object, u8 *base, u8 *place, const Elf64_Rela *relocation)
{
	const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
	const struct slot *slot = (struct slot *)base + ELF64_R_SYM(relocation->r_info);
	u32 type = ELF64_R_TYPE(relocation->r_info);
	u64 target = slot->address;
	s64 distance;

	if (!object->symbols)
		return diag(-EINVAL, "compiled code has relocations, but no symbols");
	if (!target)
		return diag(-EINVAL, "compiled code needs %s", object->names + symbol->st_name);
	switch (type) {
	case R_X86_64_64:
		target += relocation->r_addend;
		memcpy(place, &target, sizeof(target));
		return 0;
	case R_X86_64_PC32:
		break;
	case R_X86_64_PLT32:
		if (symbol->st_shndx == SHN_UNDEF)
			target = (uintptr_t)slot->jump;
		break;
	case R_X86_64_GOTPCREL:
	case R_X86_64_GOTPCRELX:
	case R_X86_64_REX_GOTPCRELX:
		target = (uintptr_t)&slot->address;
		break;
	default:
		return diag(-EINVAL, "compiled code has a relocation of type %u", type);
	}
	distance = target + relocation->r_addend - (uintptr_t)place;
	if (distance != (s32)distance)
		return diag(-EINVAL, "compiled code cannot reach %s",
			    object->names + symbol->st_name);
	memcpy(place, &distance, sizeof(s32));
	return 0;
}

static int fill(const struct object *object, struct image *image)
{
	int error = resolve(object, image);

	for (u32 i = 0; i < object->section_count; i++) {
		const Elf64_Shdr *section = &object->sections[i];

		if (section->sh_flags & SHF_ALLOC && section->sh_type != SHT_NOBITS)
			memcpy(image->base + object->offsets[i], object->bytes + section->sh_offset,
			       section->sh_size);
	}
	for (u32 i = 0; i < object->section_count; i++) {
		const Elf64_Shdr *section = &object->sections[i];
		const Elf64_Rela *relocations = (const void *)(object->bytes + section->sh_offset);
		u8 *target;

		if (section->sh_type != SHT_RELA ||
		    !(object->sections[section->sh_info].sh_flags & SHF_ALLOC))
			continue;
		target = image->base + object->offsets[section->sh_info];
		for (u64 j = 0; j < section->sh_size / sizeof(*relocations) && !error; j++)
			error = relocate(object, image->base, target + relocations[j].r_offset,
					 &relocations[j]);
	}
	if (!error && mprotect(image->base, image->size, PROT_READ | PROT_EXEC))
		return diag(-errno, "cannot make compiled code executable: %m");
	return error;
}

int image_load(const void *bytes, size_t size, struct image *image)
{
	const Elf64_Ehdr *header = bytes;
	struct object object = { .bytes = bytes };
	int error;

	*image = (struct image){};
	if (size < sizeof(*header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return diag(-EINVAL, "compiled code is not an ELF object");
	object.sections = (const Elf64_Shdr *)(object.bytes + header->e_shoff);
	object.section_count = header->e_shnum;
	object.offsets = calloc(object.section_count, sizeof(*object.offsets));
	if (!object.offsets)
		return diag(-ENOMEM, "out of memory");
	image->size = lay_out(&object);
	image->base = mmap(NULL, image->size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (image->base == MAP_FAILED) {
		*image = (struct image){};
		error = diag(-ENOMEM, "cannot map compiled code: %m");
	} else {
		error = fill(&object, image);
	}
	if (error)
		image_unload(image);
	free(object.offsets);
	return error;
}

void image_unload(struct image *image)
{
	if (image->base)
		munmap(image->base, image->size);
	*image = (struct image){};
}
