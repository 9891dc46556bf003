# SPDX-License-Identifier: MIT
#
#   make cpubench PEERS='PoCL=/path/libpocl.so.2'   the software GPU beside OpenCL drivers

CPUBENCH_PACKAGES := ocl-icd-opencl-dev
TEST_PACKAGES += $(CPUBENCH_PACKAGES)

CPUBENCH := $(addprefix $(O)/lib/heddle/,heddle-cpubench cpubench.ptx cpubench.cl)
TESTS += $(CPUBENCH)

$(O)/lib/heddle/heddle-cpubench: $(call objects,tools/cpubench) $(UTIL) $(LIBGPU)
	$(call link,-L$(O)/lib -lgpu -lOpenCL -lm -Xlinker -rpath='$$ORIGIN/..')
$(O)/lib/heddle/cpubench.ptx: tools/cpubench/kernels.cu
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -ptx -o $@ $<
$(O)/lib/heddle/cpubench.cl: tools/cpubench/kernels.cl
	$(call step,CP) cp $< $@

cpubench:
	$(Q)$(SETUP) $(PACKAGES) $(CPUBENCH_PACKAGES)
	$(Q)$(MAKE) --no-print-directory -j$(JOBS) all $(CPUBENCH)
	$(Q)$(firstword $(CPUBENCH)) $(PEERS)

.PHONY: cpubench
