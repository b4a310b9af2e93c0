#pragma once

#include <filesystem>

#include <lamina/tensor.hpp>

namespace lamina {

struct TextLine {
  Index number = 0;  ///< From 1.
  std::string text;
};

/// The lines of a text file that are not blank, without the spaces around them or a byte order mark. Throws
/// a data error that names the file.
[[nodiscard]] std::vector<TextLine> read_lines(const std::filesystem::path& path);

/// The same, for a file that has a name a line and at least one.
[[nodiscard]] std::vector<std::string> read_names(const std::filesystem::path& path);

}  // namespace lamina
