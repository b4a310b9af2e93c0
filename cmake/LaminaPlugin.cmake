# lamina_add_plugin(NAME SOURCE...) builds the target lamina_NAME as bin/plugins/lamina_NAME.so.
function(lamina_add_plugin name)
  add_library(lamina_${name} MODULE ${ARGN})
  target_link_libraries(lamina_${name} PRIVATE lamina::lamina)
  set_property(GLOBAL APPEND PROPERTY LAMINA_PLUGINS lamina_${name})
  # Unloading a library that has started OpenMP threads crashes at exit.
  target_link_options(lamina_${name} PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
  set_target_properties(lamina_${name} PROPERTIES
    PREFIX ""
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/plugins)
endfunction()
