#include "compile/flat_regions.hpp"

#include <algorithm>
#include <numeric>

namespace lamina {
namespace {

using Loop = FlatRegion::Loop;
using Side = FlatRegion::Side;

Shape row_major(const Shape& shape) { return strides({.shape = shape}); }
Index dot(const Shape& first, const Shape& second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), Index{0});
}

/// Numbers some offsets by their digits: origin + the sum of digit * stride.
struct Grid {
  Index origin = 0;
  Shape extents;
  Shape strides;  ///< Descending.

  [[nodiscard]] std::optional<Shape> digits(Index offset) const {
    Shape found;
    offset -= origin;
    for (std::size_t i = 0; i < extents.size() && offset >= 0; ++i) {
      found.push_back(std::min(offset / strides[i], extents[i] - 1));
      offset -= found.back() * strides[i];
    }
    return offset == 0 ? std::optional(found) : std::nullopt;
  }
};

/// Splits each loop where it would carry from one digit into the next, and puts the shortest strides first.
void split_loops(FlatRegion& region, Side side, const Grid& grid) {
  std::vector<Loop>& loops = region.loops;
  for (const Index stride : grid.strides) {
    for (std::size_t i = 0; i < loops.size(); ++i) {
      const auto [extent, strides] = loops[i];
      const Index turns = stride / std::abs(strides[side]);
      if (stride % strides[side] != 0 || turns <= 1 || turns >= extent || extent % turns != 0) continue;
      loops[i].extent = turns;
      loops.push_back({extent / turns, {strides[0] * turns, strides[1] * turns}});
    }
  }
  std::ranges::sort(loops, {}, [&](const Loop& loop) { return std::abs(loop.strides[side]); });
}

/// The largest box at the start of a region over which a grid's digits change evenly.
struct Box {
  Shape start;               ///< The digits of its first element.
  Shape extents;             ///< For each loop.
  std::vector<Shape> steps;  ///< What a turn of each loop adds to the digits.

  Box(const FlatRegion& region, Side side, const Grid& grid, Shape first) : start(std::move(first)) {
    Shape low = start;
    Shape high = start;
    for (const Loop& loop : region.loops) {
      const std::optional<Shape> second = grid.digits(region.origins[side] + loop.strides[side]);
      Shape& step = steps.emplace_back(second.value_or(start));
      Index more = second ? loop.extent - 1 : 0;
      for (std::size_t i = 0; i < step.size(); ++i) {
        step[i] -= start[i];
        if (step[i] > 0) more = std::min(more, (grid.extents[i] - 1 - high[i]) / step[i]);
        if (step[i] < 0) more = std::min(more, low[i] / -step[i]);
      }
      for (std::size_t i = 0; i < step.size(); ++i) (step[i] > 0 ? high : low)[i] += more * step[i];
      extents.push_back(more + 1);
    }
  }
};

void drop_single_turns(FlatRegion& region) {
  std::erase_if(region.loops, [](const Loop& loop) { return loop.extent == 1; });
}

/// Takes from the start of `part` what it reads of one writer, and adds what is left of it to `rest`.
std::optional<FlatRegion> take_start(FlatRegion part, FlatRegion writer, std::vector<FlatRegion>& rest) {
  std::ranges::sort(writer.loops, std::greater{}, [](const Loop& loop) { return loop.strides[Side::to]; });
  Grid grid{writer.origins[Side::to]};
  Shape source_strides;
  for (const Loop& loop : writer.loops) {
    if (loop.strides[Side::to] <= 0) return {};
    grid.extents.push_back(loop.extent);
    grid.strides.push_back(loop.strides[Side::to]);
    source_strides.push_back(loop.strides[Side::from]);
  }
  const std::optional<Shape> first = grid.digits(part.origins[Side::from]);
  if (!first) return {};
  split_loops(part, Side::from, grid);
  const Box box(part, Side::from, grid, *first);

  FlatRegion taken{writer.source,
                   {writer.origins[Side::from] + dot(box.start, source_strides), part.origins[Side::to]}};
  for (std::size_t i = 0; i < part.loops.size(); ++i) {
    Loop& loop = part.loops[i];
    taken.loops.push_back({box.extents[i], {dot(box.steps[i], source_strides), loop.strides[Side::to]}});
    if (box.extents[i] == loop.extent) continue;
    FlatRegion& left = rest.emplace_back(part);
    left.loops[i].extent -= box.extents[i];
    for (const Side side : {Side::from, Side::to}) left.origins[side] += box.extents[i] * loop.strides[side];
    drop_single_turns(left);
    loop.extent = box.extents[i];
  }
  drop_single_turns(taken);
  return taken;
}

/// Gives the loops their axes and steps on one side, and returns that side's origin.
std::optional<Shape> find_axes(const FlatRegion& region, Side side, const Grid& axes,
                               std::vector<CopyLoop>& loops) {
  std::optional<Shape> origin = axes.digits(region.origins[side]);
  if (!origin) return {};
  const Box box(region, side, axes, *origin);
  for (std::size_t i = 0; i < loops.size(); ++i) {
    const Shape& step = box.steps[i];
    const auto moves = [](Index by) { return by != 0; };
    if (box.extents[i] != region.loops[i].extent || std::ranges::count_if(step, moves) != 1) return {};
    const auto axis = static_cast<int>(std::ranges::find_if(step, moves) - step.begin());
    loops[i].extent = box.extents[i];
    (side == Side::from ? loops[i].source_axis : loops[i].target_axis) = axis;
    (side == Side::from ? loops[i].source_step : loops[i].target_step) = step[axis];
  }
  return origin;
}

}  // namespace

std::vector<FlatRegion> flat_regions(const Node& copy) {
  const Shape to = row_major(copy.outputs[0].shape);
  std::vector<FlatRegion> regions;
  for (const CopyRegion& region : std::get<Copy>(copy.op).regions) {
    if (std::ranges::count(region.loops, 0, &CopyLoop::extent) > 0) continue;
    const Shape from = row_major(copy.inputs[region.input].shape);
    FlatRegion flat{copy.inputs[region.input],
                    {dot(region.source_origin, from), dot(region.target_origin, to)}};
    for (const CopyLoop& loop : region.loops) {
      flat.loops.push_back(
          {loop.extent,
           {from[loop.source_axis] * loop.source_step, to[loop.target_axis] * loop.target_step}});
    }
    drop_single_turns(flat);
    regions.push_back(std::move(flat));
  }
  return regions;
}

std::optional<std::vector<FlatRegion>> read_through(const FlatRegion& reader,
                                                    std::span<const FlatRegion> writers, std::size_t most) {
  std::vector<FlatRegion> found;
  for (std::vector<FlatRegion> rest = {reader}; !rest.empty();) {
    const FlatRegion part = std::move(rest.back());
    rest.pop_back();
    std::optional<FlatRegion> taken;
    for (const FlatRegion& writer : writers) {
      if (!taken) taken = take_start(part, writer, rest);
    }
    if (!taken || found.size() == most) return {};
    found.push_back(std::move(*taken));
  }
  return found;
}

std::optional<CopyRegion> along_axes(FlatRegion region, const Shape& target) {
  const Grid from{0, region.source.shape, row_major(region.source.shape)};
  const Grid to{0, target, row_major(target)};
  split_loops(region, Side::from, from);
  split_loops(region, Side::to, to);
  std::vector<CopyLoop> loops(region.loops.size());
  const std::optional<Shape> source_origin = find_axes(region, Side::from, from, loops);
  const std::optional<Shape> target_origin = find_axes(region, Side::to, to, loops);
  if (!source_origin || !target_origin) return {};
  std::ranges::reverse(loops);
  return CopyRegion{0, *source_origin, *target_origin, std::move(loops)};
}

}  // namespace lamina
