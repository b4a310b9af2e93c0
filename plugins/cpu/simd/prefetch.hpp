#pragma once

#include "simd/instruction_set.hpp"

namespace lamina::cpu {

/// Memory that will soon be needed. A product fetches it a few lines at a time, so that waiting for
/// memory overlaps with arithmetic.
struct Prefetch {
  struct Lines {
    const float* next = nullptr;
    Index count = 0;

    /// Removes the first lines, up to `most` of them.
    Lines take(Index most) {
      const Lines first{next, std::min(most, count)};
      next += first.count * line_floats;
      count -= first.count;
      return first;
    }
  };

  std::array<Lines, 12> runs;
  Index pending = 0;         ///< Runs not yet finished.
  Index lines_per_tile = 0;  ///< How many to fetch with each register tile.
  Index owed = 0;            ///< Those that earlier tiles had no time for.

  /// Only a hint, so it is dropped if there is no room.
  void add(const float* start, Index floats) {
    if (pending < std::ssize(runs) && floats > 0) runs[pending++] = {start, ceil_div(floats, line_floats)};
  }

  /// Removes up to `most` lines from one of the pending runs.
  Lines take(Index most) {
    Lines& run = runs[pending - 1];
    const Lines lines = run.take(most);
    if (run.count == 0) --pending;
    return lines;
  }

  void spread_over(Index tiles) {
    Index lines = 0;
    for (Index run = 0; run < pending; ++run) lines += runs[run].count;
    lines_per_tile = ceil_div(lines, std::max<Index>(tiles, 1));
  }
};

}  // namespace lamina::cpu
