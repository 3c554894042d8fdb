cmake_minimum_required(VERSION 3.13)
project(cunn C CXX)
include(../../cmake/cuda_rock.cmake)

cuda_add_library(THCUNN MODULE THCUNN.cu)
install(TARGETS THCUNN DESTINATION lib)
install(FILES init.lua DESTINATION lua/cunn)
