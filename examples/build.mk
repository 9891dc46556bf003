# SPDX-License-Identifier: MIT
# Built as a user would build them: against NVIDIA's runtime, or by libgpu's pkg-config file.

PACKAGES += libpng-dev

EXAMPLES := $(addprefix $(O)/,$(basename $(wildcard examples/*.cu examples/*.c)) $(wildcard examples/*.py))

$(O)/examples/julia: EXAMPLE_LIBS := -lpng
$(O)/examples/%: examples/%.cu examples/check.h
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -Ilibgpu/include -Werror all-warnings -o $@ $< $(EXAMPLE_LIBS)
$(O)/examples/%: examples/%.c $(LIBGPU) $(LIBGPU_DEVELOPMENT)
	$(call step,CC) $(CC) $(WARNINGS) $(CFLAGS) -o $@ $< \
		$$(PKG_CONFIG_PATH=$(O)/lib/pkgconfig pkg-config --cflags --libs libgpu)

$(O)/examples/%.py: examples/%.py
	$(call step,COPY) cp $< $@

examples: $(EXAMPLES)
.PHONY: examples

TESTS += $(EXAMPLES)
