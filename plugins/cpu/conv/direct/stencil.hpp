#pragma once

#include <lamina/ops.hpp>

#include "device.hpp"

namespace lamina::cpu {

/// A tap of the filter, and where in the staged data it reads for a band's first cell.
struct StencilTap {
  Index tap = 0;
  Index offset = 0;
};

/// One axis of a direct convolution: see bands.hpp. By default it is an axis that the tensors lack.
struct StencilAxis {
  Index cells = 1;
  Index cell_size = 1;
  Index data_stride = 1;  ///< From one cell to the next.
  Index kernel = 1;
  /// For each place in a cell, its taps in ascending order. Until `stage_for`, offsets are data positions.
  std::vector<std::vector<StencilTap>> phases = {{{}}};

  /// The data positions that a band at the start of the axis reads. They are staged end to end, so the gaps
  /// between dilated taps take no room.
  std::vector<Range> pieces;
  Index staged = 0;
  std::vector<bool> needed;  ///< For each staged position, whether any tap reads it.

  StencilAxis() = default;
  StencilAxis(const Window& window, std::size_t axis, bool backward, Index result_extent);

  void stage_for(Index band_cells);

  /// Calls `visit(staged position, data position)` for each needed position of a band.
  template <class Visit>
  void for_each_needed(Index first_cell, Visit visit) const {
    Index place = 0;
    for (const Range& piece : pieces) {
      for (Index position = piece.begin; position < piece.end; ++position, ++place) {
        if (needed[place]) visit(place, first_cell * data_stride + position);
      }
    }
  }
};

}  // namespace lamina::cpu
