#include "data/grid.hpp"

#include <algorithm>

namespace lamina {
namespace {

/// Reverses the order of the `count` items, of `length` values each, in every run of that many.
void mirror(std::span<float> values, Index count, Index length) {
  for (auto run = values.begin(); run != values.end(); run += count * length) {
    if (length == 1) {
      std::reverse(run, run + count);
      continue;
    }
    for (Index i = 0; i < count / 2; ++i)
      std::swap_ranges(run + i * length, run + (i + 1) * length, run + (count - 1 - i) * length);
  }
}

/// Moves the contents of every run of `length` values towards its end.
void shift_runs(std::span<float> values, Index length, Index distance) {
  const Index gap = std::min(std::abs(distance), length);
  for (auto run = values.begin(); run != values.end(); run += length) {
    if (distance > 0) {
      std::shift_right(run, run + length, gap);
      std::fill_n(run, gap, 0.0F);
    } else {
      std::fill_n(std::shift_left(run, run + length, gap), gap, 0.0F);
    }
  }
}

void transpose(const Grid& grid) {
  const Index side = grid.size.width;
  for (auto plane = grid.values.begin(); plane != grid.values.end(); plane += side * side * grid.cell) {
    const auto at = [&](Index row, Index column) { return plane + (row * side + column) * grid.cell; };
    for (Index y = 0; y < side; ++y) {
      for (Index x = 0; x < y; ++x) std::swap_ranges(at(y, x), at(y, x + 1), at(x, y));
    }
  }
}

}  // namespace

Grid Grid::of(std::span<float> values, std::span<const Index> shape, bool channels_last) {
  if (channels_last) return {values, {shape[1], shape[0]}, shape[2]};
  return {values, {shape.size() > 1 ? shape.back() : 1, shape.size() > 2 ? shape[shape.size() - 2] : 1}};
}

void Grid::shift(Index right, Index down) const {
  const Index row = size.width * cell;
  if (right != 0) shift_runs(values, row, right * cell);
  if (down != 0) shift_runs(values, size.height * row, down * row);
}

void Grid::clear(Index left, Index top, Size part) const {
  const Index row = size.width * cell;
  for (auto plane = values.begin(); plane != values.end(); plane += size.height * row) {
    for (Index y = top; y < top + part.height; ++y)
      std::fill_n(plane + y * row + left * cell, part.width * cell, 0.0F);
  }
}

void Symmetry::apply(const Grid& grid) const {
  if (exchange) transpose(grid);
  if (mirror_x) mirror(grid.values, grid.size.width, grid.cell);
  if (mirror_y) mirror(grid.values, grid.size.height, grid.size.width * grid.cell);
}

Box Symmetry::apply(Box box, Size size) const {
  const Box whole = size.box();
  if (exchange) box = {box.top, box.left, box.bottom, box.right};
  if (mirror_x) box = {whole.right - box.right, box.top, whole.right - box.left, box.bottom};
  if (mirror_y) box = {box.left, whole.bottom - box.bottom, box.right, whole.bottom - box.top};
  return box;
}

}  // namespace lamina
