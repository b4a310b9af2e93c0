#pragma once

#include "conv/direct/bands.hpp"
#include "conv/filters.hpp"
#include "simd/product.hpp"

namespace lamina::cpu {

/// Packed filters, or their gradient. Each group's columns, the result's channels, are cut into panels. A
/// panel has the rows of each phase in turn: for each of its taps, the data's channels or pairs of them.
class DirectFilters {
 public:
  struct Panel {
    Index group = 0;
    Index first_channel = 0;  ///< Of the result.
    Index columns = 0;
    Index at = 0;
  };

  DirectFilters(const Value& weights, Index groups, bool backward, const Bands& bands, bool pairs,
                const CpuDevice& device);

  [[nodiscard]] std::span<const Panel> panels() const { return panels_; }
  [[nodiscard]] Index panel_width() const { return matrix_.panel; }
  [[nodiscard]] Index rows_in_tap() const { return rows_in_tap_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index floats() const { return std::ssize(panels_) * rows_ * panel_width(); }

  void pack(const float* weights, float* packed) const;
  /// Adds up some copies, which lie `stride` apart, and takes them back to a weight tensor.
  void unpack(float* sums, Index copies, Index stride, float* weight_grad) const;

 private:
  /// Calls `visit(rows, their start in the tensor, their panel's offset)` in parallel for small pieces.
  template <class Visit>
  void for_each_piece(Visit visit) const;

  const CpuDevice* device_;
  Packers packers_;
  bool pairs_;
  FilterMatrix matrix_;        ///< One group, with the rows in the tensor's order.
  std::vector<Index> places_;  ///< Of those rows in a panel; with pairs, in halves of rows.
  std::vector<Panel> panels_;
  Index group_stride_ = 0;
  Index tensor_floats_;
  Index taps_ = 0;  ///< Those that meet the result.
  Index rows_in_tap_ = 0;
  Index rows_ = 0;
};

}  // namespace lamina::cpu
