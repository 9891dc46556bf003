# SPDX-License-Identifier: MIT
# The module is not part of `make`, since it needs a kernel's headers.
#
#   make module [KERNEL=stable|newest|FOLDER]   build it, getting Debian's kernel if need be

KERNEL ?= stable
# Debian's kernel names the compiler that built it, and `heddle vm` builds the module.
PACKAGES += gcc-12
TEST_PACKAGES += sparse perl xz-utils

MODULE_SOURCES := Kbuild kmod/build.sh $(wildcard kmod/*.[ch] uapi/heddle_*.h)
# Parts of the kernel's source that are GPL, and so are fetched rather than kept here.
KERNEL_TOOLS := $(O)/kmod/tools

module:
	$(Q)kmod/build.sh '$(KERNEL)' $(O)

$(KERNEL_TOOLS)/scripts/checkpatch.pl:
	$(call step,FETCH) tools=$$(selftests/kmod/linux.sh tools) && cp -rT "$$tools" $(KERNEL_TOOLS)

# The module that the tests load. Building it runs sparse, whose warnings are errors.
$(O)/kmod/stable.ok: $(MODULE_SOURCES)
	$(Q)kmod/build.sh stable $(O) C=2 CF=-Wsparse-error && touch $@

$(O)/kmod/checkpatch.ok: $(MODULE_SOURCES) kmod/Kconfig $(KERNEL_TOOLS)/scripts/checkpatch.pl
	$(call step,CHECK) $(KERNEL_TOOLS)/scripts/checkpatch.pl --quiet --no-tree --strict \
		--show-types --file kmod/Kconfig $(filter-out %.sh %/heddle_code.h,$(MODULE_SOURCES)) \
		&& touch $@

lint: $(O)/kmod/stable.ok $(O)/kmod/checkpatch.ok

.PHONY: module
