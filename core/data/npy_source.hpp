#pragma once

#include <lamina/options.hpp>

namespace lamina {

/// Adds `{type: npy, inputs: FILE, targets: FILE}`.
void register_npy_source(Registry& registry);

}  // namespace lamina
