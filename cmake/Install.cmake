include(CMakePackageConfigHelpers)

set(package_dir ${lamina_library_dir}/cmake/lamina)
set(doc_dir ${CMAKE_INSTALL_DATAROOTDIR}/doc/lamina)

set_target_properties(lamina_program PROPERTIES EXPORT_NAME program)
set_target_properties(lamina_plugin PROPERTIES EXPORT_NAME plugin)
install(TARGETS lamina lamina_plugin lamina_program EXPORT lamina
  RUNTIME DESTINATION ${lamina_program_dir}
  LIBRARY DESTINATION ${lamina_library_dir}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS lamina_onnx DESTINATION ${lamina_module_dir})
install(TARGETS ${lamina_plugins} DESTINATION ${lamina_plugin_dir})

install(DIRECTORY core/include/lamina TYPE INCLUDE)
install(DIRECTORY configs DESTINATION ${lamina_data_dir})
install(DIRECTORY plugins/example DESTINATION ${lamina_data_dir} REGEX "/example/(build|runs)[^/]*$" EXCLUDE)
install(DIRECTORY docs DESTINATION ${doc_dir})
install(FILES README.md CHANGELOG.md DESTINATION ${doc_dir})
# scripts/package writes this for the tarball, once it has made the .deb.
install(FILES ${PROJECT_BINARY_DIR}/debian-depends.txt DESTINATION ${doc_dir} OPTIONAL)

configure_package_config_file(cmake/lamina-config.cmake.in lamina-package/lamina-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS lamina_plugin_dir NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(lamina-package/lamina-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT lamina NAMESPACE lamina:: FILE lamina-targets.cmake DESTINATION ${package_dir})
install(FILES
  cmake/LaminaPlugin.cmake
  ${PROJECT_BINARY_DIR}/lamina-package/lamina-config.cmake
  ${PROJECT_BINARY_DIR}/lamina-package/lamina-config-version.cmake
  DESTINATION ${package_dir})
