#include "kernels/tiles.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "runtime/powers.hpp"
#include "source/source.hpp"

namespace lamina::gpu {
namespace {

/// Slices are multiples of this, so that they cut no vector and no stage.
constexpr Index slice_unit = 16;
/// Past this, one running sum loses accuracy.
constexpr Index longest_sum = 8192;
/// The most loop turns that any tile takes for one step of depth, if its compiler unrolls nothing.
constexpr Index turns_per_step = 64;

/// The best guess first; for the shared style, from the largest block to the smallest.
std::vector<Tile> usual_tiles(const Profile& profile, const ProductShape& shape) {
  if (profile.style == Style::shared) {
    return {{8, 2, 16, 16, 8}, {8, 2, 16, 8, 8}, {8, 1, 16, 16, 16}, {4, 1, 16, 16, 16}, {4, 1, 8, 8, 16}};
  }
  if (profile.style == Style::direct) return {{4, 2, 8, 8}, {4, 1, 8, 8}, {8, 1, 8, 8}, {4, 2, 16, 2}};
  // Sixteen lanes come with 32 registers, and fewer with 16. Where reads have branches, a compiler does them
  // all first, and each takes a register.
  const Index columns = profile.lanes == 16 ? 4 : 2;
  return {{shape.padded ? 4 : 6, columns}, {shape.padded ? 6 : 4, columns}, {2 * columns, 3}};
}

/// Narrows a tile to the product and to the device's limits.
Tile fitted(Tile tile, const Profile& profile, const ProductShape& shape) {
  const Index items = std::min(tile.group_rows * tile.group_columns, power_below(profile.group_size));
  tile.columns = std::min(tile.columns, shape.vectors());
  tile.group_columns =
      std::min({tile.group_columns, power_above(ceil_div(shape.vectors(), tile.columns)), items});
  tile.group_rows = std::min<Index>(items / tile.group_columns, tile.stage_depth > 0 ? 32 : items);
  // Few rows, as in a first layer's weight gradient, would leave most items idle. Each new tile is a new
  // program, which a small product would not repay.
  if (shape.work() >= large_work) {
    const Index least_rows =
        std::min(ceil_div(tile.stage_depth > 0 ? 32 : 8, tile.group_columns), tile.group_rows);
    tile.group_rows = std::clamp(power_above(ceil_div(shape.rows, tile.rows)), least_rows, tile.group_rows);
    if (profile.style == Style::serial) tile.rows = ceil_div(shape.rows, ceil_div(shape.rows, tile.rows));
  }
  if (shape.rows == 1 && tile.stage_depth == 0) tile = {1, tile.columns, 1, items};

  const auto shared_bytes = [&] {
    constexpr Index stages = 2;
    return 4 * stages * tile.stage_depth * (tile.staged_rows() + tile.staged_vectors() * shape.lanes);
  };
  while (shared_bytes() > profile.shared_bytes)
    tile.stage_depth = tile.stage_depth > 4 ? tile.stage_depth / 2 : 0;
  return tile;
}

Index groups_to_fill(const Profile& profile) {
  return profile.compute_units * (profile.style == Style::shared ? 2 : 4);
}

}  // namespace

std::string Tile::name() const {
  return fmt::format("{}x{} in {}x{} by {}", rows, columns, group_rows, group_columns, stage_depth);
}

Index Tile::groups(const ProductShape& shape) const {
  return shape.batches * ceil_div(shape.rows, rows * group_rows) *
         ceil_div(shape.vectors(), columns * group_columns);
}

std::vector<Tile> tiles_for(const Profile& profile, const ProductShape& shape) {
  std::vector<Tile> tiles;
  for (const Tile& usual : usual_tiles(profile, shape)) {
    const Tile tile = fitted(usual, profile, shape);
    if (std::ranges::find(tiles, tile) == tiles.end()) tiles.push_back(tile);
  }
  if (profile.style != Style::shared) return tiles;

  // The largest block that is mostly used, and of which there are enough once a long depth is sliced.
  const auto best = std::find_if(tiles.begin(), tiles.end() - 1, [&](const Tile& tile) {
    const Index covered = tile.groups(shape) * tile.rows * tile.group_rows * tile.staged_vectors();
    return 4 * shape.batches * shape.rows * shape.vectors() >= 3 * covered &&
           tile.groups(shape) * std::max<Index>(shape.depth() / 1024, 1) >= groups_to_fill(profile);
  });
  std::rotate(tiles.begin(), best, best + 1);
  return tiles;
}

Index slice_depth(const Profile& profile, const ProductShape& shape) {
  const Index depth = std::max<Index>(shape.depth(), 1);
  const Index slices_to_fill =
      ceil_div(groups_to_fill(profile), tiles_for(profile, shape).front().groups(shape));
  Index slice = std::max<Index>(ceil_div(depth, slices_to_fill), profile.software ? 1024 : 128);
  // A processor's tiles take one slice after another, so a slice's operands should stay in its cache.
  if (slice > longest_sum) slice = profile.style == Style::serial ? 1024 : longest_sum / 2;
  // A quarter of the turns is left for the epilogue.
  const Index most =
      std::max<Index>(profile.loop_turns / 4 * 3 / turns_per_step / slice_unit, 1) * slice_unit;
  return round_up(ceil_div(depth, ceil_div(depth, std::min(slice, most))), slice_unit);
}

}  // namespace lamina::gpu
