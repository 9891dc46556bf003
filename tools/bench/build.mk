# SPDX-License-Identifier: MIT

BENCH := $(O)/lib/heddle/heddle-bench
BENCH_OBJ := $(O)/obj/tools/bench/cuda

$(BENCH): $(call objects,tools/bench) $(BACKENDS) $(UTIL)
	$(call link,$(BACKEND_LIBS))

CPPFLAGS_tools/bench/cuda := -isystem $(CUDA_HOME)/include
$(BENCH_OBJ)/kernels.o: BENCH_NVCCFLAGS := $(NVCCFLAGS)
$(BENCH_OBJ)/ptx.o: BENCH_NVCCFLAGS := $(subst sm_90,compute_90,$(NVCCFLAGS))
$(BENCH_OBJ)/%.o: tools/bench/cuda/%.cu tools/bench/cuda/kernels.h
	$(call step,NVCC) $(NVCC) $(BENCH_NVCCFLAGS) -c -o $@ $<
$(BENCH_OBJ)/%.fatbin: $(BENCH_OBJ)/%.o
	$(call step,COPY) objcopy -O binary -j .nv_fatbin $< $@
$(BENCH_OBJ)/driver.o: $(BENCH_OBJ)/kernels.fatbin $(BENCH_OBJ)/ptx.fatbin
$(BENCH_OBJ)/driver.o: BASE_CFLAGS += -Wa,-I$(BENCH_OBJ)

# Heddle's libraries only lend their names here. A RUNPATH comes after LD_LIBRARY_PATH, so the
# program finds NVIDIA's runtime unless it is told otherwise.
BENCH_LDFLAGS = $(LIBCUDART) $(LIBCUDA) -lstdc++ -lm -Wl,-rpath-link=$(O)/lib \
	-Wl,--enable-new-dtags,-rpath=$(abspath $(CUDA_HOME))/lib64:/usr/local/cuda/lib64
$(BENCH)-cuda: $(call objects,tools/bench/cuda) $(BENCH_OBJ)/kernels.o $(BENCH_OBJ)/ptx.o \
		$(LIBCUDART) $(LIBCUDA)
	$(call link,$(BENCH_LDFLAGS))

ALL += $(BENCH) $(BENCH)-cuda
