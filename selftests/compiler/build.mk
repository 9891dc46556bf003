# SPDX-License-Identifier: MIT

TESTS += $(O)/selftests/compiler/source $(O)/selftests/compiler/kernels

$(O)/selftests/compiler/source: $(O)/obj/selftests/compiler/source.o $(HARNESS) $(PTX_COMPILER) \
		$(PTX_RUNTIME) $(UTIL)
	$(call link,$(PTX_COMPILER_LIBS) -lm)

# Only PTX is embedded, since the tests choose the software GPU.
$(O)/obj/selftests/compiler/%.o: selftests/compiler/%.cu
	$(call step,NVCC) $(NVCC) $(subst sm_90,compute_90,$(NVCCFLAGS)) -Xcompiler -fPIC -MMD -MP \
		-c -o $@ $<
$(O)/selftests/compiler/kernels: $(O)/obj/selftests/compiler/shapes.o $(HARNESS) $(LIBGPU) \
		$(patsubst %.cu,$(O)/obj/%.o,$(wildcard selftests/compiler/*.cu)) | $(LIBCUDART)
	$(call link,$(LIBCUDART) $(LIBCUDA) $(LIBGPU) -lstdc++ -Xlinker -rpath='$$ORIGIN/../../lib' \
		-Xlinker -rpath='$$ORIGIN/../../lib/heddle')
