// SPDX-License-Identifier: MIT
#include "libgpu/loader/cubin.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
	ABI_CUDA_12 = 7,
	ABI_CUDA_13 = 8,
	HOST_ALIGN = 1024, /* what program_host.alloc() gives */
	FUNCTION_ALIGN = 256, /* the unit in which a QMD prefetches */
	MAX_ALIGN = 1 << 24,
	/* Instructions and constants are fetched ahead of use, and that must not fault. */
	FETCH_AHEAD = 2048,
};

#define MAX_REGION_SIZE (1024 * GiB)

size_t cubin_size(const void *cubin)
{
	const u8 *bytes = cubin;
	Elf64_Shdr section;
	Elf64_Ehdr header;
	u64 size, count;

	memcpy(&header, cubin, sizeof(header));
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || !header.e_shoff)
		return sizeof(header);
	if (header.e_shoff > IMAGE_MAX_SIZE || header.e_phoff > IMAGE_MAX_SIZE)
		return SIZE_MAX;
	/* With too many sections for e_shnum, the first one's size is their count. */
	memcpy(&section, bytes + header.e_shoff, sizeof(section));
	count = header.e_shnum ? header.e_shnum : min_u64(section.sh_size, IMAGE_MAX_SIZE);
	size = max_u64(header.e_shoff + count * sizeof(section),
		       header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
	for (u64 i = 0; i < count && size <= IMAGE_MAX_SIZE; i++) {
		memcpy(&section, bytes + header.e_shoff + i * sizeof(section), sizeof(section));
		if (section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC)
			size = max_u64(size, section.sh_offset + section.sh_size);
	}
	return max_u64(size, sizeof(header));
}

bool cubin_runs_on(u32 sm_version, u32 device_sm_version)
{
	return sm_version / 10 == device_sm_version / 10 && sm_version <= device_sm_version;
}

static gpu_status read_header(struct cubin *cubin, size_t size, u32 device_sm_version)
{
	GElf_Ehdr copy, *header = gelf_getehdr(cubin->elf, &copy);
	u32 abi, sm_version;

	if (!header || header->e_machine != EM_CUDA || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB)
		return diag(GPU_ERROR_INVALID_IMAGE, "the module is not a whole 64-bit CUDA cubin");
	abi = header->e_ident[EI_ABIVERSION];
	if (abi != ABI_CUDA_12 && abi != ABI_CUDA_13)
		return diag(GPU_ERROR_INVALID_IMAGE,
			    "the cubin has ABI version %u: only those of CUDA 12 and 13 are known",
			    abi);
	sm_version = (u8)(abi == ABI_CUDA_12 ? header->e_flags : header->e_flags >> 8);
	if (!cubin_runs_on(sm_version, device_sm_version))
		return diag(
			GPU_ERROR_NO_CODE,
			"the device is sm_%u, and the cubin is for sm_%u: build it with nvcc -arch=sm_%u",
			device_sm_version, sm_version, device_sm_version);
	cubin->virtual_sm_version = abi == ABI_CUDA_12 ? (u8)(header->e_flags >> 16) : sm_version;
	if (header->e_type != ET_EXEC)
		return diag(
			GPU_ERROR_INVALID_IMAGE,
			"the cubin is not linked: build it without -rdc, or link it with nvcc -dlink");
	if (elf_getshdrnum(cubin->elf, &cubin->section_count) || !cubin->section_count ||
	    !range_fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), size))
		return cubin_damaged("it is cut short");
	return GPU_OK;
}

static gpu_status read_sections(struct cubin *cubin, const u8 *image, size_t size)
{
	size_t names;
	u64 total = 0;

	cubin->sections = calloc(cubin->section_count, sizeof(*cubin->sections));
	if (!cubin->sections)
		return out_of_memory();
	if (elf_getshdrstrndx(cubin->elf, &names))
		return cubin_damaged("its sections have no names");
	cubin_for_each_section(section, cubin) {
		size_t index = section - cubin->sections;
		const GElf_Shdr *header =
			gelf_getshdr(elf_getscn(cubin->elf, index), &section->header);

		section->name = header ? elf_strptr(cubin->elf, names, header->sh_name) : NULL;
		if (!section->name)
			return cubin_damaged("section %zu has no name", index);
		if (header->sh_type == SHT_NOBITS || header->sh_type == SHT_NULL)
			continue;
		/* Sections that overlapped could make a small image cost any amount of work. */
		total += header->sh_size;
		if (!range_fits(header->sh_offset, header->sh_size, size) || total > size)
			return cubin_damaged("section %zu runs past its end", index);
		section->bytes = image + header->sh_offset;
	}
	return GPU_OK;
}

/* CUDA 13 keeps the virtual architecture in a note: a version, and then its number. */
static void read_note(struct cubin *cubin, const struct cubin_section *section)
{
	Elf_Data *data = elf_getdata(elf_getscn(cubin->elf, section - cubin->sections), NULL);
	size_t name_at, content_at;
	GElf_Nhdr note;
	u16 content[2];

	if (!data || !gelf_getnote(data, 0, &note, &name_at, &content_at) ||
	    note.n_descsz < sizeof(content))
		return;
	memcpy(content, (u8 *)data->d_buf + content_at, sizeof(content));
	cubin->virtual_sm_version = content[1];
}

static struct cubin_section *find_section(const struct cubin *cubin, u32 type)
{
	cubin_for_each_section(section, cubin)
		if (section->header.sh_type == type)
			return section;
	return NULL;
}

static Elf_Data *find_data(const struct cubin *cubin, u32 type)
{
	const struct cubin_section *section = find_section(cubin, type);

	return section ? elf_getdata(elf_getscn(cubin->elf, section - cubin->sections), NULL) :
			 NULL;
}

static gpu_status read_symbols(struct cubin *cubin)
{
	const struct cubin_section *table = find_section(cubin, SHT_SYMTAB), *strings;
	Elf_Data *data = find_data(cubin, SHT_SYMTAB),
		 *indexes = find_data(cubin, SHT_SYMTAB_SHNDX);
	char *names;

	if (!table || !data || table->header.sh_link >= cubin->section_count ||
	    !cubin->sections[table->header.sh_link].bytes)
		return cubin_damaged("it has no symbols");
	strings = &cubin->sections[table->header.sh_link];
	cubin->symbol_count = data->d_size / sizeof(Elf64_Sym);
	cubin->symbols = calloc(cubin->symbol_count + 1, sizeof(*cubin->symbols));
	names = program_alloc(cubin->program, strings->header.sh_size + 1, 1);
	if (!cubin->symbols || !names)
		return out_of_memory();
	memcpy(names, strings->bytes, strings->header.sh_size);

	for (size_t i = 0; i < cubin->symbol_count; i++) {
		Elf32_Word index;
		GElf_Sym raw;

		if (!gelf_getsymshndx(data, indexes, i, &raw, &index) ||
		    raw.st_name >= strings->header.sh_size)
			return cubin_damaged("symbol %zu has no name", i);
		if (raw.st_shndx != SHN_XINDEX)
			index = raw.st_shndx;
		if (index >= cubin->section_count)
			return cubin_damaged("symbol %zu is in no section", i);
		cubin->symbols[i] = (struct cubin_symbol){
			.name = names + raw.st_name,
			.section = index ? &cubin->sections[index] : NULL,
			.value = raw.st_value,
			.size = raw.st_size,
			.type = GELF_ST_TYPE(raw.st_info),
			.binding = GELF_ST_BIND(raw.st_info),
			.other = raw.st_other,
		};
		if (index && cubin_is_managed(&cubin->symbols[i]))
			cubin->sections[index].managed = true;
	}
	return GPU_OK;
}

/* Choose the section's region. Bank 0 has none: each launch has its own. */
static gpu_status classify(struct cubin *cubin, struct cubin_section *section)
{
	const GElf_Shdr *header = &section->header;
	const char *name = section->name;

	section->bank = -1;
	if (header->sh_type == SHT_NOTE && !strcmp(name, ".note.nv.cuinfo"))
		read_note(cubin, section);
	if (!(header->sh_flags & SHF_ALLOC) || has_prefix(name, ".nv.shared") ||
	    has_prefix(name, ".nv_debug.shared"))
		return GPU_OK;
	if (header->sh_flags & SHF_EXECINSTR) {
		if (!section->bytes || header->sh_size % INSTRUCTION_SIZE)
			return cubin_damaged("%s does not hold whole instructions", name);
		section->region = &cubin->regions[PROGRAM_CODE];
	} else if (has_prefix(name, ".nv.constant")) {
		const char *number = name + strlen(".nv.constant");

		if (*number < '0' || *number >= '0' + HOPPER_BANKS ||
		    (number[1] && number[1] != '.') || header->sh_size > HOPPER_MAX_BANK_SIZE)
			return cubin_damaged("%s is not a constant bank that the GPU has", name);
		section->bank = *number - '0';
		if (section->bank == HOPPER_USER_BANK)
			section->region = &cubin->regions[PROGRAM_DATA];
		else if (section->bank)
			section->region = &cubin->regions[PROGRAM_CODE];
	} else {
		section->region =
			&cubin->regions[section->managed ? PROGRAM_MANAGED : PROGRAM_DATA];
	}
	return GPU_OK;
}

static u64 reserve(struct cubin_region *region, u64 size, u64 alignment)
{
	u64 offset = align_up(region->size, alignment);

	region->size = offset + size;
	region->alignment = max_u64(region->alignment, alignment);
	return offset;
}

static gpu_status place(struct cubin_section *section)
{
	u64 alignment = section->header.sh_addralign, size = section->header.sh_size;
	struct cubin_region *region = section->region;

	if (alignment & (alignment - 1) || alignment > MAX_ALIGN ||
	    !range_fits(region->size, size, MAX_REGION_SIZE))
		return cubin_damaged("%s has an impossible size or alignment", section->name);
	section->offset = reserve(region, size, max_u64(alignment, FUNCTION_ALIGN));
	if (section->bytes)
		region->filled = region->size;
	if (region->filled > 2 * IMAGE_MAX_SIZE)
		return cubin_damaged("its sections are aligned too far apart");
	return GPU_OK;
}

static gpu_status lay_out(struct cubin *cubin)
{
	gpu_status status = GPU_OK;

	cubin_for_each_section(section, cubin) {
		status = classify(cubin, section);
		if (!status && section->region && section->bytes)
			status = place(section);
		if (status)
			return status;
	}
	cubin_for_each_section(section, cubin)
		if (!status && section->region && !section->bytes)
			status = place(section);
	return status;
}

static gpu_status alloc_region(struct program_host *host, enum program_memory kind,
			       struct cubin_region *region)
{
	u64 slack = region->alignment > HOST_ALIGN ? region->alignment : 0;
	gpu_status status;

	region->bytes = calloc(1, region->filled + 1);
	if (!region->bytes)
		return out_of_memory();
	if (!region->size)
		return GPU_OK;
	status = host->alloc(host, kind, slack + region->size + FETCH_AHEAD, &region->address);
	region->address = align_up(region->address, region->alignment);
	return status;
}

static gpu_status fill_regions(struct cubin *cubin, struct program_host *host)
{
	struct cubin_region *code = &cubin->regions[PROGRAM_CODE];
	struct cubin_region *data = &cubin->regions[PROGRAM_DATA];
	struct cubin_region *managed = &cubin->regions[PROGRAM_MANAGED];
	gpu_status status = alloc_region(host, PROGRAM_CODE, code);

	status = status ?: alloc_region(host, PROGRAM_DATA, data);
	status = status ?: alloc_region(host, PROGRAM_MANAGED, managed);
	if (status)
		return status;
	cubin->managed_address = managed->size && host->managed_at ?
					 align_up(host->managed_at, managed->alignment) :
					 managed->address;
	cubin_for_each_section(section, cubin)
		if (section->region && section->bytes)
			memcpy(section->region->bytes + section->offset, section->bytes,
			       section->header.sh_size);
	return GPU_OK;
}

static gpu_status write_regions(struct cubin *cubin, struct program_host *host)
{
	gpu_status status = GPU_OK;

	for (size_t i = 0; i < ARRAY_SIZE(cubin->regions) && !status; i++) {
		const struct cubin_region *region = &cubin->regions[i];

		if (region->filled)
			status = host->write(host, region->address, region->bytes, region->filled);
	}
	return status;
}

static bool is_variable(const struct cubin *cubin, const struct cubin_symbol *symbol)
{
	return symbol->type == STT_OBJECT && symbol->section && symbol->section->region &&
	       symbol->section->region != &cubin->regions[PROGRAM_CODE];
}

static gpu_status list_variables(struct cubin *cubin)
{
	struct program *program = cubin->program;
	size_t count = 0;

	for (size_t i = 0; i < cubin->symbol_count; i++)
		count += is_variable(cubin, &cubin->symbols[i]);
	program->variables = program_alloc(program, count, sizeof(*program->variables));
	if (!program->variables)
		return GPU_ERROR_OUT_OF_MEMORY;
	for (size_t i = 0; i < cubin->symbol_count; i++) {
		const struct cubin_symbol *symbol = &cubin->symbols[i];

		if (!is_variable(cubin, symbol))
			continue;
		if (!range_fits(symbol->value, symbol->size, symbol->section->header.sh_size))
			return cubin_damaged("variable %s lies outside its section", symbol->name);
		program->variables[program->variable_count++] = (struct program_variable){
			symbol->name, cubin_symbol_address(cubin, symbol), symbol->size
		};
	}
	return GPU_OK;
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static Elf *open_elf(const void *image, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_libelf);
	return elf_memory((char *)image, size);
}

/* A link of several objects keeps each one's PTX or not, so it cannot be known to be whole. */
static const struct cubin_section *find_ptx(const struct cubin *cubin)
{
	const struct cubin_section *found = NULL;

	cubin_for_each_section(section, cubin) {
		if (!section->bytes || !has_prefix(section->name, ".nv_debug_ptx_txt"))
			continue;
		if (found)
			return NULL;
		found = section;
	}
	return found;
}

/* Each line ends in a NUL. */
static gpu_status copy_ptx(const struct cubin_section *section, struct code *code)
{
	size_t size = section->header.sh_size;
	u8 *text = malloc(size + 1);

	if (!text)
		return out_of_memory();
	for (size_t i = 0; i < size; i++)
		text[i] = section->bytes[i] ?: '\n';
	*code = (struct code){ CODE_PTX, text, size, text };
	return GPU_OK;
}

gpu_status cubin_extract_ptx(const void *image, size_t size, struct code *code)
{
	struct cubin cubin = { .elf = open_elf(image, size) };
	const struct cubin_section *section = NULL;
	gpu_status status;

	if (!elf_getshdrnum(cubin.elf, &cubin.section_count) && cubin.section_count &&
	    !read_sections(&cubin, image, size))
		section = find_ptx(&cubin);
	status =
		section ?
			copy_ptx(section, code) :
			diag(GPU_ERROR_NO_CODE,
			     "the module is machine code, and the software GPU needs PTX: build it with nvcc -ptx or -fatbin, or add -lineinfo");
	free(cubin.sections);
	elf_end(cubin.elf);
	return status;
}

gpu_status cubin_load(struct program_host *host, const void *image, size_t size,
		      struct program *program)
{
	struct cubin cubin = { .program = program, .elf = open_elf(image, size) };
	gpu_status status;

	status = read_header(&cubin, size, host->device->sm_version);
	status = status ?: read_sections(&cubin, image, size);
	status = status ?: read_symbols(&cubin);
	status = status ?: lay_out(&cubin);
	status = status ?: cubin_import_routines(&cubin, host);
	status = status ?: fill_regions(&cubin, host);
	status = status ?: cubin_relocate(&cubin);
	status = status ?: cubin_describe_kernels(&cubin);
	status = status ?: list_variables(&cubin);
	status = status ?: write_regions(&cubin, host);
	if (!status)
		cubin_export_routines(&cubin);

	for (size_t i = 0; i < ARRAY_SIZE(cubin.regions); i++)
		free(cubin.regions[i].bytes);
	free(cubin.calls);
	free(cubin.symbols);
	free(cubin.sections);
	elf_end(cubin.elf);
	return status;
}
