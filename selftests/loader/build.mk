# SPDX-License-Identifier: MIT
# Tests of the loader and the disk cache. Only "execute" uses a device; the rest have a fake one.

LOADER_DATA := $(O)/selftests/data/loader
LOADER_KERNELS := selftests/loader/kernels

TESTS += $(call test_programs,loader,c)
$(O)/selftests/loader/%: $(O)/obj/selftests/loader/%.o $(call objects,selftests/loader/fake) \
		$(HARNESS) $(LOADER) $(UTIL)
	$(call link,$(LOADER_LIBS))
$(O)/selftests/loader/execute: $(O)/obj/selftests/loader/execute.o $(HARNESS) $(LIBGPU)
	$(call link,$(TEST_LIBGPU))

# $(call loader_data,FILE,SOURCES,NVCC FLAGS)
define loader_data
TESTS += $(LOADER_DATA)/$(1)
$(LOADER_DATA)/$(1): $(2)
	$$(call step,NVCC) $$(NVCC) -w -Xptxas -suppress-stack-size-warning $(3) -o $$@ $$^
endef
loader_form = $(eval $(call loader_data,$(1),$(2),$(3)))
machine_code = -gencode=arch=compute_$(1),code=sm_$(1)
embedded_ptx = -gencode=arch=compute_$(1),code=compute_$(1)
LINK_SM_90 := -dlink -arch=sm_90 -cudadevrt none -Xnvlink -suppress-stack-size-warning

$(call loader_form,features.ptx,$(LOADER_KERNELS)/features.cu,-ptx -arch=sm_90)
$(call loader_form,features.cubin,$(LOADER_DATA)/features.ptx,-cubin -arch=sm_90)
$(call loader_form,debug.cubin,$(LOADER_KERNELS)/features.cu,-cubin -arch=sm_90 -G)
$(call loader_form,unlinked.cubin,$(LOADER_DATA)/features.ptx,-cubin -arch=sm_90 -rdc=true)
$(call loader_form,linked.cubin,$(LOADER_DATA)/unlinked.cubin,-cubin $(LINK_SM_90))
$(call loader_form,runnable.fatbin,$(LOADER_KERNELS)/features.cu,-fatbin -DRUNNABLE_ONLY)
$(call loader_form,lines.cubin,$(LOADER_KERNELS)/features.cu,-cubin -arch=sm_90 -lineinfo \
	-DRUNNABLE_ONLY)
$(foreach mode,none speed size,$(call loader_form,$(mode).fatbin,$(LOADER_DATA)/features.ptx, \
	-fatbin -arch=sm_90 -compress-mode=$(mode) -Xfatbin -compress-all))

$(call loader_form,many.fatbin,$(LOADER_KERNELS)/target.cu,-fatbin $(call embedded_ptx,75) \
	$(call embedded_ptx,80) $(call embedded_ptx,100) $(call machine_code,90) \
	$(call machine_code,90a) $(call machine_code,100))
$(call loader_form,machine.fatbin,$(LOADER_KERNELS)/target.cu,-fatbin $(call machine_code,90))
$(call loader_form,small.cubin,$(LOADER_KERNELS)/caller.ptx $(LOADER_KERNELS)/callee.ptx, \
	-cubin $(LINK_SM_90))
$(call loader_form,grid.cubin,$(LOADER_KERNELS)/grid.ptx,-cubin -dlink -arch=sm_90)
$(call loader_form,managed.cubin,$(LOADER_KERNELS)/managed.cu,-cubin -arch=sm_90)
$(call loader_form,exact.fatbin,$(LOADER_KERNELS)/target.cu,-fatbin $(call embedded_ptx,90a))

$(foreach unit,caller callee,$(call loader_form,$(unit).fatbin,$(LOADER_KERNELS)/$(unit).ptx, \
	-fatbin -arch=sm_75 -rdc=true))
$(call loader_form,pair.fatbin,$(LOADER_DATA)/caller.fatbin $(LOADER_DATA)/callee.fatbin, \
	-fatbin -dlink -arch=sm_75 -cudadevrt none)
