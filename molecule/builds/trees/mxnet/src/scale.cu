__global__ void scale(float *values, int count, float factor) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= factor;
}

cudaError_t scale_on_gpu(float *values, int count, float factor, int device) {
  float *copy;
  cudaError_t status = cudaSetDevice(device);
  if (status || (status = cudaMalloc(&copy, count * sizeof(float)))) return status;
  cudaMemcpy(copy, values, count * sizeof(float), cudaMemcpyHostToDevice);
  scale<<<(count + 255) / 256, 256>>>(copy, count, factor);
  cudaMemcpy(values, copy, count * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(copy);
  return cudaGetLastError();
}
