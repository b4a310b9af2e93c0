#pragma once

#include "fragment/script.hpp"

namespace lamina::gles {

/// Chooses how each of the scene's tensors is stored, and records the passes that draw it. Without
/// `half_targets` among the script's limits, activations are stored in fixed point.
[[nodiscard]] Drawing plan_scene(const Scene& scene, Script script);

}  // namespace lamina::gles
