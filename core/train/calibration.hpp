#pragma once

#include "compile/target.hpp"
#include "train/prediction_files.hpp"

namespace lamina {

/// Runs the model on the inputs, and gives the range of each layer's output, with headroom.
[[nodiscard]] LayerRanges measure_ranges(const Recipe& recipe, const Registry& registry,
                                         std::vector<Target> targets, std::span<const InputFiles> inputs);

}  // namespace lamina
