#pragma once

#include "cli/invocation.hpp"

// Commands that users can paste into a shell.

namespace lamina::cli {

/// As one word, in quotes if it needs them.
[[nodiscard]] std::string shell_word(const std::string& text);

/// This program with these arguments, and with those of the options that this call was given.
[[nodiscard]] std::string command_text(Invocation& call, std::vector<std::string> arguments,
                                       const std::vector<std::string>& options);

}  // namespace lamina::cli
