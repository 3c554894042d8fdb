#include "scale.h"

#ifdef USE_CUDNN
#include <cudnn.h>
#endif

__global__ void scale_all(float* values, float factor) { values[threadIdx.x] = scale(values[threadIdx.x], factor); }

extern "C" int twice(int value) { return scale(value, 2); }

extern "C" int cudnn_version() {
#ifdef USE_CUDNN
  return cudnnGetVersion();
#else
  return 0;
#endif
}
