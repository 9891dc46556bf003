# SPDX-License-Identifier: MIT

PACKAGES += debian-archive-keyring

VM := $(O)/lib/heddle/heddle-vm
VM_FILES := $(O)/lib/heddle/vm
VM_SCRIPTS := $(patsubst tools/vm/%,$(VM_FILES)/%,$(wildcard tools/vm/*.sh))

$(VM): $(call objects,tools/vm) $(UTIL) | $(VM_SCRIPTS) $(VM_FILES)/init $(VM_FILES)/source
	$(call link,)
$(VM_FILES)/init: $(call objects,tools/vm/init) $(O)/obj/tools/vm/wire.o $(UTIL)
	$(call link,-static -s)
$(VM_FILES)/%.sh: tools/vm/%.sh
	$(call step,COPY) install -m 755 $< $@
# Where to build the module for a kernel that has none yet.
$(VM_FILES)/source:
	$(call step,LN) ln -sfnr . $@

ALL += $(VM) $(VM_SCRIPTS) $(VM_FILES)/init

$(VM_FILES)/speed: tools/vm/speed/speed.cu
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -o $@ $<

vm-speed: all module $(VM_FILES)/speed
	$(Q)tools/vm/speed/compare.sh $(O)
.PHONY: vm-speed
