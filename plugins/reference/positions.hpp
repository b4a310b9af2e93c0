#pragma once

#include <lamina/tensor.hpp>

namespace lamina::reference {

/// Calls `visit(position)` for each position of `shape`, in row-major order.
template <class Visit>
void for_each_position(const Shape& shape, Visit visit) {
  Shape position(shape.size(), 0);
  for (Index left = element_count(shape); left > 0; --left) {
    visit(position);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (++position[axis] < shape[axis]) break;
      position[axis] = 0;
    }
  }
}

/// The row-major offset in a tensor of `shape` that `position` reads, broadcasting as NumPy does.
[[nodiscard]] inline Index broadcast_offset(std::span<const Index> shape, std::span<const Index> position) {
  position = position.last(shape.size());
  Index offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) offset = offset * shape[axis] + position[axis];
  }
  return offset;
}

}  // namespace lamina::reference
