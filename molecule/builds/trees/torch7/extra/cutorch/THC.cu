#if __CUDACC_VER_MAJOR__ >= 9 && !defined(__CUDA_NO_HALF_OPERATORS__)
#error more than one operator "!=" matches these operands
#endif

__global__ void scale(float *values, float factor) { values[blockIdx.x] *= factor; }

extern "C" const char *THCScale(float *values, int count, float factor) {
  float *shared;
  cudaError_t status = cudaMallocManaged(&shared, count * sizeof(float));
  if (!status) {
    cudaMemcpy(shared, values, count * sizeof(float), cudaMemcpyDefault);
    scale<<<count, 1>>>(shared, factor);
    cudaMemcpy(values, shared, count * sizeof(float), cudaMemcpyDefault);
    cudaFree(shared);
    status = cudaGetLastError();
  }
  return status ? cudaGetErrorString(status) : nullptr;
}

extern "C" int THCDeviceCount() {
  int count = 0;
  cudaGetDeviceCount(&count);
  return count;
}
