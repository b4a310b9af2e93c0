#pragma once

#include "conv/filters.hpp"
#include "simd/product.hpp"
#include "simd/winograd.hpp"

namespace lamina::cpu {

/// Transformed filters, or their gradient: for each position of a tile, a matrix of channels in panels.
class WinogradFilters {
 public:
  enum class Use : std::uint8_t { forward, input_grad, weight_grad };

  WinogradFilters(const Value& weights, Use use, const CpuDevice& device,
                  const WinogradTransforms& transforms, Index tile);

  [[nodiscard]] Index panel() const { return matrix_.panel; }
  [[nodiscard]] Index panel_floats() const { return depth_ * panel(); }
  /// The spare line keeps the positions from competing for the same cache sets.
  [[nodiscard]] Index position_floats() const { return matrix_.panels() * panel_floats() + line_floats; }
  [[nodiscard]] Index floats() const { return side_ * side_ * position_floats(); }

  void transform(const float* weights, float* transformed) const;
  /// Adds up the sums of some workers, which lie `stride` apart, and takes them back to a weight tensor.
  void transform_back(float* sums, Index workers, Index stride, float* weight_grad) const;

 private:
  /// Calls `visit(panel, rows of the matrix, offset in a position)` in parallel for small pieces.
  template <class Visit>
  void for_each_piece(Visit visit) const;

  const CpuDevice* device_;
  WinogradTransforms transforms_;
  Index side_;
  Index depth_ = 0;
  FilterMatrix matrix_;  ///< Nine rows, one for each tap, for each row of a position's matrix.
};

}  // namespace lamina::cpu
