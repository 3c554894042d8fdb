// A stand-in for one of PyTorch's submodules.
inline __host__ __device__ float scale(float value, float factor) { return value * factor; }
