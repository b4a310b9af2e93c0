#pragma once

#include <variant>

#include <lamina/image.hpp>

namespace lamina {

struct RankedClass {
  Index id = 0;
  std::string name;
  double score = 0;  ///< A probability.
};

struct Detection {
  RankedClass what;
  Box box;  ///< In the picture's own pixels; for a tensor, in the input's.
};

using RankedClasses = std::vector<RankedClass>;
using RegressedValues = std::vector<float>;
using Detections = std::vector<Detection>;
/// What a model says of one sample. A restored picture is an `Image`.
using Prediction = std::variant<RankedClasses, RegressedValues, Detections, Image>;

}  // namespace lamina
