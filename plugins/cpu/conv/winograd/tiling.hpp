#pragma once

#include "conv/winograd/folding.hpp"

// Cuts a folded convolution's cells into Winograd tiles.
//
// A tile's last output along an axis is the only one that needs the last position on that axis, so a
// tile that is one output short saves that row or column of products. Extents that are no multiple of
// the tile end in short tiles rather than in padding: 14 is 4 + 4 + 3 + 3.

namespace lamina::cpu {

struct TileAxis {
  Index extent;
  Index tile;
  Index count;
  Index full;  ///< How many tiles, the first ones, are not short.

  TileAxis(Index outputs, Index tile_size);

  /// The first output of a tile.
  [[nodiscard]] Index start(Index number) const { return number * (tile - 1) + std::min(number, full); }
  /// The outputs of some tiles, as far as the axis goes.
  [[nodiscard]] Range outputs(Range tiles) const {
    return {start(tiles.begin), std::min(start(tiles.end), extent)};
  }
  /// The transformed positions of all the tiles, when a full one has `side`.
  [[nodiscard]] Index positions(Index side) const { return count * (side - 1) + full; }
};

/// Tiles that lie side by side in a block's buffers. Those of each further lattice across follow them.
struct TileRun {
  Index count = 0;
  Index slot = 0;
};

/// A row of tiles; in a wide image, a part of one.
struct TileRow {
  Index plane = 0;
  Range rows;
  Range columns;
  bool is_short = false;
  bool continues = false;       ///< It lies just below the row before it in the list.
  std::array<TileRun, 2> runs;  ///< Its full tiles, then its short ones.
};

/// Rows of tiles that go through the products together. Their tiles are sorted so that those which need
/// any one position are consecutive: short in width only, full, short in height only, short in both.
struct TileBlock {
  Range rows;
  std::array<Index, 4> ends{};  ///< Of each kind of tile.

  [[nodiscard]] Range tiles_at(bool last_row, bool last_column) const {
    if (last_row) return {last_column ? ends[0] : 0, ends[1]};
    return last_column ? Range{ends[0], ends[2]} : Range{0, ends[3]};
  }
};

struct Tiling {
  std::vector<TileRow> rows;
  std::vector<std::vector<TileBlock>> blocks;  ///< For each team of workers.
  Index widest_row = 0;                        ///< In tiles of one lattice.
  Index largest_block = 0;                     ///< In tiles.

  /// Shares the rows evenly among at most `teams`, in blocks of about `block_tiles`. Rows are cut where they
  /// are longer than that, or fewer than `workers`.
  Tiling(const Folding& folding, Index teams, Index workers, Index block_tiles);
};

}  // namespace lamina::cpu
