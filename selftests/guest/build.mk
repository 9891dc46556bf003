# SPDX-License-Identifier: MIT

TESTS += $(call test_programs,guest,sh)
$(call test_programs,guest,sh): | $(O)/kmod/stable.ok
