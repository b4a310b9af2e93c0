#pragma once

#include <lamina/registry.hpp>

namespace lamina::beatmup {

/// Adds the layers that only Beatmup's networks need.
void register_layers(Registry& registry);

}  // namespace lamina::beatmup
