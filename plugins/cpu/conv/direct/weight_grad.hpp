#pragma once

#include "device.hpp"

namespace lamina::cpu {

[[nodiscard]] Offer make_direct_weight_grad(const Node& node, const CpuDevice& device);

}  // namespace lamina::cpu
