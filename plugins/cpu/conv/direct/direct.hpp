#pragma once

#include "device.hpp"

namespace lamina::cpu {

/// Takes any convolution, and declines only a group of both gradients.
[[nodiscard]] Offer make_direct(const Node& node, const CpuDevice& device);

}  // namespace lamina::cpu
