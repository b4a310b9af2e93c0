find_package(Protobuf REQUIRED)
find_package(ONNX CONFIG REQUIRED)

target_sources(lamina PRIVATE
  assembly.cpp document.cpp export.cpp export_layers.cpp export_ops.cpp import.cpp import_arithmetic.cpp
  import_layers.cpp import_shapes.cpp metadata.cpp operators.cpp primitives.cpp tensor.cpp writer.cpp)

# The library loads this module when it needs Protobuf. Later versions of ONNX put their targets in a namespace.
add_library(lamina_onnx MODULE codec.cpp)
target_link_libraries(lamina_onnx PRIVATE
  lamina_internal $<IF:$<TARGET_EXISTS:ONNX::onnx_proto>,ONNX::onnx_proto,onnx_proto>)
set_target_properties(lamina_onnx PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${lamina_module_dir})
lamina_set_runpath(lamina_onnx "$ORIGIN/..")
set_source_files_properties(document.cpp TARGET_DIRECTORY lamina
  PROPERTIES COMPILE_DEFINITIONS LAMINA_ONNX_MODULE="$<TARGET_FILE_NAME:lamina_onnx>")
