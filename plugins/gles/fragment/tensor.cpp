#include "fragment/tensor.hpp"

namespace lamina::gles {

Geometry Geometry::of(Shape shape, std::size_t rank) {
  if (rank > shape.size()) shape.insert(shape.begin(), rank - shape.size(), 1);
  if (shape.size() < 3) shape.resize(3, 1);
  return {shape[0], shape[1], {shape.back(), element_count(std::span(shape).subspan(2, shape.size() - 3))}};
}

void Sheet::set_entry(Point at, Index first, Index second) {
  auto byte = entries.begin() + (at.y * size.x + at.x) * lanes;
  for (const Index number : {first % 256, first / 256, second % 256, second / 256})
    *byte++ = static_cast<std::uint8_t>(number);
}

}  // namespace lamina::gles
