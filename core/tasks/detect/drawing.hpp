#pragma once

#include "tasks/detect/lettering.hpp"
#include "tasks/task.hpp"

namespace lamina {

/// The picture in colour, with a frame for each detection in its class's colour, and its name and score.
[[nodiscard]] Image with_detections(Image picture, const Detections& detections, const Lettering& lettering);

}  // namespace lamina
