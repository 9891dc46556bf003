# SPDX-License-Identifier: MIT
#
#   make           build into $(O)/bin and $(O)/lib
#   make demo      install what is missing, build, and run an example on the best device
#   make test      install what is missing, build, lint, and run every test this machine can
#   make install   copy the build to $(DESTDIR)$(PREFIX); `make uninstall` removes it
#   make deb       install what is missing, and build Debian packages into $(O)/deb
#
# WITHOUT_LLVM=1 leaves out the software GPU and OpenCL.
#
# Each folder's build.mk adds to:
#   ALL         what `make` builds, and `make install` installs, with what it links to
#   TESTS       what `make test` builds besides
#   PACKAGES    Debian packages that building needs; TEST_PACKAGES, those that only tests need
#   UNBUILT     patterns for the sources that this machine cannot build, and so cannot lint
#   CPPFLAGS_d  preprocessor flags for the sources directly in folder d

VERSION := 0.2.0
O ?= build
JOBS := $(shell nproc)
# The toolkit of the nvcc on the PATH if it will do, or else the one that `make setup` installs.
ifndef CUDA_HOME
CUDA_HOME := $(or $(shell tools/find_toolkit.sh),$(O)/cuda)
endif
NVCC := $(CUDA_HOME)/bin/nvcc
# libcudart.so.12 is built if this has CUDA 12.9's headers, which `make setup` installs.
CUDA12_HOME ?= $(O)/cuda12
LLVM_PREFIX ?= /usr/lib/llvm-19

ifneq ($(shell echo '__GNUC__ >= 16' | $(CC) -E -P - 2>/dev/null | { read -r test && echo $$(($$test)); }),1)
# sudo has a PATH of its own, and installing what is built needs no compiler.
ifneq ($(filter-out clean install uninstall,$(or $(MAKECMDGOALS),all)),)
$(error Heddle needs GCC 16 or later, which $(CC) is not: put one first on the PATH)
endif
endif

STANDARD := -std=gnu23
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wmissing-prototypes -Wstrict-prototypes -Wshadow -Wvla
BASE_CPPFLAGS := -D_GNU_SOURCE -I. -Ilibgpu/include
BASE_CFLAGS := $(STANDARD) -fPIC -fvisibility=hidden -fno-strict-aliasing -pthread $(WARNINGS)
BASE_LDFLAGS := -pthread -Wl,--as-needed -Wl,-z,defs -Wl,--build-id
NVCCFLAGS := -std=c++20 -O2 -cudart shared -arch=sm_90 -I.

# $(call objects,FOLDERS): an object for each C file directly in those folders.
objects = $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(addsuffix /*.c,$(1))))
# $(call cppflags,FILE)
cppflags = $(BASE_CPPFLAGS) $(CPPFLAGS_$(patsubst %/,%,$(dir $(1)))) $(CPPFLAGS)

ifndef V
Q := @
endif
# Recipes begin with $(call step,LABEL) and go on with the command.
step = $(Q)printf '  %-6s %s\n' '$(1)' '$@'; mkdir -p $(@D);
# $(call compile,PREPROCESSOR FLAGS)
compile = $(call step,CC) $(CC) $(1) $(BASE_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
# $(call link,FLAGS): link the objects and archives among the prerequisites.
link = $(call step,LD) $(CC) $(CFLAGS) $(BASE_LDFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(1) \
	$(UTIL_LIBS)

PACKAGES := binutils libc6-dev pkg-config
TEST_PACKAGES := clang-format-22 clang-tidy-22 shellcheck python3 black flake8 mypy

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

include libgpu/build.mk
PARTS := $(filter-out $(if $(WITHOUT_LLVM),libgpu/opencl firmware/cpu),$(patsubst %/build.mk,%, \
	$(wildcard libgpu/*/build.mk firmware/*/build.mk kmod/build.mk tools/*/build.mk \
	examples/build.mk)))
# ALL_d is what folder d adds to ALL, which decides the Debian package that it goes in.
define include_part
EARLIER := $$(ALL)
include $(1)/build.mk
ALL_$(1) := $$(filter-out $$(EARLIER),$$(ALL))
endef
$(foreach part,$(PARTS),$(eval $(call include_part,$(part))))
ifndef WITHOUT_LLVM
include selftests/build.mk
include $(wildcard selftests/*/build.mk)
else ifneq ($(filter test tests lint deb,$(MAKECMDGOALS)),)
$(error the tests, lint and the packages need LLVM)
endif

$(O)/obj/%.o: %.c
	$(call compile,$(call cppflags,$<))

-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)

all: $(ALL)
tests: $(ALL) $(TESTS)

SETUP := tools/setup.sh $(if $(filter $(O)/cuda,$(CUDA_HOME)),--toolkit $(CUDA_HOME)) \
	$(if $(filter $(O)/cuda12,$(CUDA12_HOME)),--headers-12 $(CUDA12_HOME))

setup:
	$(Q)$(SETUP) $(PACKAGES)

demo: setup
	$(Q)$(MAKE) --no-print-directory -j$(JOBS) all $(O)/examples/julia
	$(O)/bin/heddle run $(O)/examples/julia $(O)/julia.png

test:
	$(Q)$(SETUP) $(PACKAGES) $(TEST_PACKAGES)
	$(Q)$(MAKE) --no-print-directory -j$(JOBS) tests lint
	$(Q)selftests/run.sh $(O)

sources = $(patsubst ./%,%,$(shell find uapi kmod libgpu firmware tools selftests examples \
	-name '$(1)' 2>/dev/null))
C_FILES := $(call sources,*.c)
PYTHON_FILES := $(call sources,*.py)
FORMATTED := $(C_FILES) $(foreach type,h cpp cu cuh cl,$(call sources,*.$(type)))

# The module is kernel code: sparse and checkpatch lint it, in kmod/build.mk.
$(O)/lint/%.ok: %.c $(O)/obj/%.o .clang-tidy
	$(call step,TIDY) clang-tidy-22 --quiet $< -- $(STANDARD) $(call cppflags,$<) >$@.log 2>&1 \
		|| { cat $@.log; exit 1; }; mv $@.log $@

lint: $(patsubst %.c,$(O)/lint/%.ok,$(filter-out kmod/% $(UNBUILT),$(C_FILES)))
	$(Q)clang-format-22 --dry-run --Werror $(FORMATTED)
	$(Q)shellcheck -x .ci/run $(call sources,*.sh)
	$(Q)black --quiet --check --diff -l 100 $(PYTHON_FILES)
	$(Q)flake8 --max-line-length 100 $(PYTHON_FILES)
	$(Q)mypy --strict --no-error-summary --cache-dir $(O)/lint/mypy $(PYTHON_FILES)

format:
	$(Q)clang-format-22 -i $(FORMATTED)
	$(Q)black --quiet -l 100 $(PYTHON_FILES)

clean:
	$(Q)rm -rf $(O)

.PHONY: all tests setup demo test lint format clean
