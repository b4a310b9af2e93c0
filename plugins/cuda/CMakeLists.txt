# Only headers are needed: every NVIDIA library is loaded on demand.
foreach(header cuda nvrtc cublas_v2 cudnn)
  find_path(LAMINA_${header}_INCLUDE ${header}.h
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH /usr/local/cuda /opt/cuda
    PATH_SUFFIXES include)
  if(NOT LAMINA_${header}_INCLUDE AND NOT header STREQUAL cudnn)
    message(STATUS "Leaving out the cuda plugin: the CUDA toolkit's ${header}.h was not found")
    return()
  endif()
endforeach()

# The part that works with no driver, which the tests also link.
add_library(lamina_cuda_compiler STATIC compiler.cpp)
set_target_properties(lamina_cuda_compiler PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(lamina_cuda_compiler PUBLIC .)
target_include_directories(lamina_cuda_compiler SYSTEM PUBLIC
  ${LAMINA_cuda_INCLUDE} ${LAMINA_nvrtc_INCLUDE} ${LAMINA_cublas_v2_INCLUDE})
target_link_libraries(lamina_cuda_compiler PUBLIC lamina_gpu_kernels lamina_on_demand)

find_package(Threads REQUIRED)
lamina_add_plugin(cuda
  branches.cpp context.cpp device.cpp driver.cpp matmul.cpp module.cpp plugin.cpp transfers.cpp)
target_link_libraries(lamina_cuda PRIVATE lamina_cuda_compiler Threads::Threads)

if(LAMINA_cudnn_INCLUDE)
  target_sources(lamina_cuda PRIVATE
    cudnn/api.cpp cudnn/convolution.cpp cudnn/engines.cpp cudnn/operations.cpp cudnn/problem.cpp)
  target_include_directories(lamina_cuda SYSTEM PRIVATE ${LAMINA_cudnn_INCLUDE})
  target_compile_definitions(lamina_cuda PRIVATE LAMINA_HAS_CUDNN)
else()
  message(STATUS "The cuda plugin will not use cuDNN: cudnn.h was not found")
endif()
