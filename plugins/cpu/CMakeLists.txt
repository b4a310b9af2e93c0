find_package(hwy QUIET)
find_package(OpenMP QUIET COMPONENTS CXX)
# OpenBLAS's own CMake package names a library that does not exist on Debian 13.
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS QUIET IMPORTED_TARGET openblas)
foreach(dependency hwy OpenMP OpenBLAS)
  if(NOT ${dependency}_FOUND)
    message(STATUS "Leaving out the cpu plugin: ${dependency} was not found")
    return()
  endif()
endforeach()

lamina_add_plugin(cpu
  conv/bands.cpp
  conv/convolution.cpp
  conv/direct.cpp
  conv/direct_weight_grad.cpp
  conv/filters.cpp
  conv/problem.cpp
  conv/stencil.cpp
  conv/tiling.cpp
  conv/winograd.cpp
  conv/winograd_filters.cpp
  copy.cpp
  device.cpp
  gather.cpp
  maps/map_kernel.cpp
  maps/ports.cpp
  maps/strip_code.cpp
  maps/strip_loops.cpp
  maps/strip_map.cpp
  maps/strip_plan.cpp
  maps/totals.cpp
  matmul.cpp
  plugin.cpp
  simd/simd.cpp
  walk.cpp
  window.cpp)
target_include_directories(lamina_cpu PRIVATE .)
target_link_libraries(lamina_cpu PRIVATE hwy::hwy OpenMP::OpenMP_CXX PkgConfig::OpenBLAS)

# On Arm there is only NEON: SVE's vectors have no size when they are compiled, and the kernels keep theirs in arrays.
# Highway's NEON code asks for +crypto, and g++ inlines it into the standard library's only if that has it too.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set_source_files_properties(simd/simd.cpp PROPERTIES
    COMPILE_DEFINITIONS HWY_COMPILE_ONLY_STATIC COMPILE_OPTIONS -march=armv8-a+crypto)
endif()
