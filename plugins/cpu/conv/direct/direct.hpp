#pragma once

#include "device.hpp"

namespace lamina::cpu {

/// Takes any convolution, in any direction.
[[nodiscard]] Offer make_direct(const Node& node, const CpuDevice& device);

}  // namespace lamina::cpu
