#pragma once

#include <utility>

#include "cli/command_line.hpp"
#include "runtime/plugins.hpp"
#include "train/distributed/job.hpp"
#include "train/runner.hpp"

namespace lamina::cli {

/// One run of a command: its arguments, the loaded plugins, and what the shared options mean.
class Invocation {
 public:
  explicit Invocation(CommandLine line);

  [[nodiscard]] const std::vector<std::string>& operands() const { return line_.operands; }
  [[nodiscard]] Options& flags() { return flags_; }
  [[nodiscard]] bool json() { return flags_.has("json"); }
  [[nodiscard]] bool quiet() { return flags_.has("quiet") || !leads(); }
  /// An option that counts something.
  [[nodiscard]] std::optional<Index> count(const std::string& name, Index least = 1);

  [[nodiscard]] const Registry& registry() const { return registry_; }
  [[nodiscard]] const LoadedPlugins& plugins() const { return plugins_; }

  /// A line on standard error, unless `--quiet`.
  void note(const std::string& message);
  /// The same, even with `--quiet`.
  void caution(const std::string& message);
  /// The same, from any rank.
  static void warn(const std::string& message);

  /// Reads the recipe of work that ranks can share. If a launcher started several, it meets them, and checks
  /// that they agree.
  [[nodiscard]] Recipe join(const std::function<Recipe()>& read);
  /// Whether this is the process that prints and writes.
  [[nodiscard]] bool leads() const { return !job_ || job_->all().leads(); }
  [[nodiscard]] Team team() const { return job_ ? job_->all() : Team(); }
  /// Opens the recipe's backends for this rank.
  [[nodiscard]] Runner runner(const Recipe& recipe, Mode mode);
  /// For ending the job, if `join` found one.
  [[nodiscard]] std::optional<Job> take_job() { return std::exchange(job_, {}); }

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
  std::optional<Job> job_;
  HostShare host_;
  std::optional<std::vector<std::string>> held_notes_;  ///< Until it is known which rank this is.
};

/// Throws a usage error that says how to give weights, if the recipe has none.
void require_weights(const Recipe& recipe);

}  // namespace lamina::cli
