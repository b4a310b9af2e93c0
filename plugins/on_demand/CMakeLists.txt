find_package(fmt REQUIRED)

# For plugins whose libraries a run must not pay for, or even have, unless it uses them.
add_library(lamina_on_demand INTERFACE)
target_include_directories(lamina_on_demand INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(lamina_on_demand INTERFACE lamina fmt::fmt ${CMAKE_DL_LIBS})
