#include "links.hpp"

#include <algorithm>

namespace lamina::reference {

Planes::Planes(const Shape& x_shape, const Shape& y_shape)
    : x_extents(x_shape.begin() + 2, x_shape.end()),
      y_extents(y_shape.begin() + 2, y_shape.end()),
      x_size(element_count(x_extents)),
      y_size(element_count(y_extents)),
      count(x_shape[0] * x_shape[1]) {}

Links Planes::join(const std::function<Links(std::size_t axis)>& links_along) const {
  Links joined = {Link{}};
  for (std::size_t axis = 0; axis < x_extents.size(); ++axis) {
    const Links along = links_along(axis);
    Links longer;
    longer.reserve(joined.size() * along.size());
    for (const Link& outer : joined) {
      for (const Link& inner : along) {
        longer.push_back({.output = outer.output * y_extents[axis] + inner.output,
                          .input = outer.input * x_extents[axis] + inner.input,
                          .weight = outer.weight * inner.weight});
      }
    }
    joined = std::move(longer);
  }
  return joined;
}

void mix(const Planes& planes, const Links& links, const float* x, float* y) {
  for (Index plane = 0; plane < planes.count; ++plane) {
    std::vector<double> sums(planes.y_size);
    for (const Link& link : links) sums[link.output] += link.weight * x[plane * planes.x_size + link.input];
    store(sums, y + plane * planes.y_size);
  }
}

void spread(const Planes& planes, const Links& links, const float* dy, float* dx) {
  for (Index plane = 0; plane < planes.count; ++plane) {
    std::vector<double> sums(planes.x_size);
    for (const Link& link : links) sums[link.input] += link.weight * dy[plane * planes.y_size + link.output];
    store(sums, dx + plane * planes.x_size);
  }
}

void store(const std::vector<double>& sums, float* target) {
  std::ranges::transform(sums, target, [](double sum) { return static_cast<float>(sum); });
}

}  // namespace lamina::reference
