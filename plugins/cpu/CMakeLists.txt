find_package(Threads REQUIRED)
find_package(hwy QUIET)
if(NOT hwy_FOUND)
  message(STATUS "Leaving out the cpu plugin: hwy was not found")
  return()
endif()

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
target_link_libraries(lamina_cpu PRIVATE hwy::hwy Threads::Threads)
