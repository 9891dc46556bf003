# SPDX-License-Identifier: MIT
# The module's tests run in a guest: on Linux 6.12 as part of `make test`, and by
#
#   make test-kernel-newest   on Debian's newest kernel
#   make test-kernel-debug    on a kernel with KASAN, lockdep, kmemleak and failing allocations

KSELFTEST := $(KERNEL_TOOLS)/tools/testing/selftests
KMOD_TESTS := $(patsubst selftests/%.c,$(O)/selftests/data/%,$(wildcard selftests/kmod/*.c))
DEBUG_KERNEL_PACKAGES := bc bison flex libelf-dev

CPPFLAGS_selftests/kmod := -isystem $(KSELFTEST)
# The kernel's harness is not written for these warnings. Tests override a field of a good argument.
$(call objects,selftests/kmod): BASE_CFLAGS += -Wno-sign-compare -Wno-unused-parameter \
	-Wno-missing-prototypes -Wno-override-init
$(call objects,selftests/kmod): $(KERNEL_TOOLS)/scripts/checkpatch.pl

$(KMOD_TESTS): $(O)/selftests/data/%: $(O)/obj/selftests/%.o $(call objects,selftests/kmod/lib) \
		$(UTIL) $(LIBGPU)
	$(call link,-L$(O)/lib -lgpu -Xlinker -rpath='$$ORIGIN/../../../lib')

$(O)/selftests/kmod/guest: $(KMOD_TESTS) $(O)/kmod/stable.ok
	$(call step,GEN) printf '#!/bin/sh\nexec "%s" "$$HEDDLE_BUILD" stable\n' \
		'$(CURDIR)/selftests/kmod/guest.sh' >$@ && chmod +x $@

TESTS += $(O)/selftests/kmod/guest

test-kernel-newest test-kernel-debug: test-kernel-%:
	$(Q)$(SETUP) $(PACKAGES) $(TEST_PACKAGES) $(if $(filter debug,$*),$(DEBUG_KERNEL_PACKAGES))
	$(Q)$(MAKE) --no-print-directory -j$(JOBS) all $(KMOD_TESTS)
	$(Q)selftests/kmod/guest.sh $(O) $*

.PHONY: test-kernel-newest test-kernel-debug
