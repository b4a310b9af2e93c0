#pragma once

#include <filesystem>

#include <lamina/setting.hpp>

namespace lamina {

/// Reads a YAML config, laid over the files that it includes, and applies the overrides in order.
[[nodiscard]] Setting load_config(const std::filesystem::path& file,
                                  const std::vector<std::string>& overrides = {});

/// Maps merge key by key. Anything else replaces what lies below it, and so does a map of another `type`,
/// whose options would mean something else.
void lay_over(Setting& base, Setting top);

/// Applies an argument such as "train.epochs=1" or "model.layers.0.channels=16". The value is YAML.
void apply_override(Setting& config, const std::string& assignment);

}  // namespace lamina
