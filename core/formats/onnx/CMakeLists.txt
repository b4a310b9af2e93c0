find_package(Protobuf REQUIRED)
find_package(ONNX CONFIG REQUIRED)

target_sources(lamina PRIVATE
  assembly.cpp export.cpp export_layers.cpp export_ops.cpp import.cpp
  import_arithmetic.cpp import_layers.cpp import_shapes.cpp metadata.cpp
  operators.cpp primitives.cpp tensor.cpp writer.cpp)

# A library of its own keeps Protobuf's flags and headers from every other source.
add_library(lamina_onnx_document OBJECT document.cpp)
target_include_directories(lamina_onnx_document PRIVATE ../.. ../../include)
target_link_libraries(lamina_onnx_document PRIVATE fmt::fmt $<IF:$<TARGET_EXISTS:ONNX::onnx_proto>,ONNX::onnx_proto,onnx_proto>)
set_target_properties(lamina_onnx_document PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(lamina PRIVATE lamina_onnx_document)
