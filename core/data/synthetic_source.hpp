#pragma once

#include <lamina/options.hpp>

namespace lamina {

/// Adds `{type: synthetic, samples: N, seed: N}`.
void register_synthetic_source(Registry& registry);

}  // namespace lamina
