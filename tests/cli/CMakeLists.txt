find_package(nlohmann_json REQUIRED)

add_library(faulty_plugin MODULE faulty_plugin.cpp)
target_link_libraries(faulty_plugin PRIVATE lamina::lamina)
set_target_properties(faulty_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# A folder in which tests run the program as users do.
add_library(lamina_test_workspace STATIC workspace.cpp)
target_link_libraries(lamina_test_workspace PUBLIC lamina_test_files lamina_test_support)
target_compile_definitions(lamina_test_workspace PUBLIC LAMINA_PROGRAM="$<TARGET_FILE:lamina_program>")
add_dependencies(lamina_test_workspace lamina_program)

lamina_add_test(cli commands_test.cpp errors_test.cpp photos_test.cpp resume_test.cpp)
target_link_libraries(test_cli PRIVATE lamina_test_workspace nlohmann_json::nlohmann_json)
target_compile_definitions(test_cli PRIVATE
  LAMINA_FAULTY_PLUGIN="$<TARGET_FILE:faulty_plugin>"
  LAMINA_LIBRARY="$<TARGET_FILE:lamina>")
add_dependencies(test_cli faulty_plugin)
