#pragma once

#include "device.hpp"

namespace lamina::cpu {

/// A convolution in any direction, or a group built around one.
[[nodiscard]] Offer make_convolution(const Node& node, const CpuDevice& device);
/// Convolutions of which each reads the result of the one before. The last link may be a pool.
[[nodiscard]] Offer make_chain(const Node& node, const CpuDevice& device);
/// Pooling, resampling or a gradient of either, or a group built around one.
[[nodiscard]] Offer make_window(const Node& node, const CpuDevice& device);
[[nodiscard]] Offer make_map(const Node& node, const CpuDevice& device);
[[nodiscard]] Offer make_matmul(const Node& node, const CpuDevice& device);
[[nodiscard]] Offer make_copy(const Node& node, const CpuDevice& device);
[[nodiscard]] Offer make_gather(const Node& node, const CpuDevice& device);
[[nodiscard]] Offer make_gather_grad(const Node& node, const CpuDevice& device);

}  // namespace lamina::cpu
