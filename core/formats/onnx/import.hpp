#pragma once

#include "formats/model_file.hpp"

namespace lamina {

/// Throws a data error that lists all that the file has and Lamina does not support.
[[nodiscard]] ModelFile import_onnx(const std::filesystem::path& file, const Registry& registry);

namespace onnx {

struct Document;

/// The same for a file that has been read. `file` is for messages.
[[nodiscard]] ModelFile import_document(const Document& document, const std::string& file,
                                        const Registry& registry);

}  // namespace onnx
}  // namespace lamina
