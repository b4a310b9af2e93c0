# Where files lie, from the prefix. The build tree has the same layout, so that one rule finds them in both.

include(GNUInstallDirs)
file(RELATIVE_PATH lamina_program_dir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH lamina_library_dir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lamina_data_dir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_DATADIR}/lamina)
file(RELATIVE_PATH lamina_program_to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lamina_library_to_data ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_DATADIR}/lamina)
set(lamina_module_dir ${lamina_library_dir}/lamina)
set(lamina_plugin_dir ${lamina_module_dir}/plugins)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${lamina_program_dir})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${lamina_library_dir})

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${lamina_module_dir} ${PROJECT_BINARY_DIR}/${lamina_data_dir})
file(RELATIVE_PATH lamina_built_plugins ${PROJECT_BINARY_DIR}/${lamina_module_dir} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/plugins)
file(CREATE_LINK ${lamina_built_plugins} ${PROJECT_BINARY_DIR}/${lamina_plugin_dir} SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/${lamina_data_dir}/configs SYMBOLIC)
