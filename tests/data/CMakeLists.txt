lamina_add_test(data data_test.cpp image_test.cpp)
target_link_libraries(test_data PRIVATE lamina_test_workspace)
