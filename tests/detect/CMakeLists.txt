find_package(nlohmann_json REQUIRED)

lamina_add_test(detect beatmup_test.cpp darknet_test.cpp task_test.cpp)
target_link_libraries(test_detect PRIVATE lamina_test_workspace)

lamina_add_test(samples samples_test.cpp
  APART darknet_models_find_what_opencv_finds yolo_fastest_scores_as_published beatmup_classifier_knows_its_dogs
        fragment_shaders_run_both_in_fixed_point)
target_link_libraries(test_samples PRIVATE lamina_test_workspace nlohmann_json::nlohmann_json)
