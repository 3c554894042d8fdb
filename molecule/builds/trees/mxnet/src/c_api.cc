#include <cblas.h>
#include <cstdio>
#if MXNET_USE_CUDA
#include <cuda_runtime_api.h>
cudaError_t scale_on_gpu(float *values, int count, float factor, int device);
#endif
#if MXNET_USE_CUDNN
#include <cudnn.h>
#endif
#if MXNET_USE_NCCL
#include <nccl.h>
#endif
#if MXNET_USE_OPENCV
#include <opencv2/core.hpp>
#endif

int fail(const char *message);

// A device below 0 is the CPU.
extern "C" int MXScale(float *values, int count, float factor, int device) {
  if (device < 0) {
    cblas_sscal(count, factor, values, 1);
    return 0;
  }
#if MXNET_USE_CUDA
  cudaError_t status = scale_on_gpu(values, count, factor, device);
  return status ? fail(cudaGetErrorString(status)) : 0;
#else
  return fail("GPU is not enabled");
#endif
}

extern "C" int MXGetGPUCount(int *count) {
  *count = 0;
#if MXNET_USE_CUDA
  cudaGetDeviceCount(count);
#endif
  return 0;
}

// A line for each thing that was compiled in, with the version that its library gives.
extern "C" void MXPrintFeatures() {
  int version;
#if MXNET_USE_CUDA
  cudaRuntimeGetVersion(&version);
  printf("CUDA %d\n", version);
#endif
#if MXNET_USE_CUDNN
  printf("CUDNN %zu\n", cudnnGetVersion());
#endif
#if MXNET_USE_NCCL
  ncclGetVersion(&version);
  printf("NCCL %d\n", version);
#endif
#if MXNET_USE_OPENCV
  printf("OPENCV %d\n", cv::getVersionMajor());
#endif
#ifdef __F16C__
  printf("F16C 1\n");
#endif
}
