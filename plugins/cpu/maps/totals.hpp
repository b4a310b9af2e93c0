#pragma once

#include <lamina/ops.hpp>

#include "walk.hpp"

namespace lamina::cpu {

/// One worker's share of a reduction, in double precision.
class Totals {
 public:
  Totals(Reducer reducer, Index size);

  void clear();
  /// Takes in one value for each turn. The walk gives its place in the result, then its index among the
  /// reduced axes.
  void take(const Walk<2>& walk, Range turns, const float* values);
  void take(const Totals& other);
  void write(DType dtype, std::byte* result) const;

 private:
  void challenge(Index place, double value, Index index);

  Reducer reducer_;
  std::vector<double> values_;
  std::vector<Index> indices_;  ///< Of each maximum.
};

}  // namespace lamina::cpu
