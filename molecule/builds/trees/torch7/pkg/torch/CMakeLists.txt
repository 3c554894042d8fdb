cmake_minimum_required(VERSION 3.13)
project(torch C)

add_library(TH SHARED TH.c)
target_link_libraries(TH openblas)
install(TARGETS TH DESTINATION ${TORCH}/lib)
install(FILES init.lua DESTINATION lua/torch)
