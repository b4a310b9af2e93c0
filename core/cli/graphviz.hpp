#pragma once

#include "train/inspection.hpp"

namespace lamina::cli {

/// The plan in Graphviz's language: a box for each step that runs every time, in its backend's colour, and an
/// arrow for each tensor between them.
[[nodiscard]] std::string graphviz_text(const Inspection& inspection);

}  // namespace lamina::cli
