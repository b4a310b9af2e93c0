#pragma once

#include "simd/epilogue.hpp"
#include "simd/prefetch.hpp"

namespace lamina::cpu {

/// No instruction set has a panel of more columns.
inline constexpr Index widest_panel_of_all = 64;

/// C = A B, or C += A B. Tables say where the rows lie, so a convolution needs no copy of its windows.
/// The columns of B and C come in panels, each of which fits a register tile.
struct Product {
  Index columns = 0;  ///< C is written no further than this. B is read in whole vectors.
  Index panel = 0;    ///< A multiple of the lanes.

  const float* a = nullptr;
  std::span<const Index> a_rows;
  std::span<const Index> a_runs;  ///< The sum runs over `depth` elements from each of these offsets.
  Index depth = 0;
  Index a_step = 1;

  const float* b = nullptr;
  Index b_step = 0;  ///< From one term of the sum to the next, through all the runs.
  Index b_panel = 0;
  /// B is packed, panel after panel, and too large to stay in the cache. It is then fetched ahead of its use,
  /// and so is the start of whatever follows it.
  bool b_streams = false;

  float* c = nullptr;
  const Index* c_rows = nullptr;
  Index c_panel = 0;
  bool accumulate = false;
  /// C is in no nearby cache, so each tile of it is fetched while its sums are taken.
  bool c_streams = false;

  /// If there is one, the sums go through it to its tensor, and C holds only unfinished ones. Its tensors lie
  /// as C does from `first_element` on, and must be f32 unless the product is one of pairs.
  const Epilogue* epilogue = nullptr;
  Index first_element = 0;
  Index first_channel = 0;

  Prefetch* prefetch = nullptr;
};

struct Products {
  using Multiply = void (*)(const Product&);

  Index lanes = 0;
  Index widest_panel = 0;
  Index tile_rows = 0;  ///< Of a register tile of the widest panel.
  Multiply multiply = nullptr;
  /// The same, where each element of A and B is a pair of bf16 terms in the place of one float. Null if the
  /// processor has no such arithmetic.
  Multiply multiply_pairs = nullptr;

  /// The panel width for this many columns: as few panels as can be, and as even.
  [[nodiscard]] Index panel_for(Index columns) const {
    return round_up(ceil_div(columns, ceil_div(columns, widest_panel)), lanes);
  }

  /// How many register tiles a product has.
  [[nodiscard]] Index tiles(Index rows, Index columns) const {
    const Index height = panel_for(columns) == widest_panel ? tile_rows : tile_rows + 2;
    return ceil_div(rows, height) * ceil_div(columns, widest_panel);
  }
};

[[nodiscard]] Products products_for(InstructionSet set);

}  // namespace lamina::cpu
