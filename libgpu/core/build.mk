# SPDX-License-Identifier: MIT

BUILTIN_CUBIN := $(O)/obj/libgpu/core/builtin.cubin
CPPFLAGS_libgpu/core := -DBUILTIN_CUBIN='"$(BUILTIN_CUBIN)"'

$(BUILTIN_CUBIN): libgpu/core/builtin.cu
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -cubin -o $@ $<
$(O)/obj/libgpu/core/builtin.o: $(BUILTIN_CUBIN)
