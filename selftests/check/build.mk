# SPDX-License-Identifier: MIT

CHECK_DATA := $(O)/selftests/data/check

TESTS += $(call test_programs,check,sh) $(CHECK_DATA)/bugs $(CHECK_DATA)/module

# The software GPU needs no machine code. Tests read the source, to know the lines.
$(CHECK_DATA)/bugs: selftests/check/bugs.cu $(wildcard selftests/check/*.cuh)
	$(call step,NVCC) cp $^ $(@D) && \
		$(NVCC) -O2 -cudart shared -arch=compute_90 -lineinfo -o $@ $<
$(CHECK_DATA)/module: $(O)/obj/selftests/check/module.o $(LIBGPU)
	$(call link,-L$(O)/lib -lgpu)
