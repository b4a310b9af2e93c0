#pragma once

#include "formats/onnx/document.hpp"

namespace lamina::onnx {

/// The functions of document.hpp that need Protobuf. Loading that takes longer than all the rest of the
/// program's start, so they live in a module that is loaded when an ONNX file is first met.
struct Codec {
  decltype(&onnx::read_document) read_document;
  decltype(&onnx::read_tensor_file) read_tensor_file;
  decltype(&onnx::write_document) write_document;
};

}  // namespace lamina::onnx

extern "C" const lamina::onnx::Codec lamina_onnx_codec;
