lamina_add_test(data augment_test.cpp data_test.cpp image_test.cpp predict_test.cpp sources_test.cpp)
target_link_libraries(test_data PRIVATE lamina_test_workspace)
