# SPDX-License-Identifier: MIT

TESTS += $(call test_programs,load,c)
$(O)/selftests/load/%: $(O)/obj/selftests/load/%.o $(HARNESS) $(LIBGPU)
	$(call link,$(TEST_LIBGPU))

# The stress test again, with a copy of the core that a sanitizer watches.
SANITIZED := $(patsubst $(O)/obj/%,%,$(call objects,libgpu/core libgpu/util)) selftests/load/stress.o

define sanitized_stress
TESTS += $(O)/selftests/load/stress-$(1)
$(O)/obj/$(1)/%.o: %.c
	$$(call step,CC) $(CC) $$(call cppflags,$$<) $(BASE_CFLAGS) -O1 -g -fsanitize=$(1) -MMD -MP \
		-c -o $$@ $$<
$(O)/obj/$(1)/libgpu/core/builtin.o: $(BUILTIN_CUBIN)
$(O)/obj/$(1)/libgpu/core/routines.o: $(ROUTINES_CUBIN)
$(O)/selftests/load/stress-$(1): $(addprefix $(O)/obj/$(1)/,$(SANITIZED)) $(HARNESS) $(LOADER) \
		$(BACKENDS)
	$$(call link,-fsanitize=$(1) $$(LOADER_LIBS) $$(BACKEND_LIBS) $$(DEMANGLER_LIBS))
endef
$(foreach sanitizer,address thread,$(eval $(call sanitized_stress,$(sanitizer))))
