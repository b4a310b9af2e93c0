#pragma once

#include <lamina/options.hpp>

namespace lamina {

/// Adds `{type: yolo, path: data.yaml, split: train|val|test}`.
void register_yolo_source(Registry& registry);

/// Whether a YAML file describes a YOLO data set, and is no config of Lamina's.
[[nodiscard]] bool is_yolo_description(const std::filesystem::path& file);

}  // namespace lamina
