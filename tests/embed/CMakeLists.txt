find_package(nlohmann_json REQUIRED)

lamina_add_test(embed model_test.cpp queue_test.cpp)
target_link_libraries(test_embed PRIVATE lamina_test_workspace nlohmann_json::nlohmann_json)

# Each in a process of its own, so that its threads are the first to start the driver.
lamina_add_test(embed_threads threads_test.cpp APART on_cpu on_opencl on_gles on_all_at_once)
target_link_libraries(test_embed_threads PRIVATE lamina_test_workspace)
