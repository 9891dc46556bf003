# SPDX-License-Identifier: MIT

PACKAGES += libelf-dev libzstd-dev liblz4-dev nettle-dev

# The backends are an archive of their own because the firmware uses them without the core.
UTIL := $(O)/obj/libutil.a
BACKENDS := $(O)/obj/libbackend.a
LOADER := $(O)/obj/libloader.a
LIBGPU := $(O)/lib/libgpu.so
# Static, since each is one function and each shared library adds to a program's start.
UTIL_LIBS := -l:libnettle.a -Wl,--exclude-libs,libnettle.a
DEMANGLER_LIBS := -l:libstdc++.a -Wl,--exclude-libs,libstdc++.a
BACKEND_LIBS :=
LOADER_LIBS := -lelf -lzstd -llz4

$(UTIL): $(call objects,libgpu/util)
$(BACKENDS): $(call objects,libgpu/backend libgpu/backend/*)
$(LOADER): $(call objects,libgpu/loader)
$(O)/obj/%.a:
	$(call step,AR) rm -f $@; $(AR) qcs $@ $^

# $(call traced,FOLDER): the folder's objects with their API calls wrapped: see core/trace_call.h.
# $(eval $(call traced_rules,FOLDER[,MORE OBJECTS])) says how. The folder's headers must declare the
# calls' types.
traced = $(O)/obj/$(1).bodies.o $(O)/obj/$(1).calls.o
define traced_rules
$(O)/obj/$(1).all.o: $(call objects,$(1)) $(2)
	$$(call step,LD) $$(LD) -r -o $$@ $$^
$(O)/obj/$(1).calls.c: libgpu/core/trace_calls.sh $(O)/obj/$(1).all.o \
		$(patsubst %.o,%.aux,$(call objects,$(1)) $(2))
	$$(call step,GEN) $$< $(1) $$(filter %.o %.aux,$$^) >$$@
$(O)/obj/$(1).calls.o: $(O)/obj/$(1).calls.c
	$$(call step,CC) $$(CC) $$(call cppflags,$(1)/.) $$(BASE_CFLAGS) -fno-plt $$(CFLAGS) -MMD -MP \
		-c -o $$@ $$<
endef
# $(call list_prototypes,PREPROCESSOR FLAGS). A hit in ccache would not write the list.
list_prototypes = $(Q)CCACHE_DISABLE=1 $(CC) $(1) $(STANDARD) -w -fsyntax-only -aux-info $@ $<
$(O)/obj/%.aux: %.c $(O)/obj/%.o
	$(call list_prototypes,$(call cppflags,$<))
$(O)/obj/%.bodies.o: $(O)/obj/%.all.o $(O)/obj/%.calls.c
	$(call step,RENAME) objcopy $< $@ \
		$$(awk -F', ' '/^WRAP/ { print "--redefine-sym", $$2 "=" $$2 ".body" }' $(word 2,$^))

$(eval $(call traced_rules,libgpu/core))
$(LIBGPU).1: $(call traced,libgpu/core) $(LOADER) $(BACKENDS) $(UTIL) libgpu/libgpu.map
	$(call link,-shared -Xlinker -soname=$(@F) -Xlinker --version-script=libgpu/libgpu.map \
		-z nodelete $(LOADER_LIBS) $(BACKEND_LIBS) $(DEMANGLER_LIBS))
$(LIBGPU): $(LIBGPU).1
	$(call step,LN) ln -sf $(<F) $@

LIBGPU_HEADERS := $(patsubst libgpu/%,$(O)/%,$(wildcard libgpu/include/gpu/*.h))
LIBGPU_DEVELOPMENT := $(LIBGPU_HEADERS) $(O)/lib/pkgconfig/libgpu.pc
$(LIBGPU_HEADERS): $(O)/%: libgpu/%
	$(call step,COPY) cp $< $@

ALL += $(LIBGPU) $(LIBGPU_DEVELOPMENT)
