# SPDX-License-Identifier: MIT
# An installed tree is $(ALL), laid out as it is in $(O). See docs/install.md.

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX:/=)),,$(PREFIX))/etc
DEB_FOLDER ?= $(O)/deb
DEB_WORK = $(DEB_FOLDER)/debhelper
DEB_PACKAGES := debhelper dh-dkms chrpath

# $(call shipped,FOLDER IN THE TREE,FILES HERE): one that ends in .in gets the version.
shipped = $(foreach file,$(2),$(eval $(call shipped_rule,$(O)/$(1)/$(file:.in=),$(file))))
define shipped_rule
ALL += $(1)
$(1): tools/install/$(2) $(if $(filter %.in,$(2)),Makefile)
	$$(call step,GEN) sed 's/@VERSION@/$(VERSION)/' $$< >$$@
endef
$(call shipped,lib/pkgconfig,libgpu.pc.in)
$(call shipped,lib/cmake/Heddle,HeddleConfig.cmake HeddleConfigVersion.cmake.in)
$(call shipped,lib/systemd/system,heddle-firmware@.service heddle-firmware@.socket)
$(call shipped,share/man/man1,heddle.1.in heddle-firmware.1.in)

install uninstall: export PREFIX := $(PREFIX)
install uninstall: export SYSCONFDIR := $(SYSCONFDIR)
install: all
	$(Q)tools/install/install.sh install $(VERSION) $(O) $(ALL)
uninstall:
	$(Q)tools/install/install.sh uninstall

# $(call made_by,FOLDER): what it adds to an installed tree.
made_by = $(patsubst $(O)/%,%,$(ALL_$(1)))

# debhelper works in a folder of its own, and leaves the packages beside that.
deb:
	$(Q)$(SETUP) $(PACKAGES) $(DEB_PACKAGES)
	$(Q)$(MAKE) --no-print-directory -j$(JOBS) all
	$(Q)rm -rf '$(DEB_WORK)' && mkdir -p '$(DEB_WORK)' && cp -r tools/install/debian '$(DEB_WORK)'
	$(Q)$(MAKE) -s install DESTDIR='$(DEB_WORK)/tree' PREFIX=/usr SYSCONFDIR=/etc >/dev/null
	$(Q)env -u MAKEFLAGS make -s -C '$(DEB_WORK)' -f debian/rules binary VERSION=$(VERSION) \
		CUDA='$(call made_by,libgpu/cuda)' OPENCL='$(call made_by,libgpu/opencl)' \
		CPU='$(call made_by,firmware/cpu)'
	$(Q)rm -rf '$(DEB_WORK)' && ls '$(DEB_FOLDER)'/*_$(VERSION)_*.deb

.PHONY: install uninstall deb
