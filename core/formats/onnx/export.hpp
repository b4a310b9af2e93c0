#pragma once

#include "formats/model_file.hpp"

namespace lamina {

/// What an exported file takes.
struct OnnxInputs {
  bool any_batch = false;
  bool any_size = false;  ///< Whether any other axis is open.
};

/// Replaces the file atomically. The batch axis is open unless the layers depend on its extent. With
/// `any_size` the spatial axes are opened too, on the same terms. Throws a usage error if an axis that the
/// model itself leaves open cannot be.
OnnxInputs export_onnx(const std::filesystem::path& file, ModelFile model, const Registry& registry,
                       bool any_size = false);

}  // namespace lamina
