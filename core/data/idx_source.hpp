#pragma once

#include <lamina/options.hpp>

namespace lamina {

/// Adds `{type: idx, images: FILE, labels: FILE}`.
void register_idx_source(Registry& registry);

[[nodiscard]] bool holds_idx_files(const std::filesystem::path& folder);

/// The entry for the labelled IDX files in a folder, named as MNIST's are. Of several pairs it takes the
/// one whose name says that it is for testing. Throws a data error if there is no such pair.
[[nodiscard]] Setting find_idx_source(const std::filesystem::path& folder);

}  // namespace lamina
