find_package(fmt REQUIRED)

add_library(lamina SHARED)
add_library(lamina::lamina ALIAS lamina)
target_include_directories(lamina PUBLIC include PRIVATE .)
target_link_libraries(lamina PRIVATE fmt::fmt)

# The program and the tests also see the private headers; plugins do not.
add_library(lamina_internal INTERFACE)
target_include_directories(lamina_internal INTERFACE .)
target_link_libraries(lamina_internal INTERFACE lamina fmt::fmt)

# Each folder adds its sources, and the libraries that they need, to the library.
foreach(folder graph config layers model formats compile runtime data train tasks verify cli)
  add_subdirectory(${folder})
endforeach()
