#pragma once

#include "cli/invocation.hpp"
#include "config/shell_word.hpp"

// Commands that users can paste into a shell.

namespace lamina::cli {

/// This program with these arguments, and with those of the options that this call was given.
[[nodiscard]] std::string command_text(Invocation& call, std::vector<std::string> arguments,
                                       const std::vector<std::string>& options);

}  // namespace lamina::cli
