#include "conv/winograd/tiling.hpp"

namespace lamina::cpu {
namespace {

std::size_t kind_of(const TileRow& row, std::size_t run) { return row.is_short ? 2 + run : 1 - run; }

/// Gives the tiles of some rows their slots.
TileBlock make_block(std::vector<TileRow>& all_rows, Range rows, Index lattices) {
  TileBlock block{.rows = rows};
  Index slot = 0;
  for (std::size_t kind = 0; kind < block.ends.size(); ++kind) {
    for (TileRow& row : std::span(all_rows).subspan(rows.begin, rows.size())) {
      for (std::size_t run = 0; run < row.runs.size(); ++run) {
        if (kind_of(row, run) == kind)
          row.runs[run].slot = std::exchange(slot, slot + row.runs[run].count * lattices);
      }
    }
    block.ends[kind] = slot;
  }
  return block;
}

}  // namespace

TileAxis::TileAxis(Index outputs, Index tile_size)
    : extent(outputs),
      tile(tile_size),
      count(ceil_div(outputs, tile_size)),
      full(std::max<Index>(outputs - count * (tile_size - 1), 0)) {}

Tiling::Tiling(const Folding& folding, Index teams, Index workers, Index block_tiles) {
  const TileAxis down(folding.axes[1].cells, folding.form.tile());
  const TileAxis across(folding.axes[2].cells, folding.form.tile());
  const Index lattices = folding.axes[2].lattices;
  const Index parts = std::min(across.count, std::max(ceil_div(across.count * lattices, block_tiles),
                                                      ceil_div(workers, folding.planes() * down.count)));
  widest_row = ceil_div(across.count, parts);
  for (Index plane = 0; plane < folding.planes(); ++plane) {
    for (Index part = 0; part < parts; ++part) {
      const Range tiles = Range{0, across.count}.share(part, parts);
      const Index full = std::clamp(across.full, tiles.begin, tiles.end) - tiles.begin;
      for (Index y = 0; y < down.count; ++y) {
        rows.push_back({.plane = plane,
                        .rows = down.outputs({y, y + 1}),
                        .columns = across.outputs(tiles),
                        .is_short = y >= down.full,
                        .continues = y > 0,
                        .runs = {{{full}, {tiles.size() - full}}}});
      }
    }
  }

  blocks.resize(std::min(teams, std::ssize(rows)));
  const Index block_rows = ceil_div(block_tiles, widest_row * lattices);
  for (Index team = 0; team < std::ssize(blocks); ++team) {
    const Range own = Range{0, std::ssize(rows)}.share(team, std::ssize(blocks));
    const Index count = ceil_div(own.size(), block_rows);
    for (Index block = 0; block < count; ++block) {
      blocks[team].push_back(make_block(rows, own.share(block, count), lattices));
      largest_block = std::max(largest_block, blocks[team].back().ends.back());
    }
  }
}

}  // namespace lamina::cpu
