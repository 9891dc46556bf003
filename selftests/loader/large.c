// SPDX-License-Identifier: MIT
/* A cubin that ptxas would take minutes to make, under a cap that a quadratic step would break. */
#include <elf.h>
#include <stdio.h>
#include <sys/resource.h>

#include "selftests/loader/fake/host.h"

enum {
	KERNELS = 30000,
	NAME_SIZE = 8,
	ABSOLUTE_32 = 55,
};

enum section {
	NAMES = 1,
	SYMBOLS,
	FIRST_CODE,
	FIRST_RELOCATION = FIRST_CODE + KERNELS,
	SECTIONS = FIRST_RELOCATION + KERNELS,
};

static struct {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTIONS];
	Elf64_Sym symbols[KERNELS];
	Elf64_Rela relocations[KERNELS];
	char names[KERNELS][NAME_SIZE];
	u32 code[KERNELS][4];
} cubin;

#define HOLDS(member) \
	.sh_offset = (char *)&cubin.member - (char *)&cubin, .sh_size = sizeof(cubin.member)

/* Each refers to the next. */
static void add_kernel(u32 i)
{
	const u32 registers = 8, entry = 0x10;

	snprintf(cubin.names[i], NAME_SIZE, "k%u", (u16)i);
	cubin.symbols[i] = (Elf64_Sym){
		i * NAME_SIZE, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), entry, FIRST_CODE + i, 0, 0
	};
	cubin.relocations[i].r_info = ELF64_R_INFO((i + 1) % KERNELS, ABSOLUTE_32);
	cubin.sections[FIRST_CODE + i] = (Elf64_Shdr){ .sh_type = SHT_PROGBITS,
						       .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
						       .sh_info = registers << 24,
						       HOLDS(code[i]) };
	cubin.sections[FIRST_RELOCATION + i] = (Elf64_Shdr){ .sh_type = SHT_RELA,
							     .sh_info = FIRST_CODE + i,
							     HOLDS(relocations[i]) };
}

TEST(a_cubin_with_thirty_thousand_kernels)
{
	CHECK(!setrlimit(RLIMIT_CPU, &(struct rlimit){ 2, 2 }));
	CHECK(!setrlimit(RLIMIT_DATA, &(struct rlimit){ 128 * MiB, 128 * MiB }));
	cubin.header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT, [EI_ABIVERSION] = 7 },
		.e_type = ET_EXEC,
		.e_machine = EM_CUDA,
		.e_flags = 90,
		.e_shoff = sizeof(cubin.header),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTIONS,
		.e_shstrndx = NAMES,
	};
	cubin.sections[NAMES] = (Elf64_Shdr){ .sh_type = SHT_STRTAB, HOLDS(names) };
	cubin.sections[SYMBOLS] =
		(Elf64_Shdr){ .sh_type = SHT_SYMTAB, .sh_link = NAMES, HOLDS(symbols) };
	for (u32 i = 0; i < KERNELS; i++)
		add_kernel(i);
	CHECK_LOADS(fake_load(&cubin, sizeof(cubin)));
	for (u32 i = 0; i < KERNELS; i++) {
		const u32 *code =
			fake_memory(fake_kernel(cubin.names[i])->address, sizeof(cubin.code[i]));

		CHECK_EQ(code[1], (u32)fake_kernel(cubin.names[(i + 1) % KERNELS])->address);
	}
}
