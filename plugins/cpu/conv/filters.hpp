#pragma once

#include <lamina/value.hpp>

#include "device.hpp"
#include "simd/packing.hpp"

namespace lamina::cpu {

/// A weight tensor seen as the matrix B or C of a product, whose columns are cut into panels.
struct FilterMatrix {
  std::vector<Index> rows;  ///< The offset of each row in the tensor.
  Index column_stride = 0;
  Index columns = 0;
  Index panel = 0;
  InstructionSet set = InstructionSet::baseline;

  [[nodiscard]] Index panels() const { return ceil_div(columns, panel); }
  /// The size of one packed panel.
  [[nodiscard]] Index panel_floats() const { return std::ssize(rows) * panel; }
  [[nodiscard]] Index floats() const { return panels() * panel_floats(); }

  /// Packs some rows of one panel into `packed`, with zeros past the last column.
  void gather(const float* tensor, Index panel_number, Range some_rows, float* packed) const;
  void scatter(const float* packed, Index panel_number, Range some_rows, float* tensor) const;

  /// For the packers, whose tensor then starts at `panel_start`.
  [[nodiscard]] PanelRows panel_rows(Index panel_number, Range some_rows) const;
  [[nodiscard]] Index panel_start(Index panel_number) const { return panel_number * panel * column_stride; }
};

/// The strides of a weight tensor [K, C / groups, taps...].
struct FilterStrides {
  Index output;
  Index input;
  Index tap;

  explicit FilterStrides(const Value& weights);
};

/// 0, step, 2 * step and so on: the table for rows that are evenly spaced.
[[nodiscard]] std::vector<Index> spaced(Index count, Index step);

/// Adds to `floats` floats of the first worker's sums those of the others, which lie `stride` apart.
void add_partial_sums(float* first, Index floats, Index workers, Index stride);

}  // namespace lamina::cpu
