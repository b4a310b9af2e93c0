#pragma once

#include "train/evaluation.hpp"

namespace lamina {

struct EpochResult {
  Index epoch = 0;  ///< From 1.
  Index epochs = 0;
  double train_loss = 0;
  double images_per_second = 0;  ///< While training: validating and saving do not count.
  Evaluation validation;
};

struct TrainingOptions {
  /// Where the run's files go. By default it is `runs/<name>-<n>`.
  std::optional<std::filesystem::path> folder;
  std::string name = "run";

  /// The progress is that of the whole run, and its loss and rate those of this epoch.
  std::function<void(Index epoch, Index epochs, const Progress&)> on_step;
  std::function<void(const EpochResult&)> on_epoch;
};

struct TrainingResult {
  std::filesystem::path folder;
  Index steps = 0;
  double seconds = 0;
  EpochResult last_epoch;
};

/// Trains by the runner's recipe, and validates and saves after each epoch. Whatever is wrong with the
/// data, the weights or the backends comes to light before a file is written. A loss or weight that is not
/// finite is a `diverged` error, which leaves the files of the last good epoch.
[[nodiscard]] TrainingResult train_model(Runner& runner, const TrainingOptions& options);

}  // namespace lamina
