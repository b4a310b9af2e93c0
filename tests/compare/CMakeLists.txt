find_package(nlohmann_json REQUIRED)

add_library(planted_plugin MODULE planted_kernels.cpp planted_layers.cpp planted_plugin.cpp)
target_link_libraries(planted_plugin PRIVATE lamina::plugin)
set_target_properties(planted_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

lamina_add_test(compare case_file_test.cpp check_test.cpp compare_test.cpp pins_test.cpp)
target_link_libraries(test_compare PRIVATE lamina_test_workspace nlohmann_json::nlohmann_json)
target_compile_definitions(test_compare PRIVATE LAMINA_PLANTED_PLUGIN="$<TARGET_FILE:planted_plugin>")
add_dependencies(test_compare planted_plugin)
