# SPDX-License-Identifier: MIT

PACKAGES += ocl-icd-opencl-dev

BENCH := $(O)/lib/heddle/heddle-bench
BENCH_OBJ := $(O)/obj/tools/bench/interfaces
BENCH_WORKLOADS := $(addprefix $(BENCH)-,runtime driver native opencl)

$(BENCH): $(call objects,tools/bench) $(BACKENDS) $(UTIL)
	$(call link,$(BACKEND_LIBS))

CPPFLAGS_tools/bench/interfaces := -isystem $(CUDA_HOME)/include
$(BENCH_OBJ)/kernels.o: BENCH_NVCCFLAGS := $(NVCCFLAGS)
$(BENCH_OBJ)/ptx.o: BENCH_NVCCFLAGS := $(subst sm_90,compute_90,$(NVCCFLAGS))
$(BENCH_OBJ)/%.o: tools/bench/interfaces/%.cu tools/bench/interfaces/kernels.h
	$(call step,NVCC) $(NVCC) $(BENCH_NVCCFLAGS) -c -o $@ $<
$(BENCH_OBJ)/%.fatbin: $(BENCH_OBJ)/%.o
	$(call step,COPY) objcopy -O binary -j .nv_fatbin $< $@
$(BENCH_OBJ)/images.o: $(BENCH_OBJ)/kernels.fatbin $(BENCH_OBJ)/ptx.fatbin \
	tools/bench/interfaces/kernels.cl
$(BENCH_OBJ)/images.o: private BASE_CFLAGS += -Wa,-I$(BENCH_OBJ)

# Heddle's CUDA libraries only lend their names here. A RUNPATH comes after LD_LIBRARY_PATH, so a
# program finds NVIDIA's runtime unless it is told otherwise.
BENCH_TOOLKIT = $(if $(filter $(O)/cuda,$(CUDA_HOME)),$$ORIGIN/../../cuda,$(abspath $(CUDA_HOME)))
BENCH_LIBS_runtime = $(LIBCUDART) -lstdc++ \
	-Wl,--enable-new-dtags,-rpath='$(BENCH_TOOLKIT)/lib64:/usr/local/cuda/lib64'
BENCH_LIBS_driver = $(LIBCUDA)
BENCH_LIBS_native = -L$(O)/lib -lgpu -Wl,-rpath='$$ORIGIN/..'
BENCH_LIBS_opencl = -lOpenCL
$(BENCH)-runtime: $(BENCH_OBJ)/kernels.o $(BENCH_OBJ)/ptx.o $(LIBCUDART)
$(BENCH)-driver: $(BENCH_OBJ)/driver_arrays.o
$(BENCH_WORKLOADS): $(BENCH)-%: $(call objects,tools/bench/workload) $(BENCH_OBJ)/%.o \
		$(BENCH_OBJ)/%_calls.o $(BENCH_OBJ)/images.o $(LIBCUDA)
	$(call link,$(BENCH_LIBS_$*) -lm -Xlinker -rpath-link=$(O)/lib:$(O)/lib/heddle)

ALL += $(BENCH) $(BENCH_WORKLOADS)
