# MXNet's defaults, as far as this stand-in has a use for them.
export CC = gcc
export CXX = g++
export NVCC = nvcc

ADD_LDFLAGS =
ADD_CFLAGS =

USE_CUDA = 0
USE_CUDA_PATH = NONE
USE_CUDNN = 0
USE_NCCL = 0
USE_OPENCV = 1
USE_BLAS = atlas
