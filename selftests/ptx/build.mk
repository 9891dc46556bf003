# SPDX-License-Identifier: MIT

TESTS += $(O)/selftests/ptx/conformance $(O)/selftests/data/h100.txt

$(O)/selftests/ptx/conformance: $(call objects,selftests/ptx) $(HARNESS) $(LIBGPU)
	$(call link,$(TEST_LIBGPU) -lm)
$(O)/selftests/data/h100.txt: selftests/ptx/h100.txt
	$(call step,CP) cp $< $@
