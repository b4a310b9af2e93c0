#pragma once

#include "conv/chain/block.hpp"

namespace lamina::cpu {

/// How a block's work is shared out. Each worker has a band of the result's rows, and a slice of the
/// depthwise convolution's groups. Neighbouring bands both expand the rows between them. Slices share no work
/// and no weights, but each projects only a partial sum.
struct Division {
  Index bands = 1;
  Index slices = 1;
  Index rows_together = 1;  ///< Of the result, that go through all the links before the next ones start.

  /// Nothing if the convolutions would be faster one after another. It uses no timing.
  [[nodiscard]] static std::optional<Division> choose(const Block& block, const CpuDevice& device);

  /// How many rows of its data a window must keep for those.
  [[nodiscard]] Index rows_under(const Window& window) const {
    const Index reach = (window.kernel[0] - 1) * window.dilation[0] + 1;
    return (rows_together - 1) * window.stride[0] + std::max(reach, window.stride[0]);
  }

  /// Calls `visit(image, rows)` for the rows of a band that go together.
  template <class Visit>
  void for_each_step(Index band, const Extents& result, Visit visit) const {
    const Index height = result.height();
    const Range own = Range{0, result.images * height}.share(band, bands);
    for (Index row = own.begin; row < own.end;) {
      const Index y = row % height;
      const Index count = std::min({rows_together, own.end - row, height - y});
      visit(row / height, Range{y, y + count});
      row += count;
    }
  }
};

/// The groups of one slice: whole vectors of them, but for the last.
[[nodiscard]] Range slice_of(Index groups, Index slice, Index slices, Index lanes);

}  // namespace lamina::cpu
