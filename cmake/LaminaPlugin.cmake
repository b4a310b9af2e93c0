# Installed with the CMake package, and so written for other projects too.

# lamina_set_runpath(TARGET [FOLDER...]) has TARGET look for libraries in the FOLDERs, and where it found those
# from outside the project. CMake would otherwise pad the RUNPATH of a target that has an install rule with empty
# entries, which stand for the working directory.
function(lamina_set_runpath target)
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  if(ARGN)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${ARGN})
  endif()
endfunction()

# lamina_add_plugin(NAME SOURCE...) builds the target lamina_NAME as plugins/lamina_NAME.so, beside the project's
# programs. It finds the project's own shared libraries in its folder.
function(lamina_add_plugin name)
  set(programs ${PROJECT_BINARY_DIR})
  if(CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    set(programs ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  endif()
  add_library(lamina_${name} MODULE ${ARGN})
  target_link_libraries(lamina_${name} PRIVATE lamina::plugin)
  target_link_options(lamina_${name} PRIVATE LINKER:--no-undefined)
  set_target_properties(lamina_${name} PROPERTIES
    PREFIX ""
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${programs}/plugins)
  lamina_set_runpath(lamina_${name} "$ORIGIN")
  set_property(GLOBAL APPEND PROPERTY LAMINA_PLUGINS lamina_${name})
endfunction()
