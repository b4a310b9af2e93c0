#pragma once

#include <lamina/setting.hpp>

#include "cli/command.hpp"

namespace lamina::cli {

/// What follows a command's name.
struct CommandLine {
  std::vector<std::string> operands;
  std::vector<std::string> overrides;  ///< As in "train.epochs=1".
  Setting flags = Setting::map();      ///< By name, for `Options` to read. A switch that was given is true.
};

/// Throws a usage error. With `--help`, operands are not counted.
[[nodiscard]] CommandLine parse_command_line(const Command& command,
                                             const std::vector<std::string>& arguments);

[[nodiscard]] std::string help_text(const Command& command);

}  // namespace lamina::cli
