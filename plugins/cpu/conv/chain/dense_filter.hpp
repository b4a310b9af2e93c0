#pragma once

#include "conv/filters.hpp"
#include "conv/problem.hpp"

namespace lamina::cpu {

/// A convolution with one group and no dilation, from some of its input channels to some of its output
/// channels.
class DenseFilter {
 public:
  /// Where the result goes: to `pixels`, or through an epilogue to its tensor from `first_element` on.
  struct Target {
    float* pixels = nullptr;
    const Index* offsets = nullptr;  ///< Of each pixel. Null if they lie side by side.
    const Epilogue* epilogue = nullptr;
    Index first_element = 0;
  };

  DenseFilter(const ConvProblem& problem, Range inputs, Range outputs, Index most_rows, InstructionSet set);

  /// The rows of the data that some of the result need, and the columns that all do. Both include padding.
  [[nodiscard]] Range data_rows(Range rows) const { return under(0, rows); }
  [[nodiscard]] Range data_columns() const { return under(1, {0, width_}); }

  [[nodiscard]] Index filter_floats() const { return matrix_.floats(); }
  /// `weights` is the whole tensor.
  void pack(const float* weights, float* filters) const;

  /// `data` holds those rows and columns, with only its input channels.
  void multiply(const float* filters, const float* data, Index rows, const Target& target) const;

 private:
  [[nodiscard]] Range under(std::size_t axis, Range result) const;

  Products simd_;
  Window window_;
  Index width_;  ///< Of the result.
  FilterMatrix matrix_;
  Index first_weight_;
  std::vector<Index> runs_;
  std::vector<Index> data_pixels_;
  std::vector<Index> result_pixels_;
};

}  // namespace lamina::cpu
