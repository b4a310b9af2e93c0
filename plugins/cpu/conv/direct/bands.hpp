#pragma once

#include "conv/direct/stencil.hpp"
#include "maps/ports.hpp"

// The geometry of direct convolution.
//
// The result is a grid of cells. Going forward a cell is one pixel. Going backward it is a stride wide, and
// each of its pixels, a phase, meets only some of the taps: no product is spent on the zeros between
// strided samples. A band is some rows of cells, or a part of one long row; its data is copied out once, with
// its padding.

namespace lamina::cpu {

/// The pixel at one place in every cell, and the taps that it meets in ascending order of offset.
struct Phase {
  std::array<Index, 3> place{};
  std::vector<StencilTap> taps;  ///< Offsets are in pixels of the staged band.
};

struct Band {
  Index image = 0;
  Index z = 0;
  Range rows;  ///< Of cells, as are the columns.
  Range columns;
};

class Bands {
 public:
  /// `pitch` is the distance between staged pixels, at least the data's channels.
  Bands(const Window& window, bool backward, const Extents& data, const Extents& result, Index pitch,
        Index workers);

  [[nodiscard]] Index workers() const { return workers_; }
  [[nodiscard]] Index cell_size(std::size_t axis) const { return axes_[axis].cell_size; }
  [[nodiscard]] Index cells_across() const { return cells_across_; }
  [[nodiscard]] Index rows_in_band() const { return rows_in_band_; }
  [[nodiscard]] Index bands_in_block() const { return bands_in_block_; }
  [[nodiscard]] std::vector<Phase> phases() const;
  /// How many of a phase's taps read neighbouring pixels, and so can be one run of a product.
  [[nodiscard]] Index adjacent_taps(const Phase& phase) const;

  [[nodiscard]] Band band(Index number) const;
  /// Only a band that is alone in its block can be smaller than the others, and only one with a single
  /// row can be narrower.
  [[nodiscard]] Index rows_in(Range block) const { return band(block.begin).rows.size() * block.size(); }

  /// Calls `visit(block, next)` for each of a worker's blocks of bands; `next` is empty after the last.
  template <class Visit>
  void for_each_block(Index worker, Visit visit) const {
    const Range own = Range{0, count_}.share(worker, workers_);
    const auto block_at = [&](Index first) {
      return Range{first, std::min(first + bands_in_block_, own.end)};
    };
    for (Range block = block_at(own.begin); block.size() > 0; block = block_at(block.end))
      visit(block, block_at(block.end));
  }

  /// The room that `stage` needs.
  [[nodiscard]] Index staged_floats() const { return bands_in_block_ * band_floats_; }
  /// Where the first cell of each row of a block starts in the staged data, and the step to the next cell.
  [[nodiscard]] std::vector<Index> row_offsets() const;
  [[nodiscard]] Index cell_step() const { return axes_[2].data_stride * pitch_; }

  void stage(Reader& data, Index worker, Range block, float* staged) const;

  /// Adds the rows of a tensor with `rows_per_cell` rows for each row of cells that a block touches.
  void anticipate(const Port& port, Range block, Index rows_per_cell, Prefetch& prefetch) const;
  void anticipate_data(const Reader& data, Range block, Prefetch& prefetch) const;

 private:
  [[nodiscard]] Index staged(std::size_t axis) const { return axes_[axis].staged; }
  void stage_band(Reader& data, Index worker, const Band& band, float* staged) const;

  std::array<StencilAxis, 3> axes_;
  Index channels_;
  Index pitch_;
  Index band_floats_ = 0;
  Index cells_across_ = 0;
  Index bands_in_row_ = 0;
  Index rows_in_band_ = 0;
  Index bands_in_plane_ = 0;
  Index bands_in_block_ = 0;
  Index count_ = 0;
  Index workers_ = 0;
};

/// Moves tightly packed pixels apart, in place, to lie `pitch` floats from each other.
void spread_pixels(float* pixels, Index count, Index channels, Index pitch);

}  // namespace lamina::cpu
