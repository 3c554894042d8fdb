# A stand-in for MXNet's Makefile: the same switches, read in the same way.
config = $(firstword $(wildcard config.mk) make/config.mk)
include $(config)

USE_F16C ?= $(shell grep -q f16c /proc/cpuinfo && echo 1)
CUDA_ARCH ?= $(foreach each,50 60 70,-gencode arch=compute_$(each),code=sm_$(each))

CFLAGS = -O2 -fPIC $(ADD_CFLAGS)
LDFLAGS = $(ADD_LDFLAGS) $(if $(filter openblas,$(USE_BLAS)),-lopenblas,-lcblas)
OBJECTS = build/c_api.o 3rdparty/dmlc-core/libdmlc.a

ifeq ($(USE_F16C), 1)
  CFLAGS += -mf16c
endif
ifeq ($(USE_OPENCV), 1)
  CFLAGS += -DMXNET_USE_OPENCV=1 $(shell pkg-config --cflags opencv)
  LDFLAGS += $(shell pkg-config --libs opencv)
endif
ifeq ($(USE_CUDA), 1)
  CFLAGS += -DMXNET_USE_CUDA=1 -I$(USE_CUDA_PATH)/include
  LDFLAGS += -L$(USE_CUDA_PATH)/lib64 -lcudart -lcuda
  OBJECTS += build/scale_gpu.o
endif
ifeq ($(USE_CUDNN), 1)
  CFLAGS += -DMXNET_USE_CUDNN=1
  LDFLAGS += -lcudnn
endif
ifeq ($(USE_NCCL), 1)
  CFLAGS += -DMXNET_USE_NCCL=1
  LDFLAGS += -lnccl
endif

lib/libmxnet.so: $(OBJECTS)
	@mkdir -p $(@D)
	$(CXX) -shared -o $@ $^ $(LDFLAGS)

build/%.o: src/%.cc
	@mkdir -p $(@D)
	$(CXX) -c $(CFLAGS) -o $@ $<

build/%_gpu.o: src/%.cu
	@mkdir -p $(@D)
	$(NVCC) -c -ccbin $(CXX) $(CUDA_ARCH) -Xcompiler "$(CFLAGS)" -o $@ $<

3rdparty/dmlc-core/libdmlc.a:
	$(MAKE) -C $(@D) libdmlc.a config=$(CURDIR)/$(config)
