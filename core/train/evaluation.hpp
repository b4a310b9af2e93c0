#pragma once

#include "train/datasets.hpp"
#include "train/runner.hpp"

namespace lamina {

/// The mean over samples, from batches of any sizes.
struct MeanLoss {
  double total = 0;
  double weight = 0;
  Index samples = 0;

  void add(double batch_mean, Index batch_size) {
    add(batch_mean, batch_size, static_cast<double>(batch_size));
  }
  void add(double batch_mean, Index batch_size, double batch_weight) {
    total += batch_mean * batch_weight;
    weight += batch_weight;
    samples += batch_size;
  }

  MeanLoss& operator+=(const MeanLoss& other) {
    total += other.total;
    weight += other.weight;
    samples += other.samples;
    return *this;
  }

  [[nodiscard]] double mean() const { return total / weight; }
};

/// How far a pass over some samples has come.
struct Progress {
  Index done = 0;  ///< Samples.
  Index total = 0;
  std::optional<double> loss;  ///< The mean so far.
  std::optional<double> rate;  ///< Samples a second, where other work between them should not count.
};

struct Evaluation {
  Index samples = 0;
  std::vector<Metric> metrics;  ///< The mean loss if there is one, and then the task's.
  double merit = 0;             ///< Higher is better.
  Breakdown breakdown;
};

/// The plans that a rank needs to score its run of the samples, where the ranks together take `batch` at
/// once.
[[nodiscard]] std::vector<Workload> scoring_workloads(const Dataset& dataset, Index batch, const Seat& seat);

/// Scores the model on each sample once. The runner's ranks share them, and each gets the whole result.
[[nodiscard]] Evaluation evaluate_model(Runner& runner, const Dataset& dataset,
                                        const std::function<void(const Progress&)>& on_batch = {});

}  // namespace lamina
