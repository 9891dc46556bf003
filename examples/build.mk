# SPDX-License-Identifier: MIT
# Built as a user would build them: against NVIDIA's runtime, or by libgpu's pkg-config file.

PACKAGES += libpng-dev

EXAMPLES := $(addprefix $(O)/,$(basename $(wildcard examples/*.cu examples/*.c)))

$(O)/examples/julia: EXAMPLE_LIBS := -lpng
$(O)/examples/%: examples/%.cu examples/check.h
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -Werror all-warnings -o $@ $< $(EXAMPLE_LIBS)
$(O)/examples/%: examples/%.c $(LIBGPU) $(LIBGPU_DEVELOPMENT)
	$(call step,CC) $(CC) $(WARNINGS) $(CFLAGS) -o $@ $< \
		$$(PKG_CONFIG_PATH=$(O)/lib/pkgconfig pkg-config --cflags --libs libgpu)

examples: $(EXAMPLES)
.PHONY: examples

TESTS += $(EXAMPLES)
