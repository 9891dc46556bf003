# SPDX-License-Identifier: MIT

TESTS += $(O)/selftests/firmware/protocol
$(O)/selftests/firmware/protocol: $(call objects,selftests/firmware) $(HARNESS) $(UTIL)
	$(call link,)
