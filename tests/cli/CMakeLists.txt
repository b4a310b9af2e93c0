find_package(nlohmann_json REQUIRED)

lamina_add_test(cli commands_test.cpp errors_test.cpp workspace.cpp)
target_link_libraries(test_cli PRIVATE lamina_test_files nlohmann_json::nlohmann_json)
target_compile_definitions(test_cli PRIVATE
  LAMINA_PROGRAM="$<TARGET_FILE:lamina_program>"
  LAMINA_LIBRARY="$<TARGET_FILE:lamina>")
add_dependencies(test_cli lamina_program)
