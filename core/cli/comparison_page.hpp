#pragma once

#include "verify/compare/comparison.hpp"

namespace lamina::cli {

/// One HTML page that needs no other file and runs no script. Without `inputs`, the data was random.
[[nodiscard]] std::string comparison_page(const Comparison& comparison, const std::filesystem::path& model,
                                          std::span<const std::string> inputs);

}  // namespace lamina::cli
