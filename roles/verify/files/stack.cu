// `versions` prints what the loaded libraries say of themselves, and needs no GPU.
// The other tasks take the number of GPUs that the node has. `devices` describes them; `cuda`, `cudnn` and `nccl` each
// compute on all of them and compare the result with the CPU's; `cupti` traces a kernel.
// It has to compile with every CUDA from 7.5, cuDNN from 5 and NCCL from 1.
#include <cuda_runtime.h>
#ifdef WITH_CUDNN
#include <cudnn.h>
#endif
#ifdef WITH_NCCL
#include <nccl.h>
#endif
#ifdef WITH_CUPTI
#include <cupti.h>
#endif

#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

using Floats = std::vector<float>;
const int CANNOT_RUN = 77;

// Every one of these libraries reports success as zero.
#define CHECK(call, describe)                                        \
  do {                                                               \
    const auto status = (call);                                      \
    if (status != 0) fail(std::string(#call ": ") + describe(status)); \
  } while (0)
#define CUDA(call) CHECK(call, cudaGetErrorString)
#define CUDNN(call) CHECK(call, cudnnGetErrorString)
#define NCCL(call) CHECK(call, ncclGetErrorString)

[[noreturn]] void fail(const std::string& message) {
  std::fprintf(stderr, "error: %s\n", message.c_str());
  std::exit(1);
}

int count_gpus(int expected) {
  int count = 0;
  CUDA(cudaGetDeviceCount(&count));
  if (count < expected) fail("CUDA sees " + std::to_string(count) + " of " + std::to_string(expected) + " GPU(s)");
  return count;
}

void describe_devices(int gpus) {
  std::map<std::string, int> kinds;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    cudaDeviceProp found;
    CUDA(cudaGetDeviceProperties(&found, gpu));
    char kind[400];
    std::snprintf(kind, sizeof kind, "%s (compute capability %d.%d, %d multiprocessors, %zu MiB)", found.name,
                  found.major, found.minor, found.multiProcessorCount, found.totalGlobalMem >> 20);
    ++kinds[kind];
  }
  int driver = 0;
  CUDA(cudaDriverGetVersion(&driver));
  for (const auto& kind : kinds) std::printf("%d x %s, ", kind.second, kind.first.c_str());
  std::printf("with a driver for CUDA %d.%d\n", driver / 1000, driver % 1000 / 10);
}

// Small whole numbers, so that reduced precision changes no result.
Floats pattern(size_t size, int seed) {
  Floats values(size);
  for (size_t i = 0; i < size; ++i) values[i] = static_cast<int>((i * 7 + seed) % 11) - 5;
  return values;
}

float* upload(const Floats& values) {
  float* memory = nullptr;
  CUDA(cudaMalloc(&memory, values.size() * sizeof(float)));
  CUDA(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return memory;
}

void expect(const float* memory, const Floats& expected, int gpu) {
  Floats found(expected.size());
  CUDA(cudaDeviceSynchronize());
  CUDA(cudaMemcpy(found.data(), memory, found.size() * sizeof(float), cudaMemcpyDeviceToHost));
  for (size_t i = 0; i < found.size(); ++i) {
    if (!(std::fabs(found[i] - expected[i]) < 1e-2f)) {
      fail("GPU " + std::to_string(gpu) + " computed " + std::to_string(found[i]) + " for " + std::to_string(expected[i]));
    }
  }
}

__global__ void square(float* values, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) values[i] *= values[i];
}

void run_kernel(int gpus) {
  const int size = 1 << 16, threads = 256;
  const Floats input = pattern(size, 0);
  Floats squares = input;
  for (float& value : squares) value *= value;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    CUDA(cudaSetDevice(gpu));
    float* values = upload(input);
    square<<<size / threads, threads>>>(values, size);
    CUDA(cudaGetLastError());
    expect(values, squares, gpu);
  }
  std::printf("a kernel ran on %d GPU(s)\n", gpus);
}

#ifdef WITH_CUPTI
std::atomic<int> traced_kernels(0);

// Some drivers keep tracing to administrators, some GPUs do not have it, and CUPTI may be too old for the GPU or too
// new for the driver. None of that keeps the stack from computing.
void cupti(CUptiResult status) {
  if (status == CUPTI_SUCCESS) return;
  const char* name = "an unknown error";
  cuptiGetResultString(status, &name);
  const std::string said = std::string("CUPTI answers ") + name;
  int driver = 0;
  CUDA(cudaDriverGetVersion(&driver));
  const bool is_denied = said.find("PRIVILEGES") != said.npos || said.find("NOT_SUPPORTED") != said.npos;
  const bool is_too_new = status == CUPTI_ERROR_NOT_INITIALIZED && driver > 0 && driver < CUDART_VERSION;
  if (!is_denied && !is_too_new && status != CUPTI_ERROR_INVALID_DEVICE) fail(said);
  std::printf("%s\n", said.c_str());
  std::exit(CANNOT_RUN);
}

void CUPTIAPI give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = 1 << 20;
  *buffer = static_cast<uint8_t*>(std::calloc(*size, 1));
  *most_records = 0;
}

void CUPTIAPI read_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    traced_kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  }
  std::free(buffer);
}

void trace_kernel(int gpus) {
  cupti(cuptiActivityRegisterCallbacks(give_buffer, read_buffer));
  cupti(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  run_kernel(gpus);
  cupti(cuptiActivityFlushAll(0));
  if (traced_kernels < gpus) fail("CUPTI traced " + std::to_string(traced_kernels.load()) + " kernel(s) only");
  std::printf("CUPTI traced a kernel on %d GPU(s)\n", gpus);
}
#endif

#ifdef WITH_CUDNN
void run_convolution(int gpus) {
  const int side = 16, window = 3, out = side - window + 1;
  const Floats image = pattern(side * side, 1), weights = pattern(window * window, 2);
  Floats expected(out * out);
  for (int i = 0; i < out * out; ++i) {
    for (int k = 0; k < window * window; ++k) {
      expected[i] += image[(i / out + k / window) * side + i % out + k % window] * weights[k];
    }
  }
  cudnnTensorDescriptor_t input, output;
  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t convolution;
  CUDNN(cudnnCreateTensorDescriptor(&input));
  CUDNN(cudnnCreateTensorDescriptor(&output));
  CUDNN(cudnnCreateFilterDescriptor(&filter));
  CUDNN(cudnnCreateConvolutionDescriptor(&convolution));
  CUDNN(cudnnSetTensor4dDescriptor(input, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, side, side));
  CUDNN(cudnnSetTensor4dDescriptor(output, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, out, out));
  CUDNN(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, window, window));
#if CUDNN_MAJOR < 6
  CUDNN(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION));
#else
  CUDNN(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
#endif
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const float one = 1, zero = 0;
    const auto algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    cudnnHandle_t handle;
    size_t bytes = 0;
    CUDA(cudaSetDevice(gpu));
    CUDNN(cudnnCreate(&handle));
    CUDNN(cudnnGetConvolutionForwardWorkspaceSize(handle, input, filter, convolution, output, algorithm, &bytes));
    float* workspace = upload(Floats(bytes / sizeof(float) + 1));
    float* result = upload(Floats(expected.size()));
    CUDNN(cudnnConvolutionForward(handle, &one, input, upload(image), filter, upload(weights), convolution, algorithm,
                                  workspace, bytes, &zero, output, result));
    expect(result, expected, gpu);
    CUDNN(cudnnDestroy(handle));
  }
  std::printf("a convolution matched the CPU's on %d GPU(s)\n", gpus);
}
#endif

#ifdef WITH_NCCL
#if NCCL_MAJOR < 2
// NCCL 1 has no groups, as its calls never wait for each other.
ncclResult_t ncclGroupStart() { return ncclSuccess; }
ncclResult_t ncclGroupEnd() { return ncclSuccess; }
#endif

void run_all_reduce(int gpus) {
  const int size = 1 << 16;
  std::vector<ncclComm_t> ranks(gpus);
  std::vector<float*> buffers(gpus);
  Floats sums(size);
  NCCL(ncclCommInitAll(ranks.data(), gpus, nullptr));
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const Floats values = pattern(size, gpu);
    for (int i = 0; i < size; ++i) sums[i] += values[i];
    CUDA(cudaSetDevice(gpu));
    buffers[gpu] = upload(values);
  }
  NCCL(ncclGroupStart());
  for (int gpu = 0; gpu < gpus; ++gpu) {
    CUDA(cudaSetDevice(gpu));
    NCCL(ncclAllReduce(buffers[gpu], buffers[gpu], size, ncclFloat, ncclSum, ranks[gpu], nullptr));
  }
  NCCL(ncclGroupEnd());
  for (int gpu = 0; gpu < gpus; ++gpu) {
    CUDA(cudaSetDevice(gpu));
    expect(buffers[gpu], sums, gpu);
  }
  for (ncclComm_t rank : ranks) ncclCommDestroy(rank);
  std::printf("an all-reduce summed correctly over %d GPU(s)\n", gpus);
}
#endif

void print_versions() {
  // The runtime will not tell its version without a driver. It is linked statically, so the header's is the same.
  std::printf("CUDA %d.%d", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
#ifdef WITH_CUDNN
  const size_t cudnn = cudnnGetVersion(), cudnn_major = cudnn < 90000 ? 1000 : 10000;
  std::printf(", cuDNN %zu.%zu.%zu", cudnn / cudnn_major, cudnn % cudnn_major / 100, cudnn % 100);
#endif
#if defined(WITH_NCCL) && !defined(NCCL_VERSION_CODE)
  // Before 2.3 the library cannot be asked.
  std::printf(", NCCL %d.%d.%d", NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH);
#elif defined(WITH_NCCL)
  int nccl = 0;
  NCCL(ncclGetVersion(&nccl));
  const int nccl_major = nccl < 20000 ? 1000 : 10000;
  std::printf(", NCCL %d.%d.%d", nccl / nccl_major, nccl % nccl_major / 100, nccl % 100);
#endif
#ifdef WITH_CUPTI
  uint32_t api = 0;
  if (cuptiGetVersion(&api) != CUPTI_SUCCESS) fail("CUPTI does not tell its version");
  std::printf(", CUPTI API %u", api);
#endif
  std::printf("\n");
}

int main(int argc, char** argv) {
  const std::string what = argc > 1 ? argv[1] : "versions";
  const int expected = argc > 2 ? std::atoi(argv[2]) : 1;
  if (what == "versions") print_versions();
  else if (what == "devices") describe_devices(count_gpus(expected));
  else if (what == "cuda") run_kernel(count_gpus(expected));
#ifdef WITH_CUPTI
  // Tracing is turned on before CUDA starts.
  else if (what == "cupti") trace_kernel(expected);
#endif
#ifdef WITH_CUDNN
  else if (what == "cudnn") run_convolution(count_gpus(expected));
#endif
#ifdef WITH_NCCL
  else if (what == "nccl") run_all_reduce(count_gpus(expected));
#endif
  else fail("this build cannot check " + what);
}
