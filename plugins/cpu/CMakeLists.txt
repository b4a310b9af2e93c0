find_package(Threads REQUIRED)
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
  conv/convolution.cpp
  conv/filters.cpp
  conv/problem.cpp
  copy.cpp
  device.cpp
  gather.cpp
  matmul.cpp
  plugin.cpp
  precision.cpp
  thread_team.cpp
  walk.cpp
  window.cpp)
add_subdirectory(conv/chain)
add_subdirectory(conv/depthwise)
add_subdirectory(conv/direct)
add_subdirectory(conv/winograd)
add_subdirectory(maps)
add_subdirectory(simd)
target_include_directories(lamina_cpu PRIVATE .)
target_link_libraries(lamina_cpu PRIVATE hwy::hwy Threads::Threads OpenMP::OpenMP_CXX PkgConfig::OpenBLAS)
