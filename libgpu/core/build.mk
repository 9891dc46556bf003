# SPDX-License-Identifier: MIT

BUILTIN_CUBIN := $(O)/obj/libgpu/core/builtin.cubin
ROUTINES_CUBIN := $(O)/obj/libgpu/core/routines.cubin
CPPFLAGS_libgpu/core := -DBUILTIN_CUBIN='"$(BUILTIN_CUBIN)"' -DROUTINES_CUBIN='"$(ROUTINES_CUBIN)"'

$(BUILTIN_CUBIN): libgpu/core/builtin.cu libgpu/core/array_end.h uapi/hopper_texture.h
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -cubin -o $@ $<
$(O)/obj/libgpu/core/builtin.o: $(BUILTIN_CUBIN)

# -rdc makes functions follow the calling convention, and keeps addresses out of constant banks.
$(ROUTINES_CUBIN): libgpu/core/routines.cu libgpu/core/routines_state.h \
		libgpu/util/print_record.h uapi/heddle_code.h
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -rdc=true -maxrregcount=32 \
		-Xptxas --disable-optimizer-constants -dlink -cudadevrt none -cubin -o $@ $<
$(O)/obj/libgpu/core/routines.o: $(ROUTINES_CUBIN)
