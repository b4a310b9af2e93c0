#pragma once

#include "simd/winograd.hpp"

namespace lamina::cpu {

/// The products of F(4x4, 3x3) at every position, for a few of the result's channels. It takes the filters'
/// taps, and transforms them as it goes.
struct TapProduct {
  static constexpr Index vectors = 2;  ///< Of the result, and of each tap.
  static constexpr Index deepest = TileSeries::block_channels;
  // The data and the taps have fixed steps, since there are too few registers for so many addresses.
  static constexpr Index data_position = TileSeries::block_channels;
  static constexpr Index data_tile = 36 * data_position + line_floats;

  struct Span {
    Index begin = 0;
    Index end = 0;
  };

  const float* data = nullptr;
  float* result = nullptr;
  Index result_tile = 0;
  Index result_position = 0;
  /// The tiles that need a position, by whether it is in the last row, and then in the last column.
  std::array<std::array<Span, 2>, 2> needy;
  bool accumulate = false;

  Index depth = 0;
  const float* taps = nullptr;  ///< Nine for each term of the sum.
  const float* next = nullptr;  ///< As many taps again, which are fetched meanwhile.
};

using MultiplyTaps = void (*)(const TapProduct&);

[[nodiscard]] MultiplyTaps tap_product_for(InstructionSet set);

}  // namespace lamina::cpu
