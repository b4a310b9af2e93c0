#pragma once

#include <lamina/options.hpp>

namespace lamina {

/// Adds `{type: cifar, path: FOLDER, split: train|test, labels: fine|coarse}`.
void register_cifar_source(Registry& registry);

[[nodiscard]] bool holds_cifar_batches(const std::filesystem::path& folder);

}  // namespace lamina
