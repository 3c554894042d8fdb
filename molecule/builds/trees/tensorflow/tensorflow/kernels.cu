#include <cudnn_version.h>
#include <nccl.h>

__global__ void twice(float *values) { values[threadIdx.x] *= 2; }

extern "C" void launch(float *values, int count) { twice<<<1, count>>>(values); }
extern "C" int cudnn_major() { return CUDNN_MAJOR; }
extern "C" int nccl_major() { return NCCL_MAJOR; }
