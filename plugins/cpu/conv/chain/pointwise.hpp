#pragma once

#include "conv/filters.hpp"
#include "simd/product.hpp"

namespace lamina::cpu {

/// A 1x1 convolution from some of its input channels to some of its output channels.
class Pointwise {
 public:
  /// Where the result goes: to `pixels`, or through an epilogue to its tensor from `first_element` on.
  struct Target {
    float* pixels = nullptr;
    const Index* offsets = nullptr;  ///< Of each pixel. Null if they lie side by side.
    const Epilogue* epilogue = nullptr;
    Index first_element = 0;
  };

  Pointwise(const Value& weights, Range inputs, Range outputs, Index most_pixels, InstructionSet set);

  [[nodiscard]] Index filter_floats() const { return matrix_.floats(); }
  /// `weights` is the whole tensor.
  void pack(const float* weights, float* filters) const;

  /// The pixels of `data` lie side by side, and hold only its input channels.
  void multiply(const float* filters, const float* data, Index pixels, const Target& target) const;

 private:
  Products simd_;
  FilterMatrix matrix_;
  Index first_weight_;
  std::vector<Index> data_pixels_;
  std::vector<Index> result_pixels_;
};

}  // namespace lamina::cpu
