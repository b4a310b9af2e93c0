#pragma once

#include "conv/direct/stencil.hpp"
#include "maps/ports.hpp"

// The geometry of direct convolution.
//
// The result is a grid of cells. Going forward a cell is one pixel. Going backward it is a stride wide, and
// each of its pixels, a phase, meets only some of the taps: no product is spent on the zeros between
// strided samples. A band is some rows of cells, or a part of one long row; its data is copied out once, with
// its padding, if it has any. A block is a band, or several whole planes.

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

/// Only a band that is alone in its block can be smaller than the others, and only one with a single row can
/// be narrower.
struct Block {
  Range bands;
  Index rows = 0;  ///< Of cells, as are the columns.
  Index columns = 0;
  Range data;  ///< The pixels of each tensor that it mainly uses, where they are one range.
  Range result;
};

/// Pixels that follow each other both in a tensor and in a block's buffer, between zeros.
struct Line {
  Index place = 0;  ///< In the buffer, of the first zero.
  Index zeros_before = 0;
  Range pixels;
  Index zeros_after = 0;

  [[nodiscard]] Index size() const { return zeros_before + pixels.size() + zeros_after; }
};

/// Whether each result pixel comes from the data's pixel of the same number alone.
[[nodiscard]] bool is_pointwise(const Window& window);

class Bands {
 public:
  struct Wishes {
    Index block_cells = 0;
    Index workers = 1;           ///< Whom the number of bands should suit.
    bool data_in_place = false;  ///< Whether products could read the data's tensor itself.
  };

  Bands(const Window& window, bool backward, const Extents& data, const Extents& result,
        const Wishes& wishes);

  /// A pointwise convolution sees all its pixels as one row.
  [[nodiscard]] bool is_flat() const { return flat_; }
  /// Whether offsets in a block's data are those in the tensor, from the block's first pixel on.
  [[nodiscard]] bool data_lies_as_tensor() const { return flat_ || unstaged_; }
  [[nodiscard]] bool skips_rows() const { return axes_[1].kernel < axes_[1].data_stride; }
  [[nodiscard]] Index cell_size(std::size_t axis) const { return axes_[axis].cell_size; }
  [[nodiscard]] Index cell_pixels() const { return cell_size(0) * cell_size(1) * cell_size(2); }
  [[nodiscard]] Index cells_across() const { return cells_across_; }
  [[nodiscard]] Index rows_in_block() const { return bands_in_block_ * rows_in_band_; }
  [[nodiscard]] const std::vector<Phase>& phases() const { return phases_; }
  /// How many of a phase's taps read neighbouring pixels, and so can be one run of a product.
  [[nodiscard]] Index adjacent_taps(const Phase& phase) const;

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index blocks() const { return ceil_div(count_, bands_in_block_); }
  /// The first block of some bands, which is empty if there are none.
  [[nodiscard]] Block first_block(Range bands) const;
  [[nodiscard]] Block block(Index number) const { return first_block({number * bands_in_block_, count_}); }

  /// The most pixels in a line of either tensor, which has this many channels.
  [[nodiscard]] Index longest_line(Index channels) const;

  // A block's data, in pixels.

  [[nodiscard]] Index staged_pixels() const { return bands_in_block_ * band_pixels_; }
  /// Where the first cell of each row starts, and the step to the next cell.
  [[nodiscard]] std::vector<Index> row_offsets() const;
  [[nodiscard]] Index cell_step() const { return axes_[2].data_stride; }
  template <class Visit>
  void for_each_data_line(const Block& block, Visit visit) const;

  // A block's result, in pixels. Its rows are sorted by their place in a cell, and `row_cells` long.

  [[nodiscard]] Index phase_offset(const Phase& phase, Index row_cells) const;
  [[nodiscard]] Index result_pixels(Index row_cells) const {
    return rows_in_block() * row_cells * cell_pixels();
  }
  /// Calls `visit(line, whether any tap meets it)`. Zeros fill each row's last cells.
  template <class Visit>
  void for_each_result_line(const Block& block, Index row_cells, Visit visit) const;

 private:
  [[nodiscard]] Index staged(std::size_t axis) const { return axes_[axis].staged; }
  [[nodiscard]] Band band(Index number) const;
  void cut(Index block_cells, Index workers);
  void find_phases();
  /// Some columns of a row, any of which may lie outside the tensor.
  static Line line_of(const Extents& tensor, Index image, Index z, Index y, Range columns, Index place);
  /// An even number of pixels that fit the first-level cache.
  static Index piece_pixels(Index channels) { return round_up(std::max<Index>(4096 / channels, 8), 2); }
  template <class Visit>
  static void for_each_piece(Range pixels, Index channels, Index zeros_after, Visit visit);

  bool flat_;
  bool unstaged_;
  Extents data_;
  Extents result_;
  std::array<StencilAxis, 3> axes_;
  std::vector<Phase> phases_;
  Index band_pixels_ = 0;
  Index cells_across_ = 0;
  Index rows_in_band_ = 0;
  Index bands_across_ = 0;
  Index bands_down_ = 0;
  Index bands_in_block_ = 0;
  Index count_ = 0;
};

template <class Visit>
void Bands::for_each_piece(Range pixels, Index channels, Index zeros_after, Visit visit) {
  const Index most = piece_pixels(channels);
  for (Index first = pixels.begin; first < pixels.end; first += most) {
    const Index end = std::min(first + most, pixels.end);
    visit(Line{first - pixels.begin, 0, {first, end}, end == pixels.end ? zeros_after : 0});
  }
}

template <class Visit>
void Bands::for_each_data_line(const Block& block, Visit visit) const {
  if (flat_) {
    for_each_piece(block.data, data_.channels, 0, visit);
    return;
  }
  for (Index number = 0; number < block.bands.size(); ++number) {
    const Band cells = band(block.bands.begin + number);
    const Index shift = cells.columns.begin * cell_step();
    axes_[0].for_each_needed(cells.z, [&](Index plane, Index z) {
      axes_[1].for_each_needed(cells.rows.begin, [&](Index row, Index y) {
        Index place = number * band_pixels_ + (plane * staged(1) + row) * staged(2);
        for (const Range& piece : axes_[2].pieces) {
          visit(line_of(data_, cells.image, z, y, {piece.begin + shift, piece.end + shift}, place));
          place += piece.size();
        }
      });
    });
  }
}

template <class Visit>
void Bands::for_each_result_line(const Block& block, Index row_cells, Visit visit) const {
  if (cell_pixels() == 1 && (block.rows == 1 || row_cells == block.columns)) {
    for_each_piece(block.result, result_.channels, row_cells - block.columns,
                   [&](const Line& line) { visit(line, true); });
    return;
  }
  const Index row_pixels = row_cells * cell_size(2);
  for (Index number = 0; number < block.bands.size(); ++number) {
    const Band cells = band(block.bands.begin + number);
    const Range columns{cells.columns.begin * cell_size(2), cells.columns.end * cell_size(2)};
    for (Index row = 0; row < cells.rows.size(); ++row) {
      for (Index sheet = 0; sheet < cell_size(0) * cell_size(1); ++sheet) {
        const Index z = sheet / cell_size(1);
        const Index y = sheet % cell_size(1);
        Line line = line_of(result_, cells.image, cells.z * cell_size(0) + z,
                            (cells.rows.begin + row) * cell_size(1) + y, columns,
                            (sheet * rows_in_block() + number * rows_in_band_ + row) * row_pixels);
        line.zeros_after += row_pixels - columns.size();
        visit(line, !axes_[0].phases[z].empty() && !axes_[1].phases[y].empty());
      }
    }
  }
}

}  // namespace lamina::cpu
