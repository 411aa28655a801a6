# libcaffe_nets_layers.so. CAFFE_ROOT is an installed Caffe, its `distribute` folder, or a checkout that has been built.
get_filename_component(root "${CAFFE_ROOT}" ABSOLUTE BASE_DIR "${PROJECT_SOURCE_DIR}")
find_library(CAFFE_LIBRARY NAMES libcaffe.so libcaffe-d.so PATHS "${root}" PATH_SUFFIXES lib lib64 build/lib NO_DEFAULT_PATH NO_CACHE)
find_path(CAFFE_HEADERS caffe/layer.hpp PATHS "${root}/include" NO_DEFAULT_PATH NO_CACHE)
find_path(CAFFE_SCHEMA caffe/proto/caffe.pb.h PATHS "${root}" PATH_SUFFIXES include build/include build/src NO_DEFAULT_PATH NO_CACHE)
if(NOT (CAFFE_LIBRARY AND CAFFE_HEADERS AND CAFFE_SCHEMA))
  message(FATAL_ERROR "CAFFE_ROOT (${root}) needs libcaffe.so, caffe/layer.hpp and caffe/proto/caffe.pb.h: "
                      "give the folder that Caffe was installed into or built in, as a shared library.")
endif()

# make_net.py prints the command to run from this.
find_program(program caffe PATHS "${root}" PATH_SUFFIXES bin build/tools NO_DEFAULT_PATH NO_CACHE)
set(CAFFE_PROGRAM "${program}" CACHE INTERNAL "")

# The very libraries that this Caffe loads, since a second protobuf or glog in the process would clash.
execute_process(COMMAND ldd "${CAFFE_LIBRARY}" OUTPUT_VARIABLE loaded)
string(REGEX MATCHALL "=> /[^\n]*/lib(glog|protobuf|boost_system)\\.so[.0-9]*" dependencies "${loaded}")
list(TRANSFORM dependencies REPLACE "^=> " "")
set(dependency_headers ${dependencies})
list(TRANSFORM dependency_headers REPLACE "/[^/]*$" "/../include")

# Caffe's classes are laid out differently with and without CPU_ONLY.
if(NOT DEFINED CAFFE_GPU)
  file(STRINGS "${CAFFE_LIBRARY}" CAFFE_GPU REGEX "caffe_gpu_gemm" LIMIT_COUNT 1)
endif()

set(schema "${PROJECT_SOURCE_DIR}/caffe_nets/proto/caffe.proto")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${schema}")
file(READ "${schema}" SCHEMA)
configure_file(schema.h.in schema.h @ONLY)

add_library(caffe_nets_layers SHARED
  bridge_layer.cpp focal_loss_layer.cpp helper.cpp kernel_loss.cpp options.cpp yolo_loss_layer.cpp)
set_target_properties(caffe_nets_layers PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_include_directories(caffe_nets_layers PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(caffe_nets_layers SYSTEM PRIVATE "${CAFFE_HEADERS}" "${CAFFE_SCHEMA}" ${dependency_headers})
target_link_libraries(caffe_nets_layers PRIVATE cpu_losses "${CAFFE_LIBRARY}" ${dependencies} pthread)
if(CAFFE_GPU)
  if(NOT CMAKE_CUDA_COMPILER)
    message(FATAL_ERROR "This Caffe was built for GPUs, so the plug-in needs its nvcc: set CMAKE_CUDA_COMPILER.")
  endif()
  message(STATUS "Building the plug-in for a Caffe with GPU support")
  target_sources(caffe_nets_layers PRIVATE kernel_loss.cu)
  target_include_directories(caffe_nets_layers SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(caffe_nets_layers PRIVATE gpu_losses)
else()
  message(STATUS "Building the plug-in for a CPU-only Caffe")
  target_compile_definitions(caffe_nets_layers PRIVATE CPU_ONLY)
endif()
