#pragma once

#include <filesystem>

#include <lamina/setting.hpp>

namespace lamina::darknet {

struct Section {
  std::string type;  ///< Spelled in full, without its brackets.
  Setting keys;      ///< Those that Lamina reads. A value with commas is a list.
};

/// Reads a .cfg file, of which the first section is `net`. Throws a data error that lists every section, key
/// and activation that Lamina does not support.
[[nodiscard]] std::vector<Section> read_sections(const std::filesystem::path& path);

/// The whole of a small text file, as `trimmed_lines` gives it.
[[nodiscard]] std::vector<std::string> read_lines(const std::filesystem::path& path);

inline constexpr std::uintmax_t largest_text_bytes = 1U << 20U;

}  // namespace lamina::darknet
