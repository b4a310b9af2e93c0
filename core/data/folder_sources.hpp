#pragma once

#include <lamina/registry.hpp>

namespace lamina {

/// Adds `{type: image_folder, path: FOLDER}` and `{type: super_resolution, path: FOLDER, patches: N}`.
void register_folder_sources(Registry& registry);

}  // namespace lamina
