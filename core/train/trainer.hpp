#pragma once

#include "train/distributed/cost_meter.hpp"
#include "train/run_folder.hpp"

namespace lamina {

struct EpochResult {
  Index epoch = 0;  ///< From 1.
  Index epochs = 0;
  double train_loss = 0;
  double images_per_second = 0;  ///< While training: validating and saving do not count.
  Evaluation validation;
  std::optional<SharedStep> shared_step;
};

struct TrainingOptions {
  std::optional<Checkpoint> checkpoint;  ///< To go on from.
  /// The ones that the devices were opened with.
  std::shared_ptr<const Choices> choices = std::make_shared<Choices>();

  std::function<void(const std::string&)> on_note = [](const std::string& /*note*/) {};
  /// For what the user must not miss, such as samples that are left out.
  std::function<void(const std::string&)> on_warning = on_note;
  ReadingProgress on_reading;
  /// Asked after each step and each batch of validation. On a yes from any rank the run saves a checkpoint
  /// and throws.
  std::function<bool()> must_stop = [] { return false; };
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
/// finite is a `diverged` error, which leaves the last good checkpoint.
[[nodiscard]] TrainingResult train_model(Runner& runner, RunFolder& folder, TrainingOptions options = {});

}  // namespace lamina
