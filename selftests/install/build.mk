# SPDX-License-Identifier: MIT

TEST_PACKAGES += groff-base $(DEB_PACKAGES)
TESTS += $(call test_programs,install,sh)

$(O)/selftests/install/%: selftests/install/%.sh | $(O)/selftests/tap.sh
	$(call step,COPY) install -m 755 $< $@
