#include "data/geometry.hpp"

#include <algorithm>
#include <cmath>

namespace lamina {

Size size_of(const Box& box) { return {std::llround(box.width()), std::llround(box.height())}; }

Box box_at(double left, double top, double width, double height) {
  return {left, top, left + width, top + height};
}

Box intersection(const Box& box, const Box& bounds) {
  const auto x = [&](double value) { return std::clamp(value, bounds.left, bounds.right); };
  const auto y = [&](double value) { return std::clamp(value, bounds.top, bounds.bottom); };
  return {x(box.left), y(box.top), x(box.right), y(box.bottom)};
}

Box to_input(const Box& box, const Placement& placement) {
  const auto& [from, to, quarter_turns] = placement;
  Box shares{(box.left - from.left) / from.width(), (box.top - from.top) / from.height(),
             (box.right - from.left) / from.width(), (box.bottom - from.top) / from.height()};
  for (int turn = 0; turn < quarter_turns; ++turn) {
    shares = {1 - shares.bottom, shares.left, 1 - shares.top, shares.right};
  }
  return intersection(
      {std::lerp(to.left, to.right, shares.left), std::lerp(to.top, to.bottom, shares.top),
       std::lerp(to.left, to.right, shares.right), std::lerp(to.top, to.bottom, shares.bottom)},
      to);
}

Box to_picture(const Box& box, const Placement& placement) {
  return to_input(box, {placement.target, placement.source, (4 - placement.quarter_turns) % 4});
}

}  // namespace lamina
