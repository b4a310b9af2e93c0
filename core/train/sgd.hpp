#pragma once

#include <lamina/registry.hpp>

namespace lamina {

/// Adds `{type: sgd, momentum: M, nesterov: BOOL, weight_decay: D}`.
void register_sgd(Registry& registry);

}  // namespace lamina
