#pragma once

#include "device.hpp"

namespace lamina::cpu {

/// The tile is 2 or 4.
[[nodiscard]] Offer make_winograd(const Node& node, const CpuDevice& device, Index tile);

}  // namespace lamina::cpu
