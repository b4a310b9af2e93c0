#pragma once

#include "maps/ports.hpp"
#include "simd/product.hpp"

namespace lamina::cpu {

/// The convolutions that one node asks for: the forward one, or either or both gradients.
///
/// The forward convolution and the input gradient are the same kind of work: each slides the filters over
/// `data` to make `result`. The weight gradient pairs dy, as data, with x, which has dx's shape.
struct ConvProblem {
  Conv conv;
  bool backward = false;
  Value data;          ///< x going forward, dy going backward.
  Shape result_shape;  ///< That of y, or of x.

  bool gives_result = false;  ///< Without it, the next two mean nothing.
  Value weights;
  Value result;

  bool gives_weight_grad = false;  ///< Likewise.
  Value x;
  Value weight_grad;

  explicit ConvProblem(const Node& node);
};

/// What every convolution kernel has in common: activations are channels-last, and weights plain.
class ConvKernel : public Kernel {
 public:
  ConvKernel(const Node& node, const CpuDevice& device);

  [[nodiscard]] std::optional<Layout> layout(const Value& operand) const override;

 protected:
  const CpuDevice* device_;
  Products simd_;

 private:
  ConvProblem problem_;
};

/// A kernel sees only packed weights, so nothing else in its group may read them.
[[nodiscard]] bool can_be_packed(const Value& weights, const Node& node);

/// Asks the core to pack the node's weights into this many floats, with a kernel that calls `pack`.
[[nodiscard]] Packing pack_weights(const Node& node, const Value& weights, Index floats,
                                   std::function<void(const float* weights, float* packed)> pack);

}  // namespace lamina::cpu
