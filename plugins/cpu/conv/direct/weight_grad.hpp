#pragma once

#include "conv/direct/filters.hpp"
#include "conv/direct/operand.hpp"

namespace lamina::cpu {

/// The products that add a block to the weight gradient. Their sums run over the block's cells, and pair the
/// data with a partner that has the result's shape: x with dy, or dy with x.
class WeightGrad {
 public:
  /// The partner's buffer is added to `layout`.
  WeightGrad(Reader partner, DirectFilters sums, const Bands& bands, const Operand& data, bool pairs,
             const CpuDevice& device, WorkspaceLayout& layout);

  [[nodiscard]] Operand& partner() { return partner_; }
  /// The length of the partner's rows.
  [[nodiscard]] Index row_cells() const { return row_cells_; }
  [[nodiscard]] const DirectFilters& sums() const { return sums_; }
  [[nodiscard]] Index tiles() const;

  /// Sets some rows of a panel of `sums` to the block's part, or adds that to them.
  void multiply(const Block& block, const float* buffers, const DirectFilters::Panel& panel, Range rows,
                float* sums, bool accumulate, Prefetch* prefetch) const;

 private:
  struct PhaseProduct {
    Range rows;
    Index partner_at = 0;
  };

  DirectFilters sums_;
  const Operand* data_;
  Products simd_;
  Index cells_in_term_;
  Index row_cells_;
  Operand partner_;
  Index data_step_;
  Index partner_step_;
  std::vector<PhaseProduct> phases_;
  std::vector<Index> data_rows_;
  std::vector<Index> data_runs_;
  std::vector<Index> sum_rows_;
};

}  // namespace lamina::cpu
