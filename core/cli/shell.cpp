#include "cli/shell.hpp"

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>

#include "config/keys.hpp"

namespace lamina::cli {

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
