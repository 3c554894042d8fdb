__global__ void threshold(float *values) { values[blockIdx.x] = fmaxf(values[blockIdx.x], 0); }
