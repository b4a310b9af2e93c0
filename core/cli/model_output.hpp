#pragma once

#include "train/recipe.hpp"

// What the commands that write a model share.

namespace lamina::cli {

/// The stored weights, or else those that training would start from. With open axes they belong to the first
/// size that the layers and the weights take.
[[nodiscard]] NamedTensors weights_of(const Recipe& recipe, const Registry& registry,
                                      const StoredWeights* stored);

/// Throws a usage error if `out` is MODEL, or a file that it reads.
void refuse_to_overwrite(const std::filesystem::path& out, const std::filesystem::path& model,
                         const Recipe& recipe, const StoredWeights* stored);

}  // namespace lamina::cli
