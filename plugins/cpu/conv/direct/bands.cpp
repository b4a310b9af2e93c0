#include "conv/direct/bands.hpp"

namespace lamina::cpu {
namespace {

/// Enough cells that large filters are reused well, and few enough that a block stays in the cache.
constexpr Index cells_in_block = 128;
constexpr Index most_cells_across = 2 * cells_in_block;

}  // namespace

Bands::Bands(const Window& window, bool backward, const Extents& data, const Extents& result, Index pitch,
             Index workers)
    : channels_(data.channels), pitch_(pitch) {
  const std::size_t skipped = axes_.size() - window.kernel.size();
  for (std::size_t axis = skipped; axis < axes_.size(); ++axis) {
    axes_[axis] = StencilAxis(window, axis - skipped, backward, result.space[axis]);
  }
  bands_in_row_ = ceil_div(axes_[2].cells, most_cells_across);
  cells_across_ = ceil_div(axes_[2].cells, bands_in_row_);
  const Index planes = result.images * axes_[0].cells;
  const Index wanted_rows = bands_in_row_ > 1 ? 1 : ceil_div(cells_in_block, cells_across_);
  const Index rows = std::min(wanted_rows, ceil_div(planes * axes_[1].cells, workers));
  rows_in_band_ = ceil_div(axes_[1].cells, ceil_div(axes_[1].cells, rows));
  bands_in_plane_ = ceil_div(axes_[1].cells, rows_in_band_) * bands_in_row_;
  bands_in_block_ = bands_in_plane_ == 1 ? rows / rows_in_band_ : 1;
  count_ = planes * bands_in_plane_;
  workers_ = std::min(workers, count_);
  axes_[0].stage_for(1);
  axes_[1].stage_for(rows_in_band_);
  axes_[2].stage_for(cells_across_);
  band_floats_ = element_count(Shape{staged(0), staged(1), staged(2), pitch_});
}

std::vector<Phase> Bands::phases() const {
  std::vector<Phase> phases = {{.taps = {{}}}};
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    std::vector<Phase> longer;
    for (const Phase& outer : phases) {
      for (Index place = 0; place < cell_size(axis); ++place) {
        Phase& phase = longer.emplace_back(Phase{outer.place});
        phase.place[axis] = place;
        for (const StencilTap& slow : outer.taps) {
          for (const StencilTap& fast : axes_[axis].phases[place]) {
            phase.taps.push_back(
                {slow.tap * axes_[axis].kernel + fast.tap, slow.offset * staged(axis) + fast.offset});
          }
        }
      }
    }
    phases = std::move(longer);
  }
  return phases;
}

Index Bands::adjacent_taps(const Phase& phase) const {
  const std::vector<StencilTap>& taps = axes_[2].phases[phase.place[2]];
  const bool adjacent = !taps.empty() && taps.back().offset - taps.front().offset + 1 == std::ssize(taps);
  return adjacent && pitch_ == channels_ ? std::ssize(taps) : 1;
}

Band Bands::band(Index number) const {
  const Index plane = number / bands_in_plane_;
  const Index row = number % bands_in_plane_ / bands_in_row_ * rows_in_band_;
  const Index column = number % bands_in_row_ * cells_across_;
  return {.image = plane / axes_[0].cells,
          .z = plane % axes_[0].cells,
          .rows = {row, std::min(row + rows_in_band_, axes_[1].cells)},
          .columns = {column, std::min(column + cells_across_, axes_[2].cells)}};
}

std::vector<Index> Bands::row_offsets() const {
  std::vector<Index> offsets;
  for (Index number = 0; number < bands_in_block_; ++number) {
    for (Index row = 0; row < rows_in_band_; ++row) {
      offsets.push_back(number * band_floats_ + row * axes_[1].data_stride * staged(2) * pitch_);
    }
  }
  return offsets;
}

void Bands::stage(Reader& data, Index worker, Range block, float* staged_data) const {
  for (Index number = block.begin; number < block.end; ++number, staged_data += band_floats_) {
    stage_band(data, worker, band(number), staged_data);
  }
}

void Bands::stage_band(Reader& data, Index worker, const Band& band, float* staged_data) const {
  const Index shift = band.columns.begin * axes_[2].data_stride;
  axes_[0].for_each_needed(band.z, [&](Index plane, Index z) {
    axes_[1].for_each_needed(band.rows.begin, [&](Index line, Index y) {
      float* pixels = staged_data + (plane * staged(1) + line) * staged(2) * pitch_;
      for (const Range& piece : axes_[2].pieces) {
        data.read_padded(worker, band.image, z, y, {piece.begin + shift, piece.end + shift}, pixels);
        spread_pixels(pixels, piece.size(), channels_, pitch_);
        pixels += piece.size() * pitch_;
      }
    });
  });
}

void Bands::anticipate(const Port& port, Range block, Index rows_per_cell, Prefetch& prefetch) const {
  const Extents& extents = port.extents();
  if (block.size() == 0 || extents.space[0] > 1 || bands_in_row_ > 1) return;
  const Band first = band(block.begin);
  const Band last = band(block.end - 1);
  const auto pixel = [&](Index image, Index row) {
    return extents.row_start(image, 0, std::min(row * rows_per_cell, extents.height()));
  };
  port.anticipate({pixel(first.image, first.rows.begin), pixel(last.image, last.rows.end)}, prefetch);
}

void Bands::anticipate_data(const Reader& data, Range block, Prefetch& prefetch) const {
  const bool skips_rows = axes_[1].kernel < axes_[1].data_stride;
  if (!skips_rows) anticipate(data, block, axes_[1].data_stride, prefetch);
}

void spread_pixels(float* pixels, Index count, Index channels, Index pitch) {
  for (Index pixel = count - 1; pixel > 0 && pitch != channels; --pixel) {
    std::copy_backward(pixels + pixel * channels, pixels + (pixel + 1) * channels,
                       pixels + pixel * pitch + channels);
  }
}

}  // namespace lamina::cpu
