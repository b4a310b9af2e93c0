#pragma once

#include <lamina/setting.hpp>

namespace lamina {

/// Parses one YAML document, with its aliases and merge keys expanded. Each value gets `origin`, with
/// its own line and column.
[[nodiscard]] Setting parse_yaml(const std::string& text, const Origin& origin);

/// YAML that parses back to the same tree.
[[nodiscard]] std::string yaml_text(const Setting& setting);

}  // namespace lamina
