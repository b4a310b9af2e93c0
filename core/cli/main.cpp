#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/text.hpp"
#include "config/spelling.hpp"

namespace lamina::cli {
namespace {

std::string overview(const std::vector<Command>& commands) {
  std::string text =
      "Lamina trains and runs convolutional networks.\n\nUsage: lamina COMMAND [ARGUMENT...]\n\n";
  for (const Command& command : commands) text += fmt::format("  {:<9}{}\n", command.name, command.summary);
  return text + "\n`lamina COMMAND --help` lists a command's options.\n\nExample:\n  " + commands[0].example +
         "\n";
}

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command != commands.end()) return *command;
  std::vector<std::string> names(commands.size());
  std::ranges::transform(commands, names.begin(), &Command::name);
  throw Error(Fault::usage, unknown_name("command", name, names));
}

void run(std::vector<std::string> arguments) {
  std::ranges::replace(arguments, std::string("-h"), std::string("--help"));
  const std::vector<Command> commands = {
      train_command(),  eval_command(),    predict_command(), bench_command(),   inspect_command(),
      export_command(), compare_command(), check_command(),   plugins_command(), configs_command()};
  if (arguments.empty()) throw Error(Fault::usage, "no command was given\n\n" + overview(commands));
  if (arguments[0] == "--help" || arguments[0] == "help") {
    fmt::print("{}", overview(commands));
    return;
  }
  if (arguments[0] == "--version") {
    fmt::print("lamina {}\n", LAMINA_VERSION);
    return;
  }
  const Command& command = find_command(commands, arguments[0]);
  CommandLine line = parse_command_line(command, {arguments.begin() + 1, arguments.end()});
  if (line.flags.find("help") != nullptr) {
    fmt::print("{}", help_text(command));
    return;
  }
  Invocation invocation(std::move(line));
  // Before any config is read, since one that needs such a plugin would only say that a name is unknown.
  if (command.name != "plugins") std::ranges::for_each(invocation.plugins().refusals(), Invocation::warn);
  command.run(invocation);
}

int report(Fault fault, const std::string& message) {
  // Results first, where both streams go to one place.
  std::fflush(stdout);
  std::istringstream lines("lamina: " + message);
  for (std::string line; std::getline(lines, line);) std::fputs((printable(line) + "\n").c_str(), stderr);
  return static_cast<int>(fault);
}

}  // namespace
}  // namespace lamina::cli

int main(int argc, char** argv) {
  using lamina::Fault;
  using lamina::cli::report;
  try {
    lamina::cli::run({argv + 1, argv + argc});
    return std::fflush(stdout) == 0 ? 0 : report(Fault::other, "cannot write to standard output");
  } catch (const lamina::Error& error) {
    return report(error.fault(), error.what());
  } catch (const std::bad_alloc&) {
    return report(Fault::other, "out of memory");
  } catch (const std::exception& error) {
    return report(Fault::other, error.what());
  }
}
