#pragma once

#include "data/geometry.hpp"

namespace lamina {

/// A normalised sample as [planes, height, width, cell]. A volume's slices are planes too, a signal is one
/// row, and only a sample that is channels-last has several values in a cell.
struct Grid {
  std::span<float> values;
  Size size;
  Index cell = 1;

  /// For a sample of this shape.
  [[nodiscard]] static Grid of(std::span<float> values, std::span<const Index> shape, bool channels_last);

  /// Moves the contents right and down. Zeros come in.
  void shift(Index right, Index down) const;
  /// Sets a rectangle of each plane to zero.
  void clear(Index left, Index top, Size part) const;
};

/// One of the eight ways to lay a square on itself. The axes are exchanged first.
struct Symmetry {
  bool exchange = false;
  bool mirror_x = false;
  bool mirror_y = false;

  void apply(const Grid& grid) const;
  [[nodiscard]] Box apply(Box box, Size size) const;
};

}  // namespace lamina
