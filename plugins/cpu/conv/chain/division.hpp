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
};

/// The groups of one slice: whole vectors of them, but for the last.
[[nodiscard]] Range slice_of(Index groups, Index slice, Index slices, Index lanes);

}  // namespace lamina::cpu
