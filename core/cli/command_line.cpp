#include "cli/command_line.hpp"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include <boost/program_options.hpp>
#include <fmt/core.h>

#include "config/spelling.hpp"

namespace lamina::cli {
namespace {

namespace po = boost::program_options;

std::vector<Flag> all_flags(const Command& command) {
  std::vector<Flag> flags = command.flags;
  flags.push_back({"plugin", "PATH", "load this plugin, or folder of plugins, too; may repeat", true});
  flags.push_back({"json", nullptr, "print results as JSON"});
  flags.push_back({"quiet", nullptr, "print only results and errors"});
  flags.push_back({"help", nullptr, "print this text"});
  return flags;
}

po::options_description describe(const std::vector<Flag>& flags) {
  po::options_description description("Options", 100);
  for (const Flag& flag : flags) {
    if (flag.value == nullptr) {
      description.add_options()(flag.name, flag.help);
    } else {
      description.add_options()(flag.name, po::value<std::string>()->value_name(flag.value), flag.help);
    }
  }
  return description;
}

std::string usage_line(const Command& command) {
  std::string line = "lamina " + command.name;
  for (const std::string& operand : command.operands) line += " " + operand;
  return line + (command.takes_overrides ? " [OPTION...] [KEY=VALUE...]" : " [OPTION...]");
}

[[noreturn]] void fail(const Command& command, const std::string& message) {
  throw Error(Fault::usage, fmt::format("{}\nUsage: {}\nSee `lamina {} --help`.", message,
                                        usage_line(command), command.name));
}

std::vector<po::option> split(const Command& command, const std::vector<Flag>& flags,
                              const std::vector<std::string>& arguments) {
  try {
    // An abbreviation that works today would break when a new option starts the same way.
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    const po::options_description description = describe(flags);
    return po::command_line_parser(arguments).options(description).style(style).run().options;
  } catch (const po::unknown_option& error) {
    std::vector<std::string> names;
    names.reserve(flags.size());
    for (const Flag& flag : flags) names.push_back(std::string("--") + flag.name);
    fail(command, unknown_name("option", error.get_option_name(), names));
  } catch (const po::error& error) {
    fail(command, error.what());
  }
}

/// A file may have "=" in its name too, and then it wins.
bool is_override(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  std::error_code ignored;
  return equals != std::string::npos && argument.find('/') > equals &&
         !std::filesystem::exists(argument, ignored);
}

void store(Setting& flags, const Flag& flag, const std::vector<std::string>& values) {
  Setting value{.kind = Setting::Kind::scalar,
                .text = values.empty() ? "true" : values[0],
                .origin = {.source = std::string("--") + flag.name}};
  if (!flag.repeats) {
    flags.set(flag.name, std::move(value));
    return;
  }
  Setting* list = flags.find(flag.name);
  (list != nullptr ? *list : flags.set(flag.name, Setting::list())).items.push_back(std::move(value));
}

void count_operands(const Command& command, const std::vector<std::string>& operands) {
  const std::size_t wanted = command.operands.size();
  if (operands.size() < wanted && !command.operands[operands.size()].starts_with('['))
    fail(command, command.operands[operands.size()] + " is missing");
  const bool last_repeats = wanted > 0 && command.operands.back().find("...") != std::string::npos;
  if (operands.size() > wanted && !last_repeats) {
    fail(command, fmt::format("unexpected argument \"{}\"", operands[wanted]));
  }
}

}  // namespace

CommandLine parse_command_line(const Command& command, const std::vector<std::string>& arguments) {
  const std::vector<Flag> flags = all_flags(command);
  CommandLine line;
  for (const po::option& option : split(command, flags, arguments)) {
    const auto flag = std::ranges::find(flags, option.string_key, &Flag::name);
    if (flag != flags.end()) {
      store(line.flags, *flag, option.value);
    } else {
      const std::string& argument = option.value.at(0);
      (command.takes_overrides && is_override(argument) ? line.overrides : line.operands).push_back(argument);
    }
  }
  if (line.flags.find("help") == nullptr) count_operands(command, line.operands);
  return line;
}

std::string help_text(const Command& command) {
  std::ostringstream text;
  text << "Usage: " << usage_line(command) << "\n\n"
       << command.summary << "\n\n"
       << describe(all_flags(command));
  if (command.takes_overrides) text << "\nKEY=VALUE overrides a key of the config, as in train.batch=64.\n";
  text << "\nExample:\n  " << command.example << "\n";
  return text.str();
}

}  // namespace lamina::cli
