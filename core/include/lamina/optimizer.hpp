#pragma once

#include <lamina/builder.hpp>
#include <lamina/options.hpp>

namespace lamina {

/// One parameter, as an optimizer sees it on each step.
struct Update {
  Graph& graph;
  std::string name;
  Value weight;
  Value gradient;
  Value learning_rate;          ///< A scalar: the optimizer's `lr`, which the core reads, times the schedule.
  double decay_multiplier = 1;  ///< For this weight, on the optimizer's `weight_decay`.
  std::string cohort;           ///< The weights of one cohort are updated on the same steps.

  /// A tensor of the weight's shape that starts as zeros and lasts from step to step.
  [[nodiscard]] Value memory(const std::string& role) const {
    return graph.state(name + ":" + role, weight.shape);
  }
  /// A scalar that starts as zero and that the cohort shares, such as a count of its updates.
  [[nodiscard]] Value common(const std::string& role) const { return graph.state(cohort + ":" + role, {}); }
};

/// A rule for changing weights. It emits ops, so it runs on every backend.
class Optimizer {
 public:
  Optimizer() = default;
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  /// Gives the weight and each memory its next value, by `Graph::assign`.
  virtual void emit(const Update& update) const = 0;
};

}  // namespace lamina
