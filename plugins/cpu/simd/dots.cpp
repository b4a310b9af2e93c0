#include "simd/dots.hpp"

#include "simd/dispatch.hpp"

// Highway includes this file again for each instruction set, and with it the "-inl" files below.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/dots.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
#include "simd/vector-inl.hpp"
#include "simd/access-inl.hpp"
// clang-format on

namespace lamina::cpu::HWY_NAMESPACE {
namespace {

constexpr int tile_columns = 4;
constexpr int tallest_tile = vector_registers / 8;

template <int Rows>
using Partials = std::array<Vectors<tile_columns>, Rows>;
using Columns = std::array<const float*, tile_columns>;

/// `count`, if given, is that of a vector that ends early.
template <int Rows, class... Count>
HWY_INLINE void add_terms(Partials<Rows>& sums, const float* a, Index depth, const Columns& b, Index term,
                          Count... count) {
  Vectors<tile_columns> terms;
  for (int j = 0; j < tile_columns; ++j) terms[j] = load(b[j] + term, count...);
#pragma GCC unroll 4
  for (int i = 0; i < Rows; ++i) {
    const V factor = load(a + i * depth + term, count...);
    for (int j = 0; j < tile_columns; ++j) sums[i][j] = hn::MulAdd(factor, terms[j], sums[i][j]);
  }
}

/// Takes the rows from `row` on through the columns that start at `column`, in the tallest tiles that fit.
template <int Rows = tallest_tile>
void take_tiles(const Dots& dots, Index row, Index column) {
  const Index depth = dots.depth;
  const Index columns = std::min<Index>(tile_columns, dots.columns - column);
  Columns b;
  for (int j = 0; j < tile_columns; ++j) b[j] = dots.b + (column + std::min<Index>(j, columns - 1)) * depth;
  for (; row + Rows <= dots.rows; row += Rows) {
    const float* a = dots.a + row * depth;
    Partials<Rows> sums;
    for (int i = 0; i < Rows; ++i) sums[i].fill(zero());
    Index term = 0;
    for (; term + lanes <= depth; term += lanes) add_terms<Rows>(sums, a, depth, b, term);
    if (term < depth) add_terms<Rows>(sums, a, depth, b, term, depth - term);
#pragma GCC unroll 16
    for (int n = 0; n < Rows * tile_columns; ++n) {
      const int i = n / tile_columns;
      const int j = n % tile_columns;
      if (j < columns)
        dots.c[(row + i) * dots.c_step + column + j] = hn::GetLane(hn::SumOfLanes(Floats(), sums[i][j]));
    }
  }
  if constexpr (Rows > 1) take_tiles<Rows - 1>(dots, row, column);
}

}  // namespace

static void take_dots(const Dots& dots) {
  for (Index column = 0; column < dots.columns; column += tile_columns) take_tiles(dots, 0, column);
}

}  // namespace lamina::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::cpu {

TakeDots dots_for(InstructionSet set) { return LAMINA_COMPILED_FOR(set, take_dots); }

}  // namespace lamina::cpu
#endif
