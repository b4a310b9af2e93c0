#pragma once

#include <lamina/registry.hpp>

namespace lamina {

/// The core's own layers, losses, optimizers and data sources. Plugins add the rest.
[[nodiscard]] Registry builtin_registry();

}  // namespace lamina
