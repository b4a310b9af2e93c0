find_package(nlohmann_json REQUIRED)

add_library(faulty_plugin MODULE faulty_plugin.cpp)
target_link_libraries(faulty_plugin PRIVATE lamina::lamina)
set_target_properties(faulty_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

lamina_add_test(cli commands_test.cpp errors_test.cpp workspace.cpp)
target_link_libraries(test_cli PRIVATE lamina_test_files nlohmann_json::nlohmann_json)
target_compile_definitions(test_cli PRIVATE
  LAMINA_PROGRAM="$<TARGET_FILE:lamina_program>"
  LAMINA_FAULTY_PLUGIN="$<TARGET_FILE:faulty_plugin>"
  LAMINA_LIBRARY="$<TARGET_FILE:lamina>")
add_dependencies(test_cli lamina_program faulty_plugin)
