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

CUDA_HEADERS = $(CUDA_HOME)/include
cuda_generate = $(call step,GEN) $< $(CUDA_HEADERS) $(notdir $*) $(filter %.o,$^) >$@
$(CUDA_GEN)/%.h: libgpu/cuda/generate.sh
	$(cuda_generate)
$(addprefix $(CUDA_GEN)/,driver_stubs.c runtime_stubs.c 12/runtime_stubs.c): \
		$(CUDA_GEN)/%.c: libgpu/cuda/generate.sh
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
link_runtime = $(call link,$(LIBCUDA) $(CUDA_LDFLAGS) -Xlinker --default-symver)
$(LIBCUDART): $(call traced,libgpu/cuda/runtime) $(O)/obj/$(CUDA_GEN)/runtime_stubs.o $(LIBCUDA)
	$(link_runtime)

# The same sources make CUDA 12's runtime: see runtime12/names.h. It too is a client of our libcuda,
# so the driver's header stays that of CUDA 13.
LIBCUDART12 := $(O)/lib/heddle/libcudart.so.12
HAS_CUDA12 := $(wildcard $(CUDA12_HOME)/include/cuda_runtime_api.h)
CUDA_SHARED12 := $(subst /runtime/,/runtime12/,$(CUDA_RUNTIME))
CUDA_RUNTIME12 := $(call objects,libgpu/cuda/runtime12) $(CUDA_SHARED12)
CPPFLAGS_libgpu/cuda/runtime12 := -isystem $(CUDA12_HOME)/include -isystem $(CUDA_HOME)/include \
	-I$(CUDA_GEN)/12 -D__CUDA_API_VERSION_INTERNAL= -include $(CUDA_HOME)/include/cuda.h
shared12_flags = $(call cppflags,libgpu/cuda/runtime12/.) -include libgpu/cuda/runtime12/names.h

$(CUDA_RUNTIME12): BASE_CFLAGS += -fno-plt -fno-semantic-interposition -Wno-missing-prototypes
$(CUDA_SHARED12): $(O)/obj/libgpu/cuda/runtime12/%.o: libgpu/cuda/runtime/%.c
	$(call compile,$(shared12_flags))
$(CUDA_SHARED12:.o=.aux): $(O)/obj/libgpu/cuda/runtime12/%.aux: libgpu/cuda/runtime/%.c \
		$(O)/obj/libgpu/cuda/runtime12/%.o
	$(call list_prototypes,$(shared12_flags))
$(CUDA_GEN)/12/%: private CUDA_HEADERS = $(CUDA12_HOME)/include
$(CUDA_GEN)/12/runtime_stubs.c: $(CUDA_RUNTIME12)
$(O)/obj/libgpu/cuda/runtime12/error.o: $(CUDA_GEN)/12/runtime_errors.h
$(eval $(call traced_rules,libgpu/cuda/runtime12,$(CUDA_SHARED12)))
$(LIBCUDART12): $(call traced,libgpu/cuda/runtime12) $(O)/obj/$(CUDA_GEN)/12/runtime_stubs.o \
		$(LIBCUDA)
	$(link_runtime)

# The names that -lcuda and some programs' dlopen() look for.
$(basename $(LIBCUDA)): $(LIBCUDA)
	$(call step,LN) ln -sf $(<F) $@
$(basename $(LIBCUDART)): $(LIBCUDART)
	$(call step,LN) ln -sf $(<F) $@

ALL += $(basename $(LIBCUDA) $(LIBCUDART)) $(if $(HAS_CUDA12),$(LIBCUDART12))

cuda-calls: $(LIBCUDA) $(LIBCUDART)
	$(Q)libgpu/cuda/support.sh $(CUDA_GEN)/driver_stubs.c $(LIBCUDA) $(CUDA_GEN)/runtime_stubs.c \
		$(LIBCUDART) >docs/cuda-calls.md
.PHONY: cuda-calls
