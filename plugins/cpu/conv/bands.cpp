#include "conv/bands.hpp"

#include <limits>

namespace lamina::cpu {
namespace {

/// Enough cells that large filters are reused well, and few enough that a block stays in the cache.
constexpr Index cells_in_block = 128;

}  // namespace

Bands::Axis::Axis(const Window& window, std::size_t axis, bool backward, Index result_extent)
    : cell_size(backward ? window.stride[axis] : 1),
      data_stride(backward ? 1 : window.stride[axis]),
      first(std::numeric_limits<Index>::max()),
      kernel(window.kernel[axis]),
      phases(cell_size) {
  cells = ceil_div(result_extent, cell_size);
  for (Index tap = 0; tap < kernel; ++tap) {
    const Index shift = tap * window.dilation[axis] - window.pad_before[axis];
    const Index phase = (shift % cell_size + cell_size) % cell_size;
    phases[phase].push_back({tap, backward ? (phase - shift) / cell_size : shift});
    first = std::min(first, phases[phase].back().offset);
  }
  for (std::vector<StencilTap>& taps : phases) {
    std::ranges::sort(taps, {}, &StencilTap::offset);
    for (StencilTap& tap : taps) {
      tap.offset -= first;
      reach = std::max(reach, tap.offset + 1);
    }
  }
}

void Bands::Axis::stage_for(Index staged_cells) {
  needed.resize((staged_cells - 1) * data_stride + reach);
  for (const std::vector<StencilTap>& taps : phases) {
    for (const StencilTap& tap : taps) {
      for (Index cell = 0; cell < staged_cells; ++cell) needed[cell * data_stride + tap.offset] = true;
    }
  }
}

Bands::Bands(const Window& window, bool backward, const Extents& data, const Extents& result, Index pitch,
             Index workers)
    : channels_(data.channels), pitch_(pitch) {
  const std::size_t skipped = axes_.size() - window.kernel.size();
  for (std::size_t axis = skipped; axis < axes_.size(); ++axis) {
    axes_[axis] = Axis(window, axis - skipped, backward, result.space[axis]);
  }
  const Index planes = result.images * axes_[0].cells;
  const Index rows =
      std::min(ceil_div(cells_in_block, cells_across()), ceil_div(planes * axes_[1].cells, workers));
  rows_in_band_ = ceil_div(axes_[1].cells, ceil_div(axes_[1].cells, rows));
  bands_in_plane_ = ceil_div(axes_[1].cells, rows_in_band_);
  bands_in_block_ = bands_in_plane_ == 1 ? rows / rows_in_band_ : 1;
  count_ = planes * bands_in_plane_;
  workers_ = std::min(workers, count_);
  axes_[0].stage_for(1);
  axes_[1].stage_for(rows_in_band_);
  axes_[2].stage_for(cells_across());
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
  const Index first = number % bands_in_plane_ * rows_in_band_;
  return {plane / axes_[0].cells,
          plane % axes_[0].cells,
          {first, std::min(first + rows_in_band_, axes_[1].cells)}};
}

std::vector<Index> Bands::row_offsets() const {
  std::vector<Index> offsets;
  for (Index number = 0; number < bands_in_block_; ++number) {
    for (Index row = 0; row < rows_in_band_; ++row) {
      offsets.push_back(number * band_floats() + row * axes_[1].data_stride * staged(2) * pitch_);
    }
  }
  return offsets;
}

void Bands::stage(Reader& data, Index worker, Range block, float* staged_data) const {
  const auto& [deep, down, across] = axes_;
  for (Index number = block.begin; number < block.end; ++number, staged_data += band_floats()) {
    const Band own = band(number);
    for (Index z = 0; z < staged(0); ++z) {
      for (Index y = 0; y < (own.rows.size() - 1) * down.data_stride + down.reach; ++y) {
        if (!deep.needed[z] || !down.needed[y]) continue;
        float* row = staged_data + (z * staged(1) + y) * staged(2) * pitch_;
        data.read_padded(worker, own.image, own.z * deep.data_stride + deep.first + z,
                         own.rows.begin * down.data_stride + down.first + y,
                         {across.first, across.first + staged(2)}, row);
        spread_pixels(row, staged(2), channels_, pitch_);
      }
    }
  }
}

void Bands::anticipate(const Port& port, Range block, Index rows_per_cell, Prefetch& prefetch) const {
  const Extents& extents = port.extents();
  if (block.size() == 0 || extents.space[0] > 1) return;
  const Band first = band(block.begin);
  const Band last = band(block.end - 1);
  const auto pixel = [&](Index image, Index row) {
    return extents.row_start(image, 0, std::min(row * rows_per_cell, extents.height()));
  };
  port.anticipate({pixel(first.image, first.rows.begin), pixel(last.image, last.rows.end)}, prefetch);
}

void Bands::anticipate_data(const Reader& data, Range block, Prefetch& prefetch) const {
  const bool skips_rows = axes_[1].reach < axes_[1].data_stride;
  if (!skips_rows) anticipate(data, block, axes_[1].data_stride, prefetch);
}

void spread_pixels(float* pixels, Index count, Index channels, Index pitch) {
  for (Index pixel = count - 1; pixel > 0 && pitch != channels; --pixel) {
    std::copy_backward(pixels + pixel * channels, pixels + (pixel + 1) * channels,
                       pixels + pixel * pitch + channels);
  }
}

}  // namespace lamina::cpu
