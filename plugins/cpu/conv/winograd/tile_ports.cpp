#include "conv/winograd/tile_ports.hpp"

#include "conv/filters.hpp"
#include "conv/row_target.hpp"

namespace lamina::cpu {
namespace {

/// Joins lines that follow each other both in the tensor and in memory, since a port is faster on long runs.
template <class Move>
class LineJoiner {
 public:
  LineJoiner(Index channels, Move move) : channels_(channels), move_(move) {}

  void add(Range pixels, float* memory) {
    if (pixels.begin != pixels_.end || memory != memory_ + pixels_.size() * channels_) {
      flush();
      pixels_.begin = pixels.begin;
      memory_ = memory;
    }
    pixels_.end = pixels.end;
  }

  void flush() const {
    if (pixels_.size() > 0) move_(pixels_, memory_);
  }

 private:
  Index channels_;
  Move move_;
  Range pixels_;
  float* memory_ = nullptr;
};

/// How many of the pixels `start`, `start + step` and so on lie before `bound`.
Index steps_before(Index bound, Index start, Index step) {
  return ceil_div(std::max<Index>(bound - start, 0), step);
}

Index parts_together(const Sampling& across, Index channels, Index lanes) {
  const bool adjacent = across.offsets.back() - across.offsets.front() == across.parts() - 1;
  return adjacent && channels < lanes ? across.parts() : 1;
}

}  // namespace

// The last vector that is stored must end within its position. An odd number of cache lines between tiles
// spreads a product's rows over all the cache's sets.
TileBuffer::TileBuffer(const Folding& folding, const Tiling& tiling, Folding::Side side, Index channels,
                       Index lanes)
    : together(parts_together(folding.axes[2].*side, channels, lanes)),
      position(round_up((folding.parts(side) - together) * channels + round_up(together * channels, lanes),
                        lanes)),
      tile((ceil_div(folding.form.positions() * position, line_floats) | 1) * line_floats),
      rows(spaced(tiling.largest_block, tile)) {}

TileGeometry::TileGeometry(const Folding& folding, const Tiling& tiling, Folding::Side side,
                           const Extents& extents, const TileBuffer& buffer)
    : folding_(&folding),
      side_(side),
      extents_(extents),
      buffer_(&buffer),
      overlap_(side == &FoldedAxis::data ? folding.form.taps - 1 : 0),
      span_(folding.form.tile() + overlap_),
      line_floats_(covered({.columns = {0, tiling.widest_row * folding.form.tile()}}).size() *
                   extents.channels) {}

TileGeometry::Sheet TileGeometry::sheet(const TileRow& row, Index number) const {
  const auto& [deep, down, across] = folding_->axes;
  const Index layer = row.plane / down.lattices;
  return {.first_part = number * along(2).parts(),
          .image = layer / deep.cells,
          .z = layer % deep.cells * along(0).step + along(0).offsets[number / along(1).parts()],
          .y = row.rows.begin * along(1).step + along(1).offsets[number % along(1).parts()] +
               row.plane % down.lattices};
}

std::optional<Index> TileGeometry::row_start(const TileRow& row, const Sheet& sheet, Index line) const {
  const Index y = sheet.y + line * along(1).step;
  const bool exists = sheet.z >= 0 && sheet.z < extents_.space[0] && y >= 0 && y < extents_.height();
  if (!exists || line >= row.rows.size() + overlap_) return {};
  return extents_.row_start(sheet.image, sheet.z, y);
}

Range TileGeometry::covered(const TileRow& row) const {
  const Sampling& across = along(2);
  return {
      row.columns.begin * across.step + across.offsets.front(),
      (row.columns.end + overlap_ - 1) * across.step + across.offsets.back() + folding_->axes[2].lattices};
}

Range TileGeometry::clipped(Range columns) const {
  return {std::clamp<Index>(columns.begin, 0, extents_.width()),
          std::clamp<Index>(columns.end, 0, extents_.width())};
}

Range TileGeometry::new_pixels(const TileRow& first, const TileRow& last) const {
  if (folding_->planes() > folding_->images || first.columns.size() < folding_->axes[2].cells) return {};
  const auto pixel = [&](Index image, Index cell) {
    const Index y = cell == 0 ? 0 : (cell + overlap_) * along(1).step + along(1).offsets.front();
    return extents_.row_start(image, 0, std::clamp<Index>(y, 0, extents_.height()));
  };
  return {pixel(first.plane, first.rows.begin), pixel(last.plane, last.rows.end)};
}

template <class Visit>
void TileGeometry::for_each_series(const TileRow& row, const Sheet& sheet, Range held, Index together,
                                   float* tiles, Visit visit) const {
  const Sampling& across = along(2);
  const Index channels = extents_.channels;
  for (Index part = 0; part < across.parts(); part += together) {
    Index cell = row.columns.begin;
    Index advance = folding_->form.tile();
    for (const TileRun& run : row.runs) {
      for (Index lattice = 0; lattice < folding_->axes[2].lattices && run.count > 0; ++lattice) {
        const Index pixel = cell * across.step + across.offsets[part] + lattice;
        visit(TileSeries{.count = run.count,
                         .channels = together * channels,
                         .start = (pixel - held.begin) * channels,
                         .column = across.step * channels,
                         .advance = advance,
                         .width = advance + overlap_,
                         .first_column = steps_before(held.begin, pixel, across.step),
                         .end_column = steps_before(held.end, pixel, across.step),
                         .transformed = tiles + (run.slot + lattice * run.count) * buffer_->tile +
                                        (sheet.first_part + part) * channels,
                         .tile = buffer_->tile,
                         .position = buffer_->position,
                         .block = buffer_->block});
      }
      cell += run.count * advance--;
    }
  }
}

TileReader::TileReader(const Node& node, const Value& input, const CpuDevice& device, const Folding& folding,
                       const Tiling& tiling, Folding::Side side, const TileBuffer& buffer)
    : TileGeometry(folding, tiling, side, Extents(input.shape), buffer),
      port_(node, input, device),
      zeros_(line_floats_) {
  const WinogradTransforms transforms = winograd_for(device.simd().set, folding.form);
  transform_ = side == &FoldedAxis::data ? transforms.data : transforms.result_adjoint;
  in_place_ = buffer_->together == 1 && port_.is_bare();
  staged_floats_ = in_place_ ? 0 : sheets() * span_ * line_floats_;
}

void TileReader::read(Index worker, const TileRow& row, bool follows, float* staged, float* tiles) {
  // Parts that go together do not leave the tensor at the same column, so their lines are padded.
  const Range held = buffer_->together > 1 ? covered(row) : clipped(covered(row));
  for (Index number = 0; number < sheets(); ++number) {
    const Sheet lines_of = sheet(row, number);
    const SourceLines lines = fetch(worker, row, lines_of, held, follows && row.continues ? overlap_ : 0,
                                    in_place_ ? nullptr : staged + number * span_ * line_floats_);
    for_each_series(row, lines_of, held, buffer_->together, tiles,
                    [&](const TileSeries& series) { transform_(lines, series); });
  }
}

/// Staged lines take turns in a ring, where those that a row shares with the one above still lie.
SourceLines TileReader::fetch(Index worker, const TileRow& row, const Sheet& sheet, Range held,
                              Index kept_lines, float* staged) {
  SourceLines lines{};
  LineJoiner joiner(extents_.channels,
                    [&](Range pixels, float* target) { port_.read(worker, pixels, target); });
  for (Index line = 0; line < span_; ++line) {
    const std::optional<Index> start = row_start(row, sheet, line);
    if (!start) {
      lines[line] = zeros_.data();
    } else if (in_place_) {
      lines[line] = port_.in_place() + (*start + held.begin) * extents_.channels;
    } else {
      float* place = staged + (row.rows.begin + line) % span_ * held.size() * extents_.channels;
      lines[line] = place;
      if (line < kept_lines) continue;
      if (buffer_->together > 1) {
        port_.read_padded(worker, sheet.image, sheet.z, sheet.y + line * along(1).step, held, place);
      } else {
        joiner.add({*start + held.begin, *start + held.end}, place);
      }
    }
  }
  joiner.flush();
  return lines;
}

TileWriter::TileWriter(const Node& node, const Value& result, const CpuDevice& device, const Folding& folding,
                       const Tiling& tiling, const TileBuffer& buffer)
    : TileGeometry(folding, tiling, &FoldedAxis::result, Extents(result.shape), buffer),
      port_(node, result, device),
      transforms_(winograd_for(device.simd().set, folding.form)),
      in_place_(is_exact(port_.epilogue())) {
  staged_floats_ = in_place_ ? 0 : span_ * line_floats_;
}

void TileWriter::write(Index worker, const TileRow& row, Range channels, float* staged, float* tiles) {
  const Range held = clipped(covered(row));
  const Epilogue to_staged{.tensor = {reinterpret_cast<std::byte*>(staged)}};
  for (Index number = 0; number < sheets(); ++number) {
    const Sheet lines_of = sheet(row, number);
    std::array<std::optional<Index>, WinogradForm::widest> starts;
    TargetLines lines{};
    for (Index line = 0; line < span_; ++line) {
      const std::optional<Index> start = starts[line] = row_start(row, lines_of, line);
      lines[line] = -1;
      if (start) lines[line] = (in_place_ ? *start + held.begin : line * held.size()) * extents_.channels;
    }
    for_each_series(row, lines_of, held, 1, tiles, [&](TileSeries series) {
      series.channels = channels.size();
      series.first_channel = channels.begin;
      series.start += channels.begin;
      series.transformed += channels.begin;
      transforms_.result(series, in_place_ ? *port_.epilogue() : to_staged, lines);
    });
    LineJoiner joiner(extents_.channels,
                      [&](Range pixels, float* source) { port_.write(worker, pixels, source); });
    for (Index line = 0; line < span_ && !in_place_; ++line) {
      if (const std::optional<Index> start = starts[line])
        joiner.add({*start + held.begin, *start + held.end}, staged + lines[line]);
    }
    joiner.flush();
  }
}

}  // namespace lamina::cpu
