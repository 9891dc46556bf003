// SPDX-License-Identifier: MIT
/*
 * NVIDIA's runtime and its closed libraries reach libcuda through tables that are not documented,
 * so they work on no other. A program that has them would fail in some obscure way: this tells the
 * user beforehand. It reads program headers only, which no kind of stripping removes.
 */
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "libgpu/util/install.h"
#include "tools/heddle/heddle.h"

static const struct {
	const char *prefix, *name;
} closed_libraries[] = {
	{ "libcublas", "cuBLAS" },     { "libcudnn", "cuDNN" },	      { "libcudss", "cuDSS" },
	{ "libcufft", "cuFFT" },       { "libcufile", "cuFile" },     { "libcupti", "CUPTI" },
	{ "libcurand", "cuRAND" },     { "libcusolver", "cuSOLVER" }, { "libcusparse", "cuSPARSE" },
	{ "libcutensor", "cuTENSOR" }, { "libnpp", "NPP" },	      { "libnvblas", "NVBLAS" },
	{ "libnvinfer", "TensorRT" },  { "libnvjpeg", "nvJPEG" },
};

/* Only NVIDIA's runtime has both: bindings to the driver have the first, and logs the second. */
static const char *const runtime_strings[] = {
	"cuGetExportTable",
	"CUDA driver version is insufficient for CUDA runtime version",
};

struct executable {
	const char *name;
	Elf *elf;
	const char *bytes;
	size_t size, segment_count;
	bool reaches_heddle, has_problem;
};

static bool get_segment(const struct executable *file, size_t index, u32 type, GElf_Phdr *segment)
{
	return gelf_getphdr(file->elf, index, segment) && segment->p_type == type &&
	       range_fits(segment->p_offset, segment->p_filesz, file->size);
}

static const char *string_at(const struct executable *file, u64 address)
{
	GElf_Phdr segment;

	for (size_t i = 0; i < file->segment_count; i++) {
		const char *string;
		u64 offset;

		if (!get_segment(file, i, PT_LOAD, &segment))
			continue;
		offset = address - segment.p_vaddr;
		if (offset >= segment.p_filesz)
			continue;
		string = file->bytes + segment.p_offset + offset;
		return memchr(string, '\0', segment.p_filesz - offset) ? string : "";
	}
	return "";
}

static void check_library(struct executable *file, const char *library)
{
	char ours[PATH_MAX];

	library = basename(library);
	/* nvcc links its runtime into a program on the native API too, which never calls it. */
	if (has_prefix(library, "libgpu.so"))
		file->reaches_heddle = true;
	if (has_prefix(library, "libcudart.so")) {
		file->reaches_heddle = true;
		if (install_path(library, ours) || !access(ours, F_OK))
			return;
		warnx("%s needs %s, which this Heddle does not have.\nBuild it with CUDA 13%s.",
		      file->name, library,
		      strcmp(library, "libcudart.so.12") ? " or 12" :
							   ", or build Heddle after make setup");
		file->has_problem = true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(closed_libraries); i++) {
		if (!has_prefix(library, closed_libraries[i].prefix))
			continue;
		warnx("%s needs %s (%s), which works only on NVIDIA's own driver.\n"
		      "Build it without %s, or run it without Heddle.",
		      file->name, closed_libraries[i].name, library, closed_libraries[i].name);
		file->has_problem = true;
	}
}

static void check_libraries(struct executable *file, const GElf_Phdr *dynamic)
{
	Elf_Data *data =
		elf_getdata_rawchunk(file->elf, dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
	u64 strings = 0;
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == DT_STRTAB)
			strings = entry.d_un.d_ptr;
	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == DT_NEEDED)
			check_library(file, string_at(file, strings + entry.d_un.d_val));
}

static bool holds_runtime(const struct executable *file, const GElf_Phdr *segment)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtime_strings); i++)
		if (!memmem(file->bytes + segment->p_offset, segment->p_filesz, runtime_strings[i],
			    strlen(runtime_strings[i]) + 1))
			return false;
	return true;
}

static void check(struct executable *file)
{
	GElf_Phdr segment;

	for (size_t i = 0; i < file->segment_count; i++)
		if (get_segment(file, i, PT_DYNAMIC, &segment))
			check_libraries(file, &segment);
	for (size_t i = 0; i < file->segment_count && !file->reaches_heddle; i++) {
		if (!get_segment(file, i, PT_LOAD, &segment) || !holds_runtime(file, &segment))
			continue;
		warnx("%s has NVIDIA's CUDA runtime linked in, which works only on NVIDIA's own driver.\n"
		      "Link it with nvcc -cudart shared. For any build, with no edit:\n"
		      "  export NVCC_APPEND_FLAGS='-cudart shared'\n"
		      "With CMake, also pass -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared.",
		      file->name);
		file->has_problem = true;
		break;
	}
}

bool inspect_finds_problem(const char *path, const char *name)
{
	struct executable file = { .name = name };
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	file.elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	file.bytes = file.elf ? elf_rawfile(file.elf, &file.size) : NULL;
	if (file.bytes && !elf_getphdrnum(file.elf, &file.segment_count))
		check(&file);
	elf_end(file.elf);
	close(fd);
	return file.has_problem;
}
