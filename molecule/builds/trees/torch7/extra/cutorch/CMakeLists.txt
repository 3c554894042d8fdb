cmake_minimum_required(VERSION 3.13)
project(cutorch C CXX)
include(../../cmake/cuda_rock.cmake)

cuda_add_library(THC SHARED THC.cu)
install(TARGETS THC DESTINATION ${TORCH}/lib)
install(FILES init.lua DESTINATION lua/cutorch)
