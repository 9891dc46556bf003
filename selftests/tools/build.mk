# SPDX-License-Identifier: MIT

TOOLS_DATA := $(O)/selftests/data/tools
TOOLKIT_LIBS = $(abspath $(CUDA_HOME))/lib64

TESTS += $(call test_programs,tools,sh) $(addprefix $(TOOLS_DATA)/,rpath runpath static-runtime \
	needs-libcublas.so.0 needs-libcudart.so.11.0 traced nvrtc)
TEST_PACKAGES += jq

$(TOOLS_DATA)/rpath: TAGS := --disable-new-dtags
$(TOOLS_DATA)/runpath: TAGS := --enable-new-dtags
$(TOOLS_DATA)/rpath $(TOOLS_DATA)/runpath: $(O)/obj/selftests/tools/programs/where.o
	$(call link,-L'$(TOOLKIT_LIBS)' -lcudart -Xlinker $(TAGS) -Xlinker -rpath='$(TOOLKIT_LIBS)')
$(TOOLS_DATA)/static-runtime: examples/empty.cu
	$(call step,NVCC) $(NVCC) -cudart static -Xlinker --strip-all -o $@ $<
# Only the library's name matters, so an empty one stands in while linking.
$(TOOLS_DATA)/needs-%:
	$(call step,CC) $(CC) -shared -Wl,-soname=$* -o $@.stub -xc /dev/null && \
		echo 'int main(void) { return 0; }' | \
		$(CC) -o $@ -Wl,--no-as-needed $@.stub -xc - && rm $@.stub
$(TOOLS_DATA)/libnvrtc.so: selftests/tools/programs/nvrtc.c
	$(call step,CC) $(CC) $(BASE_CFLAGS) -DLIBRARY=nvrtcCompileProgram -shared -o $@ $<
$(TOOLS_DATA)/libnvJitLink.so: selftests/tools/programs/nvrtc.c
	$(call step,CC) $(CC) $(BASE_CFLAGS) -DLIBRARY=__nvJitLinkCreate_13_0 -shared -o $@ $<
$(TOOLS_DATA)/nvrtc: $(O)/obj/selftests/tools/programs/nvrtc.o $(TOOLS_DATA)/libnvrtc.so \
	$(TOOLS_DATA)/libnvJitLink.so
	$(call link,-L$(@D) -lnvrtc -lnvJitLink -Xlinker -rpath='$$ORIGIN')
$(TOOLS_DATA)/traced: selftests/tools/programs/traced.cu examples/check.h
	$(call step,NVCC) $(NVCC) $(NVCCFLAGS) -o $@ $<
