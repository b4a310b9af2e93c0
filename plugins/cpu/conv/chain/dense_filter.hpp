#pragma once

#include "conv/filters.hpp"
#include "conv/problem.hpp"
#include "conv/row_target.hpp"

namespace lamina::cpu {

/// One worker's part in a run of a chain.
struct ChainWorker {
  Index number = 0;
  Index band = 0;
  float* workspace = nullptr;
};

/// A convolution with one group and no dilation, from some of its input channels to some of its output
/// channels, for a few rows at a time.
class DenseFilter {
 public:
  struct Size {
    Range inputs;
    Range outputs;
    Index most_rows = 0;
    Index bands = 0;
  };

  DenseFilter(const ConvProblem& problem, const Size& size, WorkspaceLayout& layout, const CpuDevice& device);

  /// The rows of the data that some of the result need, and the columns that all do. Both include padding.
  [[nodiscard]] Range data_rows(Range rows) const { return under(0, rows); }
  [[nodiscard]] Range data_columns() const { return under(1, {0, width_}); }

  [[nodiscard]] Index filter_floats() const { return matrix_.panels() * panel_floats(); }
  /// `weights` is the whole tensor.
  void pack(const float* weights, float* filters) const;

  /// `data` holds those rows and columns, with only its input channels. The result's pixels lie side by side,
  /// unless `offsets` has the place of each.
  void multiply(const ChainWorker& worker, const float* filters, const float* data, Index rows,
                const RowTarget& target, const Index* offsets = nullptr) const;

 private:
  [[nodiscard]] Range under(std::size_t axis, Range result) const;
  [[nodiscard]] Index panel_floats() const { return std::ssize(runs_) * depth_ * matrix_.panel; }

  Products simd_;
  Packers packers_;
  Window window_;
  Index width_;  ///< Of the result.
  Index inputs_;
  FilterMatrix matrix_;
  Index first_weight_;
  std::vector<Index> runs_;
  Index depth_ = 0;
  std::vector<Index> data_pixels_;
  std::vector<Index> result_pixels_;
  std::vector<Index> pairs_at_;  ///< For each band, the data as pairs of bf16, if it multiplies those.
};

}  // namespace lamina::cpu
