# SPDX-License-Identifier: MIT

PACKAGES += opencl-c-headers
LIBOPENCL := $(O)/lib/heddle/libheddle-opencl.so.1
OPENCL_DISPATCH := $(O)/gen/opencl/dispatch.c

CPPFLAGS_libgpu/opencl += -DDRIVER_VERSION='"$(VERSION)"'
$(call objects,libgpu/opencl): BASE_CFLAGS += -fno-plt -fno-semantic-interposition

$(eval $(call traced_rules,libgpu/opencl))
$(OPENCL_DISPATCH): libgpu/opencl/dispatch.sh $(O)/obj/libgpu/opencl.all.o
	$(call step,GEN) $^ >$@

# The loader exports the same names, so the table must be bound to this library's own.
$(LIBOPENCL): $(call traced,libgpu/opencl) $(O)/obj/$(OPENCL_DISPATCH:.c=.o) $(UTIL) $(LIBGPU)
	$(call link,$(CUDA_LDFLAGS))

# For `heddle run`.
$(O)/lib/heddle/heddle.icd:
	$(call step,GEN) echo $(notdir $(LIBOPENCL)) >$@
$(LIBOPENCL): | $(O)/lib/heddle/heddle.icd

ALL += $(LIBOPENCL) $(O)/lib/heddle/heddle.icd

include $(wildcard libgpu/opencl/*/build.mk)
