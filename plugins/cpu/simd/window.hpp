#pragma once

#include <lamina/taps.hpp>

#include "simd/instruction_set.hpp"

namespace lamina::cpu {

/// One row of pixels that feeds an output row.
struct TapRow {
  const float* pixels = nullptr;
  const std::int32_t* winners = nullptr;  ///< For routing.
  float weight = 0;
  Index first_index = 0;  ///< The spatial index of its first pixel.
};

/// Combines windows of pixels into one output row. No memory past the rows is touched.
struct WindowRow {
  std::span<const TapRow> rows;
  std::span<const Index> tap_starts;  ///< For each output pixel, and one past the last.
  const Tap* taps = nullptr;
  Index channels = 0;
  Index first_index = 0;  ///< The spatial index of the first output pixel.
  float* result = nullptr;
  std::int32_t* winners = nullptr;  ///< For maxima.
};

enum class Combine : std::uint8_t {
  blend,   ///< The weighted sum.
  max,     ///< The maximum.
  winner,  ///< The maximum, and where it was.
  route,   ///< The sum of those pixels whose winner is the output pixel.
};

using CombineWindows = void (*)(Combine, const WindowRow&);

[[nodiscard]] CombineWindows windows_for(InstructionSet set);

}  // namespace lamina::cpu
