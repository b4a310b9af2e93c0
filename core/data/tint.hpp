#pragma once

#include "data/image.hpp"

namespace lamina {

/// A change of colours. Its parts are applied in this order, each as torchvision's function of that name.
struct Tint {
  double brightness = 1;
  double contrast = 1;
  double saturation = 1;
  double hue = 0;  ///< A share of the colour wheel.

  void apply(Image& image) const;
};

}  // namespace lamina
