find_package(fmt REQUIRED)

# Its name has no version, so that a plugin built for another one binds to the copy that is loaded, and is refused
# by it, in place of bringing a second copy along.
add_library(lamina SHARED)
target_include_directories(lamina PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE .)
target_compile_features(lamina PUBLIC cxx_std_20)
lamina_set_runpath(lamina)
target_link_libraries(lamina PRIVATE fmt::fmt)

add_library(lamina_plugin INTERFACE)
add_library(lamina::plugin ALIAS lamina_plugin)
target_link_libraries(lamina_plugin INTERFACE lamina)
# Unloading a library that has started OpenMP threads crashes at exit.
target_link_options(lamina_plugin INTERFACE LINKER:-z,nodelete)

# The program and the tests also see the private headers; plugins do not.
add_library(lamina_internal INTERFACE)
target_include_directories(lamina_internal INTERFACE .)
target_link_libraries(lamina_internal INTERFACE lamina fmt::fmt)

# Each folder adds its sources, and the libraries that they need, to the library.
foreach(folder graph config layers model formats compile runtime data train tasks verify embed cli)
  add_subdirectory(${folder})
endforeach()
