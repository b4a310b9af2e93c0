#pragma once

#include <algorithm>
#include <cctype>
#include <string>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

namespace lamina {

/// As one word of a command that users can paste into a shell, in quotes if it needs them.
[[nodiscard]] inline std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=:,./@").find(static_cast<char>(c)) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  const auto is_control = [](unsigned char c) { return c < 0x20 || c == 0x7f; };
  if (std::ranges::any_of(text, is_control)) {
    // What is printed has its control characters rewritten, so the word must hold none.
    std::string escaped;
    for (const char c : text) {
      const bool is_special = is_control(c) || c == '\'' || c == '\\';
      escaped += is_special ? fmt::format("\\x{:02x}", static_cast<int>(c)) : std::string(1, c);
    }
    return fmt::format("$'{}'", escaped);
  }
  return fmt::format("'{}'", boost::replace_all_copy(text, "'", R"('\'')"));
}

}  // namespace lamina
