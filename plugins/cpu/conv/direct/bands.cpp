#include "conv/direct/bands.hpp"

#include <numeric>

namespace lamina::cpu {
namespace {

Extents as_one_row(Extents extents) {
  extents.space = {1, 1, extents.row_start(extents.images, 0, 0)};
  extents.images = 1;
  return extents;
}

bool is_unpadded(const Window& window) {
  const Shape zeros(window.kernel.size(), 0);
  return window.pad_before == zeros && window.pad_after == zeros;
}

}  // namespace

bool is_pointwise(const Window& window) {
  const Shape ones(window.kernel.size(), 1);
  return window.kernel == ones && window.stride == ones && is_unpadded(window);
}

Bands::Bands(const Window& window, bool backward, const Extents& data, const Extents& result,
             const Wishes& wishes)
    : flat_(is_pointwise(window)),
      unstaged_(wishes.data_in_place && !flat_ && !backward && is_unpadded(window) && data.space[0] == 1),
      data_(flat_ ? as_one_row(data) : data),
      result_(flat_ ? as_one_row(result) : result) {
  const std::size_t skipped = axes_.size() - window.kernel.size();
  for (std::size_t axis = skipped; axis < axes_.size(); ++axis) {
    axes_[axis] = StencilAxis(window, axis - skipped, backward, result_.space[axis]);
  }
  cut(wishes.block_cells, wishes.workers);
  const std::array band_cells = {Index{1}, rows_in_band_, cells_across_};
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (unstaged_) {
      axes_[axis].staged = data_.space[axis];
    } else {
      axes_[axis].stage_for(band_cells[axis]);
    }
  }
  band_pixels_ = element_count(Shape{staged(0), staged(1), staged(2)});
  find_phases();
}

void Bands::cut(Index block_cells, Index workers) {
  const Index planes = result_.images * axes_[0].cells;
  const Index rows = axes_[1].cells;
  const Index columns = axes_[2].cells;
  // Where a worker has few of the things that are cut, the cuts make its share equal to the others'.
  const auto parts = [&](Index things, Index length, Index longest_part) {
    const Index unit = things < 8 * workers ? workers / std::gcd(things, workers) : 1;
    return std::min(round_up(ceil_div(length, longest_part), unit), length);
  };
  bands_across_ = rows == 1 || columns > 2 * block_cells ? parts(planes * rows, columns, block_cells) : 1;
  cells_across_ = ceil_div(columns, bands_across_);
  const Index wanted_rows = ceil_div(block_cells, cells_across_);
  bands_down_ = bands_across_ > 1 ? rows : parts(planes, rows, wanted_rows);
  rows_in_band_ = ceil_div(rows, bands_down_);
  count_ = planes * bands_down_ * bands_across_;
  bands_in_block_ =
      count_ == planes ? std::clamp<Index>(wanted_rows / rows, 1, ceil_div(planes, workers)) : 1;
}

void Bands::find_phases() {
  phases_ = {{.taps = {{}}}};
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    std::vector<Phase> longer;
    for (const Phase& outer : phases_) {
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
    phases_ = std::move(longer);
  }
}

Index Bands::adjacent_taps(const Phase& phase) const {
  const std::vector<StencilTap>& taps = axes_[2].phases[phase.place[2]];
  const bool adjacent = !taps.empty() && taps.back().offset - taps.front().offset + 1 == std::ssize(taps);
  return adjacent ? std::ssize(taps) : 1;
}

Band Bands::band(Index number) const {
  const Index plane = number / (bands_down_ * bands_across_);
  return {.image = plane / axes_[0].cells,
          .z = plane % axes_[0].cells,
          .rows = Range{0, axes_[1].cells}.share(number / bands_across_ % bands_down_, bands_down_),
          .columns = Range{0, axes_[2].cells}.share(number % bands_across_, bands_across_)};
}

Block Bands::first_block(Range bands) const {
  bands.end = std::min(bands.end, bands.begin + bands_in_block_);
  if (bands.size() == 0) return {};
  const Band first = band(bands.begin);
  const Band last = band(bands.end - 1);
  const auto span = [&](const Extents& tensor, Index StencilAxis::* step) {
    const auto pixel = [&](const Band& cells, Index row, Index column) {
      const Index z = std::min(cells.z * (axes_[0].*step), tensor.space[0] - 1);
      const Index y = std::min(row * (axes_[1].*step), tensor.height());
      return tensor.row_start(cells.image, z, y) + std::min(column * (axes_[2].*step), tensor.width());
    };
    if (tensor.space[0] > 1 && axes_[0].*step > 1) return Range{};
    const Index begin = pixel(first, first.rows.begin, first.columns.begin);
    return Range{begin, bands_across_ > 1 ? pixel(last, last.rows.begin, last.columns.end)
                                          : pixel(last, last.rows.end, 0)};
  };
  return {.bands = bands,
          .rows = first.rows.size() * bands.size(),
          .columns = first.columns.size(),
          .data = span(data_, &StencilAxis::data_stride),
          .result = span(result_, &StencilAxis::cell_size)};
}

Index Bands::longest_line(Index channels) const {
  const Index piece = piece_pixels(channels) + 2;
  return flat_ ? piece : std::max({piece, staged(2), (cells_across_ + 1) * cell_size(2)});
}

std::vector<Index> Bands::row_offsets() const {
  std::vector<Index> offsets;
  for (Index number = 0; number < bands_in_block_; ++number) {
    for (Index row = 0; row < rows_in_band_; ++row) {
      offsets.push_back(number * band_pixels_ + row * axes_[1].data_stride * staged(2));
    }
  }
  return offsets;
}

Index Bands::phase_offset(const Phase& phase, Index row_cells) const {
  const Index sheet = phase.place[0] * cell_size(1) + phase.place[1];
  return sheet * rows_in_block() * row_cells * cell_size(2) + phase.place[2];
}

Line Bands::line_of(const Extents& tensor, Index image, Index z, Index y, Range columns, Index place) {
  const bool row_exists = z >= 0 && z < tensor.space[0] && y >= 0 && y < tensor.height();
  const Index first = std::clamp<Index>(0, columns.begin, columns.end);
  const Index last = std::clamp(row_exists ? tensor.width() : 0, first, columns.end);
  const Index start = first < last ? tensor.row_start(image, z, y) : -first;
  return {place, first - columns.begin, {start + first, start + last}, columns.end - last};
}

}  // namespace lamina::cpu
