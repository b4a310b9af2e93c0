#pragma once

#include <filesystem>

#include <lamina/setting.hpp>

namespace lamina {

/// Reads a YAML config, laid over the files that it includes, and applies the overrides in order.
[[nodiscard]] Setting load_config(const std::filesystem::path& file,
                                  const std::vector<std::string>& overrides = {});

/// Applies an argument such as "train.epochs=1" or "model.layers.0.channels=16". The value is YAML.
void apply_override(Setting& config, const std::string& assignment);

}  // namespace lamina
