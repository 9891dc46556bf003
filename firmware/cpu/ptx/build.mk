# SPDX-License-Identifier: MIT

PACKAGES += llvm-19-dev

PTX_FOLDERS := firmware/cpu/ptx firmware/cpu/ptx/isa
$(foreach folder,$(PTX_FOLDERS),$(eval CPPFLAGS_$(folder) := -isystem $(LLVM_PREFIX)/include))

PTX_COMPILER := $(O)/obj/libptx.a
PTX_COMPILER_LIBS := -L$(LLVM_PREFIX)/lib -lLLVM-19
PTX_RUNTIME := $(O)/obj/libptxrun.a

# The texture unit is vector code throughout.
PTX_TEXTURE_UNIT := $(patsubst %,$(O)/obj/firmware/cpu/ptx/runtime/%.o,texture elements sample surface)
$(PTX_TEXTURE_UNIT): BASE_CFLAGS += -mavx2 -mfma -mf16c -mbmi2
$(O)/selftests/unit/cpu_texture: $(PTX_TEXTURE_UNIT) $(UTIL)
$(O)/selftests/unit/cpu_texture: BACKEND_LIBS += $(UTIL)

$(PTX_COMPILER): $(call objects,$(PTX_FOLDERS))
$(PTX_RUNTIME): $(call objects,firmware/cpu/ptx/runtime)
