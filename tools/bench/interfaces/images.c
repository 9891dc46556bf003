// SPDX-License-Identifier: MIT
#include "tools/bench/interfaces/images.h"

#define EMBED(name, file)                                                                       \
	__asm__(".pushsection .rodata; .balign 16; .globl " #name "; .hidden " #name "; " #name \
		": .incbin \"" file "\"; .byte 0; .popsection")

EMBED(kernels_image, "kernels.fatbin");
EMBED(ptx_image, "ptx.fatbin");
EMBED(opencl_source, "tools/bench/interfaces/kernels.cl");

#define KERNEL_NAME(name) #name,

const char *const kernel_names[KERNEL_COUNT] = { KERNELS(KERNEL_NAME) "advance_ptx" };
