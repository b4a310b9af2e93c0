# A project of its own: copy this folder, and build it against an installed Lamina.
cmake_minimum_required(VERSION 3.22)
project(example LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# A project that fetches Lamina has it already.
if(NOT TARGET lamina::plugin)
  find_package(lamina 0.1 REQUIRED)
endif()

lamina_add_plugin(example depthwise.cpp device.cpp layer.cpp plugin.cpp)
