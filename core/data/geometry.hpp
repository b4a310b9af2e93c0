#pragma once

#include <lamina/tensor.hpp>

namespace lamina {

/// In pixels, from the picture's top left corner: a whole picture runs from 0 to its width.
struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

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

}  // namespace lamina
