# SPDX-License-Identifier: MIT

FIRMWARE := $(O)/bin/heddle-firmware

$(FIRMWARE): $(call objects,firmware/server) $(BACKENDS) $(UTIL)
	$(call link,$(BACKEND_LIBS))

ALL += $(FIRMWARE)
