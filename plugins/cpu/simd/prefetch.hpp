#pragma once

#include "simd/instruction_set.hpp"

namespace lamina::cpu {

/// Memory that will soon be needed. A product fetches it a few lines at a time, so that waiting for
/// memory overlaps with arithmetic.
struct Prefetch {
  struct Lines {
    const float* next = nullptr;
    Index count = 0;
  };

  std::array<Lines, 12> runs;
  Index pending = 0;         ///< Runs not yet finished.
  Index lines_per_tile = 0;  ///< How many to fetch with each register tile.

  /// Only a hint, so it is dropped if there is no room.
  void add(const float* start, Index floats) {
    if (pending < std::ssize(runs) && floats > 0) runs[pending++] = {start, ceil_div(floats, line_floats)};
  }

  void spread_over(Index tiles) {
    Index lines = 0;
    for (Index run = 0; run < pending; ++run) lines += runs[run].count;
    lines_per_tile = ceil_div(lines, std::max<Index>(tiles, 1));
  }
};

}  // namespace lamina::cpu
