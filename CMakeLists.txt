cmake_minimum_required(VERSION 3.18)
project(caffe_nets LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 14)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The CPU side of the losses, which the engine loads through ctypes.
add_library(caffe_nets_cpu MODULE cuda_layers/focal_loss/focal_loss.cpp cuda_layers/yolo_loss/yolo_loss.cpp)
set_target_properties(caffe_nets_cpu PROPERTIES PREFIX "" SUFFIX ".so" WINDOWS_EXPORT_ALL_SYMBOLS ON)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options(caffe_nets_cpu PRIVATE -Wall -Wextra -fno-math-errno)
endif()

# The CUDA side ships as source, and NVRTC compiles it for the user's card at first use.
install(TARGETS caffe_nets_cpu LIBRARY DESTINATION caffe_nets_kernels)
install(DIRECTORY cuda_layers/ DESTINATION caffe_nets_kernels FILES_MATCHING PATTERN "*.h" PATTERN "*.cu")
