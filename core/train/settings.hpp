#pragma once

#include <lamina/optimizer.hpp>

#include "tasks/task.hpp"
#include "train/patterns.hpp"
#include "train/schedule.hpp"

namespace lamina {

/// Factors on the learning rate and the weight decay of some tensors.
struct Multipliers {
  TensorPatterns match;
  std::optional<double> rate;
  std::optional<double> decay;
};

/// A config's `train` section.
struct TrainSettings {
  Index epochs = 1;
  std::optional<Index> steps;  ///< Takes the place of `epochs`.
  Index batch = 1;
  Index accumulate = 1;  ///< The batches that make a step.
  bool shuffle = true;
  std::optional<Index> log_every;
  double checkpoint_seconds = 0;
  std::unique_ptr<Loss> loss;  ///< Null if the task has none.
  std::unique_ptr<Optimizer> optimizer;
  double learning_rate = 0;
  Schedule schedule;
  TensorPatterns freeze;
  std::vector<Multipliers> multipliers;  ///< Later ones prevail.
  std::optional<double> clip_norm;
  std::optional<double> clip_value;
  std::optional<double> ema;  ///< The decay of the weights' average.
};

[[nodiscard]] TrainSettings read_train_settings(Options& train, const Task& task, const Registry& registry);

/// Makes what a section describes. An absent one, or one with no `type`, has the `fallback` type.
template <class T>
[[nodiscard]] std::unique_ptr<T> make_or(Options& section, const Catalog<Factory<T>>& catalog,
                                         const std::string& fallback) {
  return (*catalog.find(section.choice("type", catalog.names(), fallback)))(section);
}

}  // namespace lamina
