#pragma once

#include "device.hpp"

namespace lamina::cpu {

/// For a convolution that `suits_depthwise`, in any direction or with both gradients.
[[nodiscard]] Offer make_depthwise(const Node& node, const CpuDevice& device);

}  // namespace lamina::cpu
