# SPDX-License-Identifier: MIT
# Each folder here is one program, which gets Heddle from `heddle run` through the system's loader.
# All but heddle and program test what the specification asks of any platform.

TEST_PACKAGES += ocl-icd-opencl-dev
OPENCL_TESTS := $(patsubst %/,%,$(sort $(dir $(wildcard selftests/opencl/*/*.c))))
TESTS += $(addprefix $(O)/,$(OPENCL_TESTS))

define opencl_test
$(O)/$(1): $(call objects,selftests/opencl $(1)) $(HARNESS)
	$$(call link,-lOpenCL -lm)
endef
$(foreach test,$(OPENCL_TESTS),$(eval $(call opencl_test,$(test))))

TESTS += $(O)/selftests/opencl/declarations
$(O)/selftests/opencl/declarations: | $(O)/selftests/data/opencl_language
$(O)/selftests/data/opencl_language: libgpu/opencl/language.h $(OPENCL_BUILTINS)
	$(call step,GEN) printf "llvm='%s'\ndefined='%s'\nfeatures='%s'\n" $(LLVM_PREFIX)/bin \
		$(OPENCL_BUILTINS:$(O)/%=%) "$$(echo 'LANGUAGE_EXTENSIONS(X) LANGUAGE_FEATURES(X)' | \
		$(CC) -E -P -include $< '-DX(name)=name' -)" >$@

CPPFLAGS_selftests/opencl/program := -DPTXAS='"$(abspath $(CUDA_HOME))/bin/ptxas"'

TEST_PACKAGES += spirv-tools
$(O)/selftests/opencl/program: | $(O)/selftests/data/scale.spv
$(O)/selftests/data/scale.spv: selftests/opencl/program/scale.spvasm
	$(call step,SPIRV) spirv-as --target-env spv1.0 -o $@ $< && spirv-val $@
