# SPDX-License-Identifier: MIT

TESTS += $(call test_programs,guest,sh)
$(O)/selftests/guest/%: selftests/guest/%.sh | $(O)/selftests/tap.sh $(O)/kmod/stable.ok
	$(call step,COPY) install -m 755 $< $@
