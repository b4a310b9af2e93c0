#pragma once

#include "conv/winograd/tiling.hpp"

// Moves rows of tiles between a tensor's port and a buffer of transformed tiles.

namespace lamina::cpu {

/// A block's transformed tiles. At each position, the channels of the slices or phases lie end to end.
struct TileBuffer {
  Index together = 1;  ///< Neighbouring parts of few channels are read as one, to share a vector.
  Index position = 0;
  Index tile = 0;
  Index block = TileSeries::block_channels;
  std::vector<Index> rows;  ///< The offset of each tile.

  TileBuffer(const Folding& folding, const Tiling& tiling, Folding::Side side, Index channels, Index lanes);

  [[nodiscard]] Index floats() const { return std::ssize(rows) * tile; }
};

/// Where the pixels of a row of tiles lie, in the data or in the result.
class TileGeometry {
 public:
  /// The room that a worker needs for pixels on their way.
  [[nodiscard]] Index staged_floats() const { return staged_floats_; }

 protected:
  /// The lines of a tile in one slice or phase, for all of those across.
  struct Sheet {
    Index first_part = 0;
    Index image = 0;
    Index z = 0;
    Index y = 0;  ///< Of its first line.
  };

  TileGeometry(const Folding& folding, const Tiling& tiling, Folding::Side side, const Extents& extents,
               const TileBuffer& buffer);

  [[nodiscard]] Index sheets() const { return along(0).parts() * along(1).parts(); }
  [[nodiscard]] Sheet sheet(const TileRow& row, Index number) const;
  /// The number of the pixel that starts a line's row of the tensor, if the row of tiles has that line and
  /// the tensor that row.
  [[nodiscard]] std::optional<Index> row_start(const TileRow& row, const Sheet& sheet, Index line) const;
  /// The pixels across that a row of tiles covers, which may reach outside the tensor.
  [[nodiscard]] Range covered(const TileRow& row) const;
  [[nodiscard]] Range clipped(Range columns) const;
  /// The pixels that some rows are the first to cover, if they are one run; otherwise none.
  [[nodiscard]] Range new_pixels(const TileRow& first, const TileRow& last) const;

  /// Calls `visit(series)` for all of a sheet's tiles, whose lines hold these columns. Each series takes
  /// `together` neighbouring parts as one.
  template <class Visit>
  void for_each_series(const TileRow& row, const Sheet& sheet, Range held, Index together, float* tiles,
                       Visit visit) const;

  [[nodiscard]] const Sampling& along(std::size_t axis) const { return folding_->axes[axis].*side_; }

  const Folding* folding_;
  Folding::Side side_;
  Extents extents_;
  const TileBuffer* buffer_;
  Index overlap_;  ///< The cells that a tile shares with the next.
  Index span_;     ///< The cells that a full tile covers.
  Index line_floats_;
  Index staged_floats_ = 0;
};

class TileReader : public TileGeometry {
 public:
  TileReader(const Node& node, const Value& input, const CpuDevice& device, const Folding& folding,
             const Tiling& tiling, Folding::Side side, const TileBuffer& buffer);

  void begin(const Arguments& arguments) { port_.begin(arguments); }
  /// `follows` says that the worker has just read the row before this one in the list.
  void read(Index worker, const TileRow& row, bool follows, float* staged, float* tiles);
  void anticipate(const TileRow& first, const TileRow& last, Prefetch& prefetch) const {
    port_.anticipate(new_pixels(first, last), prefetch);
  }

 private:
  SourceLines fetch(Index worker, const TileRow& row, const Sheet& sheet, Range held, Index kept_lines,
                    float* staged);

  Reader port_;
  WinogradTransforms::FromPixels transform_;
  bool in_place_ = false;
  std::vector<float> zeros_;
};

class TileWriter : public TileGeometry {
 public:
  TileWriter(const Node& node, const Value& result, const CpuDevice& device, const Folding& folding,
             const Tiling& tiling, const TileBuffer& buffer);

  void begin(const Arguments& arguments) { port_.begin(arguments); }
  /// Whether `write` takes some of the channels alone.
  [[nodiscard]] bool is_in_place() const { return in_place_; }
  void write(Index worker, const TileRow& row, Range channels, float* staged, float* tiles);
  void end() { port_.end(); }
  void anticipate(const TileRow& first, const TileRow& last, Prefetch& prefetch) const {
    port_.anticipate(new_pixels(first, last), prefetch);
  }

 private:
  Writer port_;
  WinogradTransforms transforms_;
  bool in_place_ = false;
};

}  // namespace lamina::cpu
