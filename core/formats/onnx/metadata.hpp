#pragma once

#include "formats/model_file.hpp"

// What an ONNX file's metadata say of a model's task, preprocessing and classes.

namespace lamina::onnx {

using Metadata = std::map<std::string, std::string>;

[[nodiscard]] Metadata metadata_of(const ModelFile& model);

/// Reads Lamina's own keys, or else those of Ultralytics and of Windows ML. `file` is for messages.
void read_metadata(const Metadata& metadata, const std::string& file, ModelFile& model);

}  // namespace lamina::onnx
