# SPDX-License-Identifier: MIT
# The builtins of OpenCL C as one bitcode file: libclc, with this folder's functions laid over it.

PACKAGES += clang-19 llvm-19 libclc-19

LIBCLC ?= /usr/lib/clc/nvptx64--nvidiacl.bc
OPENCL_BUILTINS := $(O)/obj/libgpu/opencl/builtins.bc
BUILTINS_OBJECTS := $(patsubst %.cl,$(O)/obj/%.bc,$(wildcard libgpu/opencl/builtins/*.cl))
# The header takes these features from macros, and all others from -cl-ext.
BUILTINS_MACROS := atomic_scope_device atomic_scope_all_devices work_group_collective_functions \
	read_write_images
BUILTINS_CLANG = $(LLVM_PREFIX)/bin/clang --target=nvptx64-nvidia-nvcl -march=sm_90 -nogpulib \
	-Xclang -target-feature -Xclang +ptx78 -cl-std=CL3.0 -cl-no-stdinc -Xclang -cl-ext=+all \
	$(BUILTINS_MACROS:%=-D__opencl_c_%=1) -I. -Wall -Wextra -Werror
# Nothing is inlined yet: that keeps the file small, and leaves the switches in modes.cl open.
BUILTINS_PASSES := function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg)

$(O)/obj/%.bc: %.cl
	$(call step,CL) $(BUILTINS_CLANG) -O2 -Xclang -disable-llvm-passes -ffp-contract=off \
		-fno-convergent-functions -fno-strict-aliasing -MMD -MP -emit-llvm -c -o $@ $<
$(O)/obj/libgpu/opencl/builtins.own.bc: $(BUILTINS_OBJECTS) libgpu/opencl/builtins/scratch.ll
	$(call step,LINK) $(LLVM_PREFIX)/bin/llvm-link -o $@ $^ && \
		$(LLVM_PREFIX)/bin/opt -passes='$(BUILTINS_PASSES)' -o $@ $@
# Linking keeps only what is external: the builtins, less those for `constant` pointers. libclc's
# tables move to global memory, since constant memory serves a warp one address at a time.
$(O)/obj/libgpu/opencl/libclc.bc: $(LIBCLC)
	$(call step,GEN) $(LLVM_PREFIX)/bin/llvm-dis -o - $(LIBCLC) | \
		sed -e '/^define.* @_Z/ { /U3AS4\| @_Z[0-9]*__clc/! s/linkonce_odr // }' \
		-e 's/addrspace(4)/addrspace(1)/g' -e '/^target triple/ s/".*"/"nvptx64-nvidia-nvcl"/' | \
		$(LLVM_PREFIX)/bin/llvm-as -o $@
$(OPENCL_BUILTINS): $(O)/obj/libgpu/opencl/libclc.bc $(O)/obj/libgpu/opencl/builtins.own.bc
	$(call step,LINK) $(LLVM_PREFIX)/bin/llvm-link -o $@ $< --override $(word 2,$^)
