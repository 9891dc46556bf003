# SPDX-License-Identifier: MIT

TESTS += $(O)/lib/heddle/heddle-mathbench

$(O)/lib/heddle/heddle-mathbench: $(call objects,tools/mathbench)
	$(call link,-lOpenCL -lm)
