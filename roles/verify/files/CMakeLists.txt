cmake_minimum_required(VERSION 3.18)
project(gpuready LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_executable(stack stack.cu)
target_compile_features(stack PRIVATE cuda_std_11)

add_executable(toolkit toolkit.cpp)
target_link_libraries(toolkit PRIVATE CUDA::cudart CUDA::cublas)
target_compile_definitions(toolkit PRIVATE FOUND="CUDAToolkit ${CUDAToolkit_VERSION} in ${CUDAToolkit_BIN_DIR}")
