# SPDX-License-Identifier: MIT

PACKAGES += llvm-19-dev libclang-19-dev libclang-cpp19-dev libclang-common-19-dev llvm-spirv-15

CPPFLAGS_libgpu/opencl/compiler := -isystem $(LLVM_PREFIX)/include \
	-DBASE_HEADER='"$(LLVM_PREFIX)/lib/clang/19/include/opencl-c-base.h"'

CLC := $(O)/lib/heddle/heddle-clc
CLC_LIBRARY := $(O)/lib/heddle/opencl-builtins
# A digest of both, for the cache's keys.
CLC_ID := $(O)/lib/heddle/opencl-compiler.id
CLC_FRONTEND := $(O)/obj/libgpu/opencl/compiler/frontend.o

# Debian's libstdc++, which LLVM uses, is older than the compiler's.
CLC_CXX_RUNTIME := -l:libstdc++.a -Xlinker --exclude-libs=libstdc++.a

# It only makes calls, and optimising all of clang's headers takes long.
$(CLC_FRONTEND): libgpu/opencl/compiler/frontend.cpp
	$(call step,CXX) $(CXX) $(call cppflags,$<) -std=gnu++23 -fPIC -fvisibility=hidden -fno-rtti \
		-fno-exceptions -Wall -Wextra -Werror -MMD -MP -c -o $@ $<

$(CLC): $(call objects,libgpu/opencl/compiler) $(CLC_FRONTEND) $(O)/obj/libgpu/opencl/parts.o $(UTIL)
	$(call link,-L$(LLVM_PREFIX)/lib -lclang-cpp -lLLVM-19 $(CLC_CXX_RUNTIME))

$(CLC_LIBRARY): $(OPENCL_BUILTINS) $(O)/obj/libgpu/opencl/compiler/library.o | $(CLC)
	$(call step,SHARD) $(CLC) --library $< >$@

$(CLC_ID): $(wildcard $(addprefix libgpu/opencl/,compiler/* binary.h language.h parts.*)) \
		$(CLC_LIBRARY)
	$(call step,GEN) cat $^ | sha256sum >$@

ALL += $(CLC) $(CLC_LIBRARY) $(CLC_ID)
