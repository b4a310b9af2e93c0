#pragma once

#include "conv/filters.hpp"
#include "conv/problem.hpp"
#include "conv/row_target.hpp"

namespace lamina::cpu {

/// A convolution with one group and no dilation, from some of its input channels to some of its output
/// channels.
class DenseFilter {
 public:
  DenseFilter(const ConvProblem& problem, Range inputs, Range outputs, Index most_rows, InstructionSet set);

  /// The rows of the data that some of the result need, and the columns that all do. Both include padding.
  [[nodiscard]] Range data_rows(Range rows) const { return under(0, rows); }
  [[nodiscard]] Range data_columns() const { return under(1, {0, width_}); }

  [[nodiscard]] Index filter_floats() const { return matrix_.floats(); }
  /// `weights` is the whole tensor.
  void pack(const float* weights, float* filters) const;

  /// `data` holds those rows and columns, with only its input channels. The result's pixels lie side by side,
  /// unless `offsets` has the place of each.
  void multiply(const float* filters, const float* data, Index rows, const RowTarget& target,
                const Index* offsets = nullptr) const;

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
