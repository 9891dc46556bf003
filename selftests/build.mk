# SPDX-License-Identifier: MIT
# Every executable in $(O)/selftests/GROUP is a test that prints TAP; run.sh says how each
# group is run. What tests read goes in $(O)/selftests/data.

HARNESS := $(O)/obj/selftests/harness.o

# $(call test_programs,GROUP,SUFFIX)
test_programs = $(patsubst %.$(2),$(O)/%,$(wildcard selftests/$(1)/*.$(2)))
# For a program in a group's folder.
TEST_LIBGPU = -L$(O)/lib -lgpu -Xlinker -rpath='$$ORIGIN/../../lib'

$(O)/selftests/%: selftests/%.sh | $(O)/selftests/tap.sh
	$(call step,COPY) install -m 755 $< $@
$(O)/selftests/tap.sh: selftests/tap.sh
	$(call step,COPY) cp $< $@

# Unit tests reach inside the archives. API tests see only <gpu/gpu.h>.
TESTS += $(call test_programs,unit,c) $(call test_programs,api,c)
$(O)/selftests/unit/%: $(O)/obj/selftests/unit/%.o $(HARNESS) $(LOADER) $(BACKENDS) $(UTIL)
	$(call link,$(LOADER_LIBS) $(BACKEND_LIBS) $(DEMANGLER_LIBS) -lm)
$(O)/selftests/api/%: $(O)/obj/selftests/api/%.o $(HARNESS) $(UTIL) $(LIBGPU)
	$(call link,$(TEST_LIBGPU) -lm)

# A kernel file in selftests/data is built in each form that a module can take.
TESTS += $(foreach form,fatbin cubin ptx,$(addsuffix .$(form),$(call test_programs,data,cu)))
$(O)/selftests/data/%.fatbin: selftests/data/%.cu
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -fatbin -o $@ $<
$(O)/selftests/data/%.cubin: selftests/data/%.cu
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -cubin -o $@ $<
$(O)/selftests/data/%.ptx: selftests/data/%.cu
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -ptx -o $@ $<
