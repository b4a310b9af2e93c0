#pragma once

#include "train/distributed/cost_meter.hpp"
#include "train/runner.hpp"

namespace lamina {

/// Without `batch`, training takes the recipe's and inference takes 1. Open axes get 224.
[[nodiscard]] Workload choose_workload(const Recipe& recipe, bool train, std::optional<Index> batch);

/// Seeded targets of the kind that the recipe's task trains on.
void add_random_targets(Batch& batch, const Recipe& recipe, const Registry& registry);
/// Seeded inputs, and targets if the workload reads them.
[[nodiscard]] Batch random_batch(const Recipe& recipe, const Registry& registry, const Workload& workload);

struct BenchmarkOptions {
  std::optional<Index> warmup;  ///< Untimed steps after the first. Both counts default to a time budget.
  std::optional<Index> steps;
  bool profile = false;  ///< Runs some more steps afterwards, for the runner's profile.
  Stopwatch startup;     ///< Started when work on the model began.
};

struct BenchmarkResult {
  Shape batch;
  Index steps = 0;
  double median_seconds = 0;
  double p95_seconds = 0;
  double startup_seconds = 0;  ///< Up to the end of the first step.
  Index peak_bytes = 0;
  std::optional<SharedStep> shared_step;

  /// Among ranks it goes by the mean step, since some strategies send on only a few of the steps.
  [[nodiscard]] double images_per_second() const {
    return static_cast<double>(batch[0]) / (shared_step ? shared_step->seconds : median_seconds);
  }
};

/// Times the very step that training or predicting runs, on random data.
[[nodiscard]] BenchmarkResult benchmark(Runner& runner, const Workload& workload,
                                        const BenchmarkOptions& options);

}  // namespace lamina
