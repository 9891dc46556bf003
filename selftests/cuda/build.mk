# SPDX-License-Identifier: MIT
# Each folder here is one program. All but heddle test CUDA's behaviour, and pass on NVIDIA's
# stack too. They have no search path of their own, so they get Heddle from `heddle run`.

CUDA_TESTS := driver runtime graph texture per_thread heddle
TESTS += $(addprefix $(O)/selftests/cuda/,$(CUDA_TESTS))

$(O)/obj/selftests/cuda/per_thread/%.o: NVCCFLAGS += --default-stream per-thread
$(O)/obj/selftests/cuda/heddle/%.o: NVCCFLAGS += -I$(CUDA_GEN) -Ilibgpu/include
$(O)/obj/selftests/cuda/heddle/promises.o: $(CUDA_GEN)/versions.h
# Later toolkits add members to their structs.
$(O)/obj/selftests/cuda/%.o: selftests/cuda/%.cu
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -Xcompiler -fPIC,-Wall,-Wextra,-Werror \
		-Xcompiler -Wno-missing-field-initializers -MMD -MP -c -o $@ $<

define cuda_test
CPPFLAGS_selftests/cuda/$(1) := -isystem $(CUDA_HOME)/include
$(O)/selftests/cuda/$(1): $(call objects,selftests/cuda selftests/cuda/$(1)) $(HARNESS) \
		$(patsubst %.cu,$(O)/obj/%.o,$(wildcard selftests/cuda/$(1)/*.cu)) $(UTIL) | $(LIBCUDART)
	$$(call link,$(LIBCUDART) $(LIBCUDA) -lstdc++)
endef
$(foreach test,$(CUDA_TESTS),$(eval $(call cuda_test,$(test))))

# A program as CUDA 12 builds it.
CPPFLAGS_selftests/cuda/runtime12 := -isystem $(CUDA12_HOME)/include -Wno-deprecated-declarations
$(O)/selftests/cuda/runtime12: $(call objects,selftests/cuda selftests/cuda/runtime12) $(HARNESS) \
		| $(LIBCUDART12)
	$(call link,$(LIBCUDART12) -Xlinker -rpath-link=$(O)/lib/heddle)
ifdef HAS_CUDA12
TESTS += $(O)/selftests/cuda/runtime12
else
UNBUILT += libgpu/cuda/runtime12/% selftests/cuda/runtime12/%
endif

# A library with kernels of its own, for a test to load and unload.
TESTS += $(O)/selftests/data/cuda_plugin.so
$(O)/selftests/data/cuda_plugin.so: $(O)/obj/selftests/cuda/plugin.o | $(LIBCUDART)
	$(call link,-shared $(LIBCUDART) -lstdc++)
