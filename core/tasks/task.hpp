#pragma once

#include <lamina/data_source.hpp>
#include <lamina/loss.hpp>

namespace lamina {

/// The graph's input for a batch's targets.
inline constexpr const char* target_name = "target";

struct Metric {
  std::string name;
  double value = 0;
  bool is_share = false;  ///< From 0 to 1; people see a percentage.
};

/// Adds up a task's metrics over batches.
class Scorer {
 public:
  Scorer() = default;
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  virtual ~Scorer() = default;

  virtual void add(std::span<const HostTensor> outputs, const HostTensor& targets) = 0;
  /// Their names and order are the same before the first batch as after it.
  [[nodiscard]] virtual std::vector<Metric> metrics() const = 0;
  /// Of two models, the better has the higher merit.
  [[nodiscard]] virtual double merit() const = 0;
};

struct RankedClass {
  Index id = 0;
  std::string name;
  double score = 0;  ///< A probability.
};

using RankedClasses = std::vector<RankedClass>;
using RegressedValues = std::vector<float>;
/// What a model says of one sample.
using Prediction = std::variant<RankedClasses, RegressedValues>;

struct PredictionOptions {
  std::vector<std::string> classes;  ///< Their names, if they have any.
  Index top = 5;                     ///< How many of them to rank.
};

/// What a model's outputs mean: their targets, their metrics and how they are shown.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  [[nodiscard]] virtual std::string default_loss() const = 0;
  /// Why it cannot read a model's outputs of these shapes, or nothing if it can. The other functions
  /// assume that it can.
  [[nodiscard]] virtual std::optional<std::string> objection(std::span<const Shape> outputs) const = 0;

  [[nodiscard]] virtual TargetForm target_form(std::span<const Shape> outputs) const = 0;
  /// Declares the input `target_name`, and returns the batch's loss.
  [[nodiscard]] virtual Value emit_loss(Graph& graph, const Loss& loss,
                                        std::span<const NamedValue> outputs) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Scorer> make_scorer() const = 0;
  [[nodiscard]] virtual Prediction predict(std::span<const HostTensor> outputs, Index sample,
                                           const PredictionOptions& options) const = 0;
};

/// The names that a config's `task` may have.
[[nodiscard]] std::vector<std::string> task_names();
[[nodiscard]] const Task& task_named(const std::string& name);

[[nodiscard]] const Task& classify_task();
[[nodiscard]] const Task& regress_task();

}  // namespace lamina
