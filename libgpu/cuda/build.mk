# SPDX-License-Identifier: MIT
# The libraries live in a folder of their own, so that they replace NVIDIA's only when asked.

LIBCUDA := $(O)/lib/heddle/libcuda.so.1
LIBCUDART := $(O)/lib/heddle/libcudart.so.13
CUDA_GEN := $(O)/gen/cuda
CUDA_DRIVER := $(call objects,libgpu/cuda/driver)
CUDA_RUNTIME := $(call objects,libgpu/cuda/runtime)

CPPFLAGS_libgpu/cuda/driver := -isystem $(CUDA_HOME)/include -I$(CUDA_GEN)
CPPFLAGS_libgpu/cuda/runtime := $(CPPFLAGS_libgpu/cuda/driver)
$(CUDA_DRIVER) $(CUDA_RUNTIME): BASE_CFLAGS += -fno-plt -fno-semantic-interposition

cuda_generate = $(call step,GEN) $< $(CUDA_HOME)/include $* $(filter %.o,$^) >$@
$(CUDA_GEN)/%.h: libgpu/cuda/generate.sh
	$(cuda_generate)
$(CUDA_GEN)/driver_stubs.c $(CUDA_GEN)/runtime_stubs.c: $(CUDA_GEN)/%.c: libgpu/cuda/generate.sh
	$(cuda_generate)
$(CUDA_GEN)/driver_stubs.c: $(CUDA_DRIVER)
$(CUDA_GEN)/runtime_stubs.c: $(CUDA_RUNTIME)
$(O)/obj/libgpu/cuda/driver/error.o: $(CUDA_GEN)/driver_errors.h
$(O)/obj/libgpu/cuda/driver/entry.o: $(CUDA_GEN)/versions.h
$(O)/obj/libgpu/cuda/runtime/error.o: $(CUDA_GEN)/runtime_errors.h

# An RPATH, unlike a RUNPATH, comes before an LD_LIBRARY_PATH that may lead to NVIDIA's libcuda.
CUDA_LDFLAGS = -shared -Wl,-soname=$(@F),-Bsymbolic,-z,nodelete,--disable-new-dtags \
	-Wl,-rpath='$$ORIGIN:$$ORIGIN/..' -L$(O)/lib -lgpu

$(eval $(call traced_rules,libgpu/cuda/driver))
$(eval $(call traced_rules,libgpu/cuda/runtime))
$(LIBCUDA): $(call traced,libgpu/cuda/driver) $(O)/obj/$(CUDA_GEN)/driver_stubs.o $(UTIL) $(LIBGPU)
	$(call link,$(CUDA_LDFLAGS))
# --default-symver names the version node after the soname, as programs expect.
$(LIBCUDART): $(call traced,libgpu/cuda/runtime) $(O)/obj/$(CUDA_GEN)/runtime_stubs.o $(LIBCUDA)
	$(call link,$(LIBCUDA) $(CUDA_LDFLAGS) -Xlinker --default-symver)

# The names that -lcuda and some programs' dlopen() look for.
$(basename $(LIBCUDA)): $(LIBCUDA)
	$(call step,LN) ln -sf $(<F) $@
$(basename $(LIBCUDART)): $(LIBCUDART)
	$(call step,LN) ln -sf $(<F) $@

ALL += $(basename $(LIBCUDA) $(LIBCUDART))

cuda-calls: $(LIBCUDA) $(LIBCUDART)
	$(Q)libgpu/cuda/support.sh $(CUDA_GEN)/driver_stubs.c $(LIBCUDA) $(CUDA_GEN)/runtime_stubs.c \
		$(LIBCUDART) >docs/cuda-calls.md
.PHONY: cuda-calls
