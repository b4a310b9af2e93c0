#pragma once

#include "formats/model_file.hpp"

namespace lamina {

/// Without `weights` it takes the file beside the config, and gives no tensors if there is none.
[[nodiscard]] ModelFile import_darknet(const std::filesystem::path& file,
                                       const std::optional<std::filesystem::path>& weights,
                                       const Registry& registry);

}  // namespace lamina
