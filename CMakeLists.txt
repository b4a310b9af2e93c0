cmake_minimum_required(VERSION 3.22)
project(lamina VERSION 0.1.0 LANGUAGES C CXX)

option(LAMINA_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LAMINA_INSTALL "Give the install rules" ${PROJECT_IS_TOP_LEVEL})
option(LAMINA_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# Inside a project that names no build type, kernels would run many times too slowly.
add_compile_options("$<$<CONFIG:>:-O3;-DNDEBUG>")

# Designated initialisers leave members to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${LAMINA_WARNINGS_AS_ERRORS}>:-Werror>)

include(cmake/Layout.cmake)
include(cmake/LaminaPlugin.cmake)
add_subdirectory(core)
add_subdirectory(plugins)

# A program needs what the library loads too, even if it is the only target that is asked for.
get_property(lamina_plugins GLOBAL PROPERTY LAMINA_PLUGINS)
add_library(lamina_with_modules INTERFACE)
target_link_libraries(lamina_with_modules INTERFACE lamina)
add_dependencies(lamina_with_modules lamina_onnx ${lamina_plugins})
add_library(lamina::lamina ALIAS lamina_with_modules)

if(LAMINA_INSTALL)
  include(cmake/Install.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(bench)
  include(cmake/Package.cmake)
endif()

if(LAMINA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
