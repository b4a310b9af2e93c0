#pragma once

#include "runtime/plan.hpp"

namespace lamina {

/// One step of a plan, in words.
struct StepSummary {
  std::string layer;
  std::string op;  ///< For a fused node its parts, as in "map+conv+reduce".
  std::string shapes;
  std::string layout;  ///< Of its largest output.
  std::string backend;
  std::string variant;
  std::vector<std::string> declined;
  bool hoisted = false;
  Index multiply_adds = 0;
  Index tensor_bytes = 0;  ///< Of all that it reads and writes.
  DrawCost drawn;
};

[[nodiscard]] std::vector<StepSummary> summarize(const Plan& plan);

/// Some runs of one plan, timed step by step.
struct Profile {
  struct Run {
    double start = 0;  ///< In seconds, on a clock that the runner's profiles share.
    std::vector<StepTime> times;
  };

  std::vector<StepSummary> steps;
  std::vector<Run> runs;
};

/// The cost of one step, or of all that share a kernel variant.
struct StepCost {
  StepSummary step;
  Index count = 1;
  double seconds = 0;

  /// As if the direct algorithm had done the work, so that algorithms can be compared.
  [[nodiscard]] double gflops() const { return 2e-9 * static_cast<double>(step.multiply_adds) / seconds; }
};

/// The median time of each step that ran, in the plan's order.
[[nodiscard]] std::vector<StepCost> step_costs(const Profile& profile);
/// Their sums by backend, op and variant, the costliest first.
[[nodiscard]] std::vector<StepCost> variant_costs(std::span<const StepCost> steps);

/// The value below which `share` of the values lie, interpolated between the two nearest.
[[nodiscard]] double quantile(std::vector<double> values, double share);

}  // namespace lamina
