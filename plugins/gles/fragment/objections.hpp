#pragma once

#include "fragment/canvas.hpp"

namespace lamina::gles {

/// Why the node cannot be drawn, or nothing.
[[nodiscard]] std::string objection_to(const Node& node, const DrawLimits& limits);

}  // namespace lamina::gles
