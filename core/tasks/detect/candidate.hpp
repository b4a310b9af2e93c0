#pragma once

#include "data/geometry.hpp"

namespace lamina {

/// A box that a detector proposes for one class, in the input's pixels.
struct Candidate {
  Index id = 0;
  double score = 0;
  Box box;
};

[[nodiscard]] inline Box box_around(double x, double y, double width, double height) {
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

/// Intersection over union.
[[nodiscard]] inline double overlap(const Box& a, const Box& b) {
  const double common = intersection(a, b).area();
  return common > 0 ? common / (a.area() + b.area() - common) : 0;
}

}  // namespace lamina
