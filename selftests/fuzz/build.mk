# SPDX-License-Identifier: MIT
# libFuzzer's targets, with copies of the code under test that the sanitizers watch.
#
#   make fuzz [FUZZ='ptx cubin'] [FUZZ_SECONDS=600]   run each in turn; see long.sh

TEST_PACKAGES += clang-22 libclang-rt-22-dev

FUZZ_CC ?= clang-22
FUZZ ?= $(basename $(notdir $(wildcard selftests/fuzz/targets/*.c)))
FUZZ_SECONDS ?= 600
FUZZER := $(O)/selftests/data/fuzz
FUZZERS := $(addprefix $(FUZZER)-,$(FUZZ))
FUZZ_CFLAGS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all \
	-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
# Addresses are not guidance: they change from run to run.
FUZZ_COVERAGE := -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth,indirect-calls

# $(call fuzzed,OBJECTS): the watched copies of these.
fuzzed = $(patsubst $(O)/obj/%,$(O)/obj/fuzzed/%,$(1))
$(O)/obj/fuzzed/%.o: %.c
	$(call step,CC) $(FUZZ_CC) $(call cppflags,$<) $(BASE_CFLAGS) -w $(FUZZ_CFLAGS) \
		$(FUZZ_COVERAGE) -MMD -MP -c -o $@ $<
$(O)/obj/fuzzed/libutil.a: $(call fuzzed,$(call objects,libgpu/util))
$(O)/obj/fuzzed/libloader.a: $(call fuzzed,$(call objects,libgpu/loader))
$(O)/obj/fuzzed/libcpu.a: $(call fuzzed,$(call objects,firmware/cpu))
$(O)/obj/fuzzed/libserver.a: $(call fuzzed,$(call objects,firmware/server))
# All of the harness but its main(), and its way to fail.
$(O)/obj/fuzzed/harness.o: $(HARNESS)
	$(call step,COPY) objcopy --localize-symbol=main --weaken-symbol=test_fail $< $@

$(FUZZERS): $(FUZZER)-%: $(O)/obj/fuzzed/selftests/fuzz/targets/%.o \
		$(call fuzzed,$(call objects,selftests/fuzz) $(UTIL)) $(O)/obj/fuzzed/harness.o
	$(call step,LD) $(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer -o $@ $(filter %.o,$^) \
		-Wl,--start-group $(filter %.a,$^) -Wl,--end-group $(FUZZ_LIBS) $(UTIL_LIBS)

$(FUZZER)-fatbin $(FUZZER)-cubin: FUZZ_LIBS = $(LOADER_LIBS)
$(FUZZER)-fatbin $(FUZZER)-cubin: $(call objects,selftests/loader/fake) $(call fuzzed,$(LOADER))
$(FUZZER)-fatbin: | $(foreach name,caller exact machine many pair size speed, \
	$(O)/selftests/data/loader/$(name).fatbin)
$(FUZZER)-cubin: | $(foreach name,cuda_module loader/features loader/linked loader/small, \
	$(O)/selftests/data/$(name).cubin)

$(O)/obj/selftests/fuzz/targets/ptx.o $(O)/obj/fuzzed/selftests/fuzz/targets/ptx.o \
	$(O)/lint/selftests/fuzz/targets/ptx.ok: CPPFLAGS += -isystem $(LLVM_PREFIX)/include
$(FUZZER)-ptx: FUZZ_LIBS = $(PTX_COMPILER_LIBS)
$(FUZZER)-ptx: $(call fuzzed,$(call objects,$(PTX_FOLDERS)) $(O)/obj/firmware/cpu/compiler/report.o) \
	$(PTX_RUNTIME) | $(FUZZER)/kernels
$(FUZZER)/kernels: $(addprefix $(O)/selftests/data/,api.ptx cpu_kernels.ptx loader/features.ptx)
	$(call step,GEN) rm -rf $@ && mkdir $@ && for file in $^; do \
		awk -v prefix=$@/$${file##*/}. -f selftests/fuzz/split.awk $$file; done

$(FUZZER)-pushbuffer: FUZZ_LIBS = -Wl,--wrap=scheduler_add_locked,--wrap=variant_build,--wrap=kernel_run
$(FUZZER)-pushbuffer: $(O)/obj/fuzzed/libcpu.a $(call objects,firmware/cpu/check) $(PTX_RUNTIME)

$(FUZZER)-decode: FUZZ_LIBS = $(DEMANGLER_LIBS)
$(FUZZER)-decode: $(call fuzzed,$(O)/obj/tools/heddle/decode.o) $(O)/obj/tools/heddle/common.o

# The device thread's loops turn as often as it is scheduled, which must not count as coverage.
$(call fuzzed,$(addprefix $(O)/obj/firmware/server/,device.o mailbox.o)): FUZZ_COVERAGE :=
$(FUZZER)-vfio_user: FUZZ_LIBS = -Wl,--wrap=device_request $(BACKEND_LIBS)
$(FUZZER)-vfio_user: $(O)/obj/fuzzed/libserver.a $(BACKENDS) | $(SOFT_GPU)

TESTS += $(O)/selftests/fuzz/short
$(O)/selftests/fuzz/short: selftests/fuzz/short.sh $(wildcard selftests/fuzz/found/*/*) \
		| $(FUZZERS) $(O)/selftests/tap.sh
	$(call step,COPY) rm -rf $(FUZZER)/found && mkdir -p $(FUZZER) && cp -r $(<D)/found $(FUZZER) && \
		install -m 755 $< $@

fuzz:
	$(Q)$(SETUP) $(PACKAGES) $(TEST_PACKAGES)
	$(Q)$(MAKE) --no-print-directory -j$(JOBS) $(FUZZERS)
	$(Q)selftests/fuzz/long.sh $(O) $(FUZZ_SECONDS) $(FUZZ)
.PHONY: fuzz
