# SPDX-License-Identifier: MIT

PACKAGES += libelf-dev libzstd-dev liblz4-dev nettle-dev

# The backends are an archive of their own because the firmware uses them without the core.
UTIL := $(O)/obj/libutil.a
BACKENDS := $(O)/obj/libbackend.a
LOADER := $(O)/obj/libloader.a
LIBGPU := $(O)/lib/libgpu.so
# Static, since it is one function and each shared library adds to a program's start.
UTIL_LIBS := -l:libnettle.a -Wl,--exclude-libs,libnettle.a
BACKEND_LIBS :=
LOADER_LIBS := -lelf -lzstd -llz4

$(UTIL): $(call objects,libgpu/util)
$(BACKENDS): $(call objects,libgpu/backend libgpu/backend/*)
$(LOADER): $(call objects,libgpu/loader)
$(O)/obj/%.a:
	$(call step,AR) rm -f $@; $(AR) qcs $@ $^

$(LIBGPU).1: $(call objects,libgpu/core) $(LOADER) $(BACKENDS) $(UTIL)
	$(call link,-shared -Xlinker -soname=$(@F) -z nodelete $(LOADER_LIBS) $(BACKEND_LIBS))
$(LIBGPU): $(LIBGPU).1
	$(call step,LN) ln -sf $(<F) $@

LIBGPU_DEVELOPMENT := $(O)/include/gpu/gpu.h $(O)/include/gpu/graph.h $(O)/lib/pkgconfig/libgpu.pc
$(O)/include/gpu/gpu.h: libgpu/include/gpu/gpu.h
$(O)/include/gpu/graph.h: libgpu/include/gpu/graph.h
$(O)/lib/pkgconfig/libgpu.pc: libgpu/libgpu.pc
$(LIBGPU_DEVELOPMENT):
	$(call step,COPY) cp $^ $@

ALL += $(LIBGPU) $(LIBGPU_DEVELOPMENT)
