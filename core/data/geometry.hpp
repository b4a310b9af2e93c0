#pragma once

#include <lamina/image.hpp>

namespace lamina {

/// A labelled box.
struct Object {
  Index id = 0;
  Box box;
};

/// How a picture was brought into a model's input.
struct Placement {
  Box source;             ///< The part of the picture that was taken, in its own pixels.
  Box target;             ///< Where that part lies in the input.
  int quarter_turns = 0;  ///< Clockwise, on the way.
};

/// To the nearest whole pixels.
[[nodiscard]] Size size_of(const Box& box);
[[nodiscard]] Box box_at(double left, double top, double width, double height);

/// The part of `box` inside `bounds`. If there is none, it lies on their edge and has no area.
[[nodiscard]] Box intersection(const Box& box, const Box& bounds);

/// From the picture's own pixels to the input's, clipped to `target`.
[[nodiscard]] Box to_input(const Box& box, const Placement& placement);
/// From the input's pixels to the picture's own, clipped to `source`.
[[nodiscard]] Box to_picture(const Box& box, const Placement& placement);

}  // namespace lamina
