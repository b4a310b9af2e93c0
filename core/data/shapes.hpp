#pragma once

#include "data/image.hpp"
#include "data/random.hpp"

// Pictures of coloured shapes on a shaded background.

namespace lamina {

struct Scene {
  Image image;
  std::vector<Object> objects;  ///< None overlaps another.
};

/// From one to `most` objects, each of one of `classes`. A class has an outline: a disc, a square, a
/// triangle, a diamond or a cross. Beyond five classes, those with the same outline differ in hue.
[[nodiscard]] Scene draw_scene(Size size, Index classes, Index most, Random& random);

}  // namespace lamina
