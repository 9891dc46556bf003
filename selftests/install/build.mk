# SPDX-License-Identifier: MIT

TEST_PACKAGES += groff-base $(DEB_PACKAGES)
TESTS += $(call test_programs,install,sh)
