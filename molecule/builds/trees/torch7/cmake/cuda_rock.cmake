# How cutorch and cunn find the toolkit, and read their flags and architectures.
find_package(CUDA REQUIRED)
cuda_select_nvcc_arch_flags(architectures $ENV{TORCH_CUDA_ARCH_LIST})
list(APPEND CUDA_NVCC_FLAGS $ENV{TORCH_NVCC_FLAGS} ${architectures})
set(CUDA_USE_STATIC_CUDA_RUNTIME OFF)
