#pragma once

#include "simd/prefetch.hpp"

namespace lamina::cpu {

/// No instruction set has a panel of more columns.
inline constexpr Index widest_panel_of_all = 64;

/// C = A B, or C += A B. Tables say where the rows lie, so a convolution needs no copy of its windows.
/// The columns of B and C come in panels, each of which fits a register tile.
struct Product {
  Index columns = 0;  ///< C is written no further than this.
  Index panel = 0;    ///< A multiple of the lanes.

  const float* a = nullptr;
  std::span<const Index> a_rows;
  std::span<const Index> a_runs;  ///< The sum runs over `depth` elements from each of these offsets.
  Index depth = 0;
  Index a_step = 1;

  const float* b = nullptr;
  Index b_step = 0;  ///< From one term of the sum to the next, through all the runs.
  Index b_panel = 0;

  float* c = nullptr;
  const Index* c_rows = nullptr;
  Index c_panel = 0;
  bool accumulate = false;

  Prefetch* prefetch = nullptr;
};

struct Products {
  Index lanes = 0;
  Index widest_panel = 0;
  Index tile_rows = 0;  ///< Of a register tile of the widest panel.
  void (*multiply)(const Product&) = nullptr;

  /// The panel width for this many columns.
  [[nodiscard]] Index panel_for(Index columns) const {
    return std::min(widest_panel, round_up(columns, lanes));
  }
};

[[nodiscard]] Products products_for(InstructionSet set);

}  // namespace lamina::cpu
