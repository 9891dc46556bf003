# SPDX-License-Identifier: MIT

PACKAGES += libpciaccess-dev zlib1g-dev

HEDDLE := $(O)/bin/heddle
AUDIT := $(O)/lib/heddle/libheddle-audit.so

# Static, since every `heddle run` would load them too.
PCI_LIBS := -l:libpciaccess.a -lz

$(HEDDLE): $(call objects,tools/heddle) $(BACKENDS) $(UTIL) $(LIBGPU) | $(AUDIT)
	$(call link,-L$(O)/lib -lgpu -lelf $(PCI_LIBS) $(DEMANGLER_LIBS) $(BACKEND_LIBS) \
		-Xlinker -rpath='$$ORIGIN/../lib')

# It has no C library, so it takes none of CFLAGS, which may ask for calls to one.
$(AUDIT) $(call objects,tools/heddle/audit): override CFLAGS = -O2 -ffreestanding \
	-fno-stack-protector
$(AUDIT): $(call objects,tools/heddle/audit)
	$(call step,LD) $(CC) -shared -nostdlib -Wl,-z,defs,--build-id -o $@ $^

ALL += $(HEDDLE) $(AUDIT)
