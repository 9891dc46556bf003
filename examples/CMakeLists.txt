# SPDX-License-Identifier: MIT
# Three of the examples, as a project of your own would build them against an installed Heddle.
cmake_minimum_required(VERSION 4.4)
set(CMAKE_CUDA_ARCHITECTURES 90)
project(examples C CUDA)
find_package(Heddle REQUIRED)
enable_testing()

add_executable(native native.c)
target_link_libraries(native Heddle::gpu)
add_test(NAME native COMMAND native)

# This one runs on NVIDIA's driver, and under `heddle run` on Heddle.
add_executable(vector_sum vector_sum.cu)
set_target_properties(vector_sum PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
add_test(NAME vector_sum COMMAND Heddle::heddle run $<TARGET_FILE:vector_sum>)

# This one always runs on Heddle.
add_executable(dot_product dot_product.cu)
set_target_properties(dot_product PROPERTIES CUDA_RUNTIME_LIBRARY None)
target_link_libraries(dot_product Heddle::cudart)
add_test(NAME dot_product COMMAND dot_product)
