#pragma once

#include <lamina/registry.hpp>

namespace lamina {

/// Adds the core's own layers and losses.
void register_layers(Registry& registry);

}  // namespace lamina
