# SPDX-License-Identifier: MIT

TESTS += $(call test_programs,limits,c)
$(O)/selftests/limits/%: $(O)/obj/selftests/limits/%.o $(HARNESS) $(LIBGPU)
	$(call link,$(TEST_LIBGPU) -lzstd)
$(O)/selftests/limits/hypervisor: $(O)/obj/firmware/server/dma.o \
	$(O)/obj/firmware/server/range.o $(UTIL)
