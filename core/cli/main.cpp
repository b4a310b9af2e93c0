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
  for (const Command& command : commands) text += fmt::format("  {:<11}{}\n", command.name, command.summary);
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

CommandLine parse(const Command& command, std::span<const std::string> words,
                  std::optional<Invocation>& invocation) {
  try {
    return parse_command_line(command, {words.begin(), words.end()});
  } catch (const Error& mistake) {
    // The ranks of a job meet, so that only one tells of it.
    if (command.joins_ranks)
      std::ignore = invocation.emplace(CommandLine()).join([&]() -> Recipe { throw Error(mistake); });
    throw;
  }
}

/// The invocation outlasts the command, since it may have joined a job that must still be ended.
void dispatch(std::vector<std::string> arguments, std::optional<Invocation>& invocation) {
  std::ranges::replace(arguments, std::string("-h"), std::string("--help"));
  const std::vector<Command> commands = {train_command(),     eval_command(),    predict_command(),
                                         bench_command(),     inspect_command(), export_command(),
                                         calibrate_command(), compare_command(), check_command(),
                                         plugins_command(),   configs_command()};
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
  CommandLine line = parse(command, std::span(arguments).subspan(1), invocation);
  if (line.flags.find("help") != nullptr) {
    fmt::print("{}", help_text(command));
    return;
  }
  Invocation& call = invocation.emplace(std::move(line));
  // Before any config is read, since one that needs such a plugin would only say that a name is unknown.
  if (command.name != "plugins" && !command.joins_ranks)
    std::ranges::for_each(call.plugins().refusals(), Invocation::warn);
  command.run(call);
}

Outcome attempt(const std::function<void()>& work) {
  const auto failure = [](Fault fault, const char* message) {
    return Outcome{static_cast<int>(fault), message};
  };
  try {
    work();
    return std::fflush(stdout) == 0 ? Outcome{} : failure(Fault::other, "cannot write to standard output");
  } catch (const Error& error) {
    return failure(error.fault(), error.what());
  } catch (const std::bad_alloc&) {
    return failure(Fault::other, "out of memory");
  } catch (const std::exception& error) {
    return failure(Fault::other, error.what());
  }
}

void report(const std::string& message) {
  // Results first, where both streams go to one place.
  std::fflush(stdout);
  std::istringstream lines("lamina: " + message);
  for (std::string line; std::getline(lines, line);) std::fputs((printable(line) + "\n").c_str(), stderr);
}

int run(const std::vector<std::string>& arguments) {
  std::optional<Invocation> invocation;
  const Outcome outcome = attempt([&] { dispatch(arguments, invocation); });
  if (std::optional<Job> job = invocation ? invocation->take_job() : std::nullopt)
    return std::move(*job).conclude(outcome, report);
  if (outcome.status != 0) report(outcome.message);
  return outcome.status;
}

}  // namespace
}  // namespace lamina::cli

int main(int argc, char** argv) { return lamina::cli::run({argv + 1, argv + argc}); }
