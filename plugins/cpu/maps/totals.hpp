#pragma once

#include <lamina/ops.hpp>

#include "walk.hpp"

namespace lamina::cpu {

/// One worker's share of a reduction, in double precision.
class Totals {
 public:
  Totals(Reducer reducer, Index size);

  void clear();
  /// Starts a row in which a strip program keeps running results.
  void clear_row(std::span<float> row) const;
  /// Combines such a row into its first `period` elements.
  void fold_row(std::span<float> row, Index period) const;

  /// Takes in one value for each turn. The walk gives its place in the result, then its index among the
  /// reduced axes.
  void take(const Walk<2>& walk, Range turns, const float* values);
  void take(const Totals& other);
  void write(DType dtype, std::byte* result) const;

 private:
  [[nodiscard]] float neutral() const;
  /// Calls `use` with the function that combines two values, unless indices matter.
  template <class Use>
  void with_combination(Use use) const;
  void challenge(Index place, double value, Index index);

  Reducer reducer_;
  std::vector<double> values_;
  std::vector<Index> indices_;  ///< Of each arg-maximum.
};

}  // namespace lamina::cpu
