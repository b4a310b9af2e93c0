#pragma once

#include "cli/command_line.hpp"
#include "runtime/plugins.hpp"
#include "train/runner.hpp"

namespace lamina::cli {

/// One run of a command: its arguments, the loaded plugins, and what the shared options mean.
class Invocation {
 public:
  explicit Invocation(CommandLine line);

  [[nodiscard]] const std::vector<std::string>& operands() const { return line_.operands; }
  [[nodiscard]] Options& flags() { return flags_; }
  [[nodiscard]] bool json() { return flags_.has("json"); }
  [[nodiscard]] bool quiet() { return flags_.has("quiet"); }
  /// An option that counts something.
  [[nodiscard]] std::optional<Index> count(const std::string& name, Index least = 1);

  [[nodiscard]] const Registry& registry() const { return registry_; }
  [[nodiscard]] const LoadedPlugins& plugins() const { return plugins_; }

  /// A line on standard error, unless `--quiet`.
  void note(const std::string& message);
  /// The same, even with `--quiet`.
  static void warn(const std::string& message);

  /// The config of the first operand, with the overrides and the options that stand for its keys.
  [[nodiscard]] ModelSource source() { return source(line_.operands.at(0)); }
  [[nodiscard]] ModelSource source(const std::filesystem::path& model);
  /// The same for running trained weights. Unless the config names the classes, their file does.
  [[nodiscard]] ModelSource trained_source();
  [[nodiscard]] Recipe recipe() { return read_recipe(source(), registry_); }

  /// Opens backends with `--threads` and `--precision`, and says what it got.
  [[nodiscard]] std::vector<Target> open(const std::vector<std::string>& backends, Mode mode);
  /// From now on, `open` says nothing.
  void silence_opening() { opens_silently_ = true; }

  /// What `open` and its devices have chosen. They abide by what is put here beforehand.
  [[nodiscard]] const std::shared_ptr<Choices>& choices() { return choices_; }

  /// With `--trace`, profiles the first runs of each of the runner's plans.
  void start_trace(Runner& runner);
  /// With `--trace`, writes what the runner has profiled.
  void write_trace(const Runner& runner);

 private:
  CommandLine line_;
  Options flags_;
  Registry registry_;
  LoadedPlugins plugins_;
  std::shared_ptr<Choices> choices_ = std::make_shared<Choices>();
  bool opens_silently_ = false;
};

/// Throws a usage error that says how to give weights, if the recipe has none.
void require_weights(const Recipe& recipe);

}  // namespace lamina::cli
