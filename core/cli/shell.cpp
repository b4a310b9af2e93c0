#include "cli/shell.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "config/keys.hpp"

namespace lamina::cli {

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=:,./@").find(static_cast<char>(c)) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  return fmt::format("'{}'", boost::replace_all_copy(text, "'", R"('\'')"));
}

std::string command_text(Invocation& call, std::vector<std::string> arguments,
                         const std::vector<std::string>& options) {
  // As it was typed, since the program need not be on the PATH.
  arguments.insert(arguments.begin(), program_invocation_name);
  for (const std::string& option : options) {
    if (!call.flags().has(option)) continue;
    for (const Setting& value : items_of(call.flags(), option))
      arguments.insert(arguments.end(), {std::string("--").append(option), value.text});
  }
  std::ranges::transform(arguments, arguments.begin(), shell_word);
  return fmt::to_string(fmt::join(arguments, " "));
}

}  // namespace lamina::cli
