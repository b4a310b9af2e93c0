#pragma once

#include "device.hpp"

namespace lamina::cpu {

/// For a chain that ends in a pool.
[[nodiscard]] Offer make_pooled(const Node& chain, const CpuDevice& device);

}  // namespace lamina::cpu
