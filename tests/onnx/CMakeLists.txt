find_path(ONNX_TEST_DATA node/test_relu/model.onnx PATHS /usr/share/libonnx-testdata/data
  DOC "The folder of ONNX's backend test data")

lamina_add_test(onnx export_test.cpp helpers.cpp import_test.cpp node_test.cpp)
target_link_libraries(test_onnx PRIVATE lamina_test_workspace)
target_compile_definitions(test_onnx PRIVATE LAMINA_ONNX_TEST_DATA="${ONNX_TEST_DATA}")
