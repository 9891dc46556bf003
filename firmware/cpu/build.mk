# SPDX-License-Identifier: MIT

include firmware/cpu/ptx/build.mk

PACKAGES += libseccomp-dev

SOFT_GPU := $(O)/lib/heddle/heddle-cpu
SOFT_GPU_COMPILER := $(O)/lib/heddle/heddle-ptx

# Static: it starts sooner, and no shared library lies in the 64 TiB that the arena needs.
$(SOFT_GPU): $(call objects,firmware/cpu firmware/cpu/check) $(PTX_RUNTIME) $(UTIL)
	$(call link,-static -lseccomp -lm)

$(SOFT_GPU_COMPILER): $(call objects,firmware/cpu/compiler) $(O)/obj/firmware/cpu/compile.o \
		$(O)/obj/firmware/cpu/confine.o $(PTX_COMPILER) $(PTX_RUNTIME) $(UTIL)
	$(call link,$(PTX_COMPILER_LIBS) -lseccomp -lm)

ALL += $(SOFT_GPU) $(SOFT_GPU_COMPILER)

$(O)/selftests/unit/cpu_sandbox: \
	$(addprefix $(O)/obj/firmware/cpu/,compile.o compile_server.o confine.o) $(UTIL)
$(O)/selftests/unit/cpu_sandbox: BACKEND_LIBS += $(UTIL) -lseccomp
