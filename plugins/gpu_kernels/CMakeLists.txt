find_package(fmt REQUIRED)

file(GLOB texts CONFIGURE_DEPENDS text/*.kernel text/*.prelude)
add_custom_command(OUTPUT text.cpp DEPENDS ${texts} text/embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DFILES=${texts}" -DOUTPUT=text.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/text/embed.cmake)

add_library(lamina_gpu_kernels STATIC
  text.cpp
  kernels/convolution.cpp
  kernels/copy.cpp
  kernels/depthwise.cpp
  kernels/fusion.cpp
  kernels/gather.cpp
  kernels/gpu_kernel.cpp
  kernels/implicit_gemm.cpp
  kernels/kernels.cpp
  kernels/limits.cpp
  kernels/map.cpp
  kernels/matmul.cpp
  kernels/pipeline.cpp
  kernels/product.cpp
  kernels/space.cpp
  kernels/stencil.cpp
  kernels/sweep.cpp
  kernels/tiles.cpp
  kernels/window.cpp
  kernels/winograd.cpp
  source/dialects.cpp
  source/ports.cpp
  source/printer.cpp
  source/source.cpp
  source/tensor.cpp)
set_target_properties(lamina_gpu_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(lamina_gpu_kernels PUBLIC .)
target_link_libraries(lamina_gpu_kernels PUBLIC lamina fmt::fmt)

add_subdirectory(runtime)
