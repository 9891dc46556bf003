# SPDX-License-Identifier: MIT

PACKAGES += libseccomp-dev

SOFT_GPU := $(O)/lib/heddle/heddle-cpu

# Static: it starts sooner, and no shared library lies in the 64 TiB that the arena needs.
$(SOFT_GPU): $(call objects,firmware/cpu) $(UTIL)
	$(call link,-static -lseccomp -lm)

ALL += $(SOFT_GPU)
